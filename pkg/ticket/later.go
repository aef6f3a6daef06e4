package ticket

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/text"
)

// This file decides which findings become tickets of their own, once their ticket has merged.

const (
	// Later is the severity of a minor finding that deserves a ticket. Only a stage gives it, never an agent.
	Later = "later"
	// MaxLater is how many such tickets one ticket may have, in all its rounds.
	MaxLater = 3

	// Deferred is the outcome of the record that says what became of those findings.
	Deferred Outcome = "deferred"
	// NotMerged is its cause on a ticket that a person closed first. Forbidden is another.
	NotMerged Cause = "not-merged"
)

// IsLater reports whether the finding is to be filed.
func (f Finding) IsLater() bool { return f.Severity == Later }

// LaterTickets is the detail of the record that lists them.
type LaterTickets struct {
	Keys []string `mark:"keys" label:"Tickets"`
}

func (LaterTickets) isDetail() {}

var _ = storedAs[LaterTickets]("later")

// FiledFindings is the findings that earlier rounds have filed, or tried to.
func (h *History) FiledFindings() (filed []Finding) {
	for _, r := range h.Records.Where(Is(Deferred)) {
		filed = append(filed, r.Findings...)
	}
	return filed
}

// LaterID is the id of the ticket for the finding at this index of those that are due. It derives
// from a count and not from words, so no rewording gives a twin or a fourth ticket.
func (s *Snapshot) LaterID(index int) string {
	return FiledID(FiledFinding, s.ID, strconv.Itoa(len(s.FiledFindings())+index))
}

// fileLater is the step for a ticket that is done. It comes after the merge and the
// move to Done, so it can hold up neither, and it is due until a record says that it was taken.
func (d decider) fileLater() Step {
	last := d.Round.Last(Is(Deferred))
	mayHaveMergedSince := last.Cause == NotMerged && last.Visit != d.Visit
	isSettled := last.Exists() && !mayHaveMergedSince
	if !d.Rules.FilesFindings || !d.recentlyDone() || isSettled {
		return Step{}
	}
	filed := d.FiledFindings()
	due := withoutTwins(d.standingLater(), filed)
	room := MaxLater - len(filed)
	if len(due) == 0 || room <= 0 {
		return Step{}
	}
	record := Record{Outcome: Deferred, Title: "Findings that can wait are filed in the backlog", Findings: due[:min(len(due), room)]}
	if len(due) > room {
		record.Summary = fmt.Sprintf("One ticket files at most %d, so %d more stay only in the records above.", MaxLater, len(due)-room)
	}
	step := d.step(Write, "it has findings to file for later")
	step.Record = record
	return step
}

// standingLater takes the findings of only the last review and the last QA. Each
// is shown the earlier ones and repeats those that stand, so one that was fixed is gone.
func (h *History) standingLater() (findings []Finding) {
	for _, reading := range []Record{h.LastReview(), h.LastQA()} {
		isOutdated := h.Round.After(func(r Record) bool { return r.ID == reading.ID }).Last(func(r Record) bool {
			needsReading := By(Build, Finished)(r) && r.To != InMerge
			return r.Commit != reading.Commit && (needsReading || By(CodeReview, Finished)(r))
		}).Exists()
		for _, finding := range reading.Findings {
			if finding.IsLater() && !isOutdated {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

// withoutTwins keeps the first of findings that say the same, as those of two reviewers may.
func withoutTwins(findings, known []Finding) (kept []Finding) {
	for _, finding := range findings {
		if !slices.ContainsFunc(slices.Concat(known, kept), finding.saysTheSameAs) {
			kept = append(kept, finding)
		}
	}
	return kept
}

// saysTheSameAs needs fewer words in common, the closer the two places are.
func (f Finding) saysTheSameAs(other Finding) bool {
	ours, theirs, either := countDistinct(f.Text), countDistinct(other.Text), countDistinct(f.Text+" "+other.Text)
	shared := ours + theirs - either
	sameFile := f.File != "" && f.File == other.File
	switch {
	case sameFile && f.Line > 0 && f.Line == other.Line:
		return shared >= 0.4*min(ours, theirs) // one may go into more detail
	case sameFile:
		return shared >= 0.7*either
	}
	return shared >= 0.9*either
}

func countDistinct(words string) float64 {
	return float64(len(slices.Compact(slices.Sorted(slices.Values(text.Words(words))))))
}

// Headline is the finding's first sentence, as a ticket's title.
func (f Finding) Headline() string {
	first, _, _ := strings.Cut(f.Text, ". ")
	return text.Line(strings.TrimSuffix(first, "."), 120)
}
