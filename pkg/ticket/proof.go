package ticket

import (
	"fmt"
	"slices"
	"strings"
)

// Proof is what the tests showed about a change, as pkg/proof found by running
// them. Any record may carry one. It is stored like a Detail, so its keys and
// labels must never change.
type Proof struct {
	Verdict Verdict `mark:"proof"`
	Doubt   Doubt   `mark:"doubt"`    // why it is unproven
	Commit  string  `mark:"proof-of"` // the commit that was examined
	Digest  string  `mark:"change"`   // of that commit's change and of the commands; empty if the proof did not finish

	Mutants   int      `mark:"mutants"` // those that compiled and were tried
	Unnoticed []string `mark:"unnoticed" label:"No test notices" keep:"12"`

	// Files whose versions from the base fail against the change.
	Planned []string `mark:"planned" label:"Tests changed as planned" keep:"20"`
	Broken  []string `mark:"broken" label:"Tests of the base that fail"`     // the plan does not list these
	Quoted  []string `mark:"quoted" label:"Tests changed as a person asked"` // those of Broken for which the reviewer found a person's words

	Dropped []string `mark:"dropped" label:"Dropped from the spec" keep:"12"` // tasks and requirements
}

// Verdict is the proof's result in one word.
type Verdict string

// The verdicts.
const (
	Proven     Verdict = "proven"
	Unproven   Verdict = "unproven"
	NoneNeeded Verdict = "none-needed" // only prose, comments or tests changed
)

// Doubt is why a change is unproven.
type Doubt string

// The doubts.
const (
	NoTestCommand Doubt = "no-command"
	NoNewTest     Doubt = "no-test"
	PassesWithout Doubt = "passes-without"
	Survivors     Doubt = "survivors"
	NoEvidence    Doubt = "no-evidence"
	Flaky         Doubt = "flaky"
	FailsAnyway   Doubt = "fails-anyway"
	Unfinished    Doubt = "unfinished"
)

var doubtWords = map[Doubt]string{
	NoTestCommand: "the repository has no test command",
	NoNewTest:     "the change adds no test",
	PassesWithout: "its tests pass without the change too",
	Survivors:     "its tests miss small faults in the changed lines",
	NoEvidence:    "no test was seen to check what the changed lines do",
	Flaky:         "the tests gave different results for the same code",
	FailsAnyway:   "the tests fail where they should pass, so they show nothing",
	Unfinished:    "setup failed or time ran out before the checks were done",
}

// PinnedTests is the cause of rework for tests of the base that fail against the change.
const PinnedTests Cause = "base-tests"

// ProofNote is an item of Proof.Broken that stands for files which are not named. Nothing but a person excuses it.
func ProofNote(words string) string { return "(" + words + ")" }

func isProofNote(item string) bool {
	return strings.HasPrefix(item, "(") && strings.HasSuffix(item, ")")
}

// Exists is false for the zero proof, which is a history's answer for "none".
func (p Proof) Exists() bool { return p.Verdict != "" }

// Holds reports whether the change is proven, or needs no proof.
func (p Proof) Holds() bool { return p.Verdict == Proven || p.Verdict == NoneNeeded }

// Unexcused lists the failing tests of the base that neither the plan nor a person's words allow to change.
func (p Proof) Unexcused() []string {
	return slices.DeleteFunc(slices.Clone(p.Broken), func(file string) bool { return slices.Contains(p.Quoted, file) })
}

// Headline is the verdict and its ground in one sentence of bureau's own words.
func (p Proof) Headline() string {
	switch {
	case !p.Exists():
		return ""
	case p.Verdict == NoneNeeded:
		return "No proof is needed: no product code changed."
	case p.Verdict != Proven:
		return strings.TrimSuffix("The change is unproven: "+doubtWords[p.Doubt], ": ") + "."
	case p.Mutants == 0:
		return "The change is proven: its tests fail without it."
	}
	return fmt.Sprintf("The change is proven: its tests fail without it, and notice every mutant of it (%d tried).", p.Mutants)
}

// ProofList is one of a proof's lists, for people. Its items are the branch's paths and code.
type ProofList struct {
	Title string
	Items []string
}

// Lists gives those that are not empty.
func (p Proof) Lists() []ProofList {
	broken := "The base's tests fail unless these files change, and the plan does not list them"
	if p.Doubt == Unfinished {
		broken = "Changed tests whose versions from the base are not known to pass"
	}
	return slices.DeleteFunc([]ProofList{
		{"No test notices", p.Unnoticed},
		{broken, p.Unexcused()},
		{"Tests changed as planned", p.Planned},
		{"Tests changed as a person asked", p.Quoted},
		{"Dropped from the reviewed spec", p.Dropped},
	}, func(list ProofList) bool { return len(list.Items) == 0 })
}

// String is the proof as plain text. Its lists hold the branch's paths and code, so it must be quoted like any such text.
func (p Proof) String() string {
	var b strings.Builder
	b.WriteString(p.Headline())
	for _, list := range p.Lists() {
		b.WriteString("\n\n" + list.Title + ":\n- " + strings.Join(list.Items, "\n- "))
	}
	return b.String()
}

// Proof is this round's newest proof, or the zero proof. Its Commit may be older than the branch's head.
func (h *History) Proof() Proof { return h.LastWithProof().Proof }

// LastWithProof is the record that carries it. If tests of the base fail, its Evidence is their output.
func (h *History) LastWithProof() Record {
	return h.Round.Last(func(r Record) bool { return r.Proof.Exists() })
}

// BuilderSawBrokenTests reports whether the builder has had the output of the base's failing tests in this round.
func (h *History) BuilderSawBrokenTests() bool {
	return h.Round.Last(func(r Record) bool {
		withReviewersFindings := By(CodeReview, Rework)(r) && len(r.Proof.Unexcused()) > 0
		return r.Cause == PinnedTests || withReviewersFindings
	}).Exists()
}

// LastPlanning is the newest record of a stage that finished its work on the spec.
func (h *History) LastPlanning() Record { return h.Round.Last(finishesPlanning) }

// PlanningBeforeBuild is LastPlanning as it stood before this round's first build.
func (h *History) PlanningBeforeBuild() Record {
	before := h.Round
	if i := slices.IndexFunc(before, func(r Record) bool { return r.Stage == Build && r.Cause != Missing }); i >= 0 {
		before = before[:i]
	}
	return before.Last(finishesPlanning)
}

func finishesPlanning(r Record) bool {
	return r.Stage.Info().Planning && r.Stage.Info().Commits && r.Outcome == Finished && r.SpecVersion() != ""
}

// AgentsMade reports whether the proof is of a change as the build or QA left it, and not of a commit that someone pushed afterwards.
func (h *History) AgentsMade(p Proof) bool {
	return h.Round.Last(func(r Record) bool { return r.Stage.Info().Commits && r.Proof.Exists() }).Proof.Digest == p.Digest
}
