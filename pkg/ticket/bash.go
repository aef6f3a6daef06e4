package ticket

import (
	"slices"
	"strings"
)

// BashHalted is the cause of a build that bash Bureau gave up.
const BashHalted Cause = "bash-halted"

// bashComments tells the results of bash Bureau's stages by how they begin.
var bashComments = []struct {
	start  string
	record Record
}{
	{"<!-- bureau-research:", Record{Stage: Research, Outcome: Finished}},
	{"**Spec Artifacts —", Record{Stage: Spec, Outcome: Finished}},
	{"❌ Spec review: **FAIL**", Record{Stage: ReviewSpec, Outcome: Rework, To: Triage}},
	{"🛠️ Implementation complete.", Record{Stage: Build, Outcome: Finished}},
	{"🚧 Implementation", Record{Stage: Build, Outcome: Parked, Cause: BashHalted, Alerted: true}},
	{"🔄 QA: tests failing", Record{Stage: QA, Outcome: Rework, To: InBuild}},
	{"🚫 QA flagged", Record{Stage: QA, Outcome: Parked, Alerted: true}},
	{"🔄 Code Review: **Changes Requested**", Record{Stage: CodeReview, Outcome: Rework, To: InBuild}},
	{"🚫 Code review **BLOCKED**", Record{Stage: CodeReview, Outcome: Parked, Alerted: true}},
	{"🚫 UX flagged", Record{Stage: UX, Outcome: Parked, Alerted: true}},
	{"🚧 Halted before", Record{Stage: Build, Outcome: Parked, Cause: BashHalted, Alerted: true}},
	{"🚫 QA: Trivy", Record{Stage: QA, Outcome: Parked, Alerted: true}},
}

// bashNotices are the beginnings of its other comments, which are read as nothing more than
// "not a person's words". That includes its approvals, since they name no commit.
var bashNotices = []string{
	"<!-- bureau-ownership-halt:", "⚠️ Crosscheck ", "🛑 Shepherd halt", "🐑 Shepherd halt",
	"❌ Spec pipeline ", "🛑 Spec needs human attention", "✅ Spec review **PASSED**", "❌ Spec review aborted",
	"🎨 Design phase complete.", "↩️ UX produced design artifacts", "❌ UX pipeline ", "✍️ Copy pass complete", "❌ Copy pipeline ",
	"❌ Implement pipeline ", "❌ Implement cannot run", "❌ Implement stopped before",
	"✅ QA **PASSED**", "❌ QA pipeline ", "ℹ️ QA pipeline", "ℹ️ qa-pipeline",
	"✅ Code review **APPROVED**", "⏳ Code review **APPROVED**", "🛑 Code review **APPROVED**", "♻️ Code review:", "❌ Code review aborted", "❌ Code Review pipeline ",
	"✅ Merge gates passed.", "❌ Merge aborted", "Merged the current PR base into the branch", "✅ PR #", "❌ PR #", "🛑 PR #",
	"❌ Rebase", "🔄 Rebased", "🛑 Rebase",
}

// parseBash reads a comment by bash Bureau, or a branch marker on its own.
func parseBash(c Comment) (Record, bool) {
	if question, ok := parseBashQuestion(c); ok {
		return question, true
	}
	branch, body := cutBranchMarker(c.Body)
	for _, known := range bashComments {
		if strings.HasPrefix(body, known.start) {
			r := known.record
			r.ID, r.At, r.Branch, r.Summary, r.Title = c.ID, c.At, branch, body, "From bash Bureau"
			return r, true
		}
	}
	opensAsNotice := slices.ContainsFunc(bashNotices, func(start string) bool { return strings.HasPrefix(body, start) })
	if opensAsNotice {
		return Record{ID: c.ID, At: c.At, Branch: branch, Summary: body, Title: "From bash Bureau"}, true
	}
	return Record{ID: c.ID, At: c.At, Body: c.Body, Branch: branch}, branch != "" || IsBashNotice(body)
}

// BashQuestion is the detail of a park that only its own answer lifts.
type BashQuestion struct {
	ID string `mark:"question"`
}

func (BashQuestion) isDetail() {}

var _ = storedAs[BashQuestion]("bash-question")

// parseBashQuestion reads the comment with which bash Bureau 3 holds a build.
func parseBashQuestion(c Comment) (Record, bool) {
	words, question, ok := cutMarker(c.Body, "<!-- bureau-implement-hold:")
	if !ok {
		return Record{}, false
	}
	return Record{
		ID: c.ID, At: c.At, Stage: Build, Outcome: Parked, Cause: BashHalted, Alerted: true,
		Title: "A question from bash Bureau", Summary: question, Detail: BashQuestion{strings.TrimPrefix(words[0], "id=")},
	}, true
}

// IsBashNotice reports whether a comment, on a ticket or a pull request, opens
// as a brief of bash Bureau 3 or ends as one of its reviews.
func IsBashNotice(body string) bool {
	marks := func(line, name string) bool {
		_, _, ok := cutMarker(line, "<!-- bureau-"+name+":")
		return ok
	}
	body = strings.TrimSpace(body)
	last := body[strings.LastIndex(body, "\n")+1:]
	return marks(body, "acceptance") || marks(last, "review-round") || marks(last, "review-run")
}

// bashHold says how to lift a hold of bash Bureau's that needs no label, or is empty if there is none.
func (s *Snapshot) bashHold() string {
	for _, name := range []string{s.Key, s.ID} {
		if file := s.Rules.HeldByBash[strings.ToLower(name)]; file != "" {
			return "delete " + file
		}
	}
	for _, r := range s.Round.After(By(Build, Finished)) {
		id := r.As[BashQuestion]().ID
		answers := func(c Comment) bool {
			first, rest, _ := strings.Cut(strings.TrimSpace(c.Body), "\n")
			namesIt := !strings.HasPrefix(first, ">") && strings.EqualFold(lettersOf(first), lettersOf("Answer: "+id))
			return c.At.After(r.At) && namesIt && strings.TrimSpace(rest) != ""
		}
		if id != "" && !slices.ContainsFunc(s.Feedback, answers) {
			return "answer its question in a comment whose first line is `Answer: " + id + "`"
		}
	}
	return ""
}

const branchMark = "<!-- bureau-branch: "

// cutBranchMarker splits off the first line if it is a branch marker.
func cutBranchMarker(body string) (branch, rest string) {
	words, rest, _ := cutMarker(body, branchMark)
	if len(words) == 1 {
		branch = words[0]
	}
	return branch, rest
}

// cutMarker splits off the first line if it is an HTML comment that opens with
// mark. Linear's editor may have put backslashes before punctuation.
func cutMarker(body, mark string) (words []string, rest string, ok bool) {
	line, rest, _ := strings.Cut(body, "\n")
	line, opens := strings.CutPrefix(strings.ReplaceAll(line, `\`, ""), mark)
	line, closes := strings.CutSuffix(strings.TrimSpace(line), "-->")
	if !opens || !closes || strings.TrimSpace(line) == "" {
		return nil, body, false
	}
	return strings.Fields(line), rest, true
}
