package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/ticket"
)

// maxRemarks is how many comments one record deals with.
const maxRemarks = 100

// ChangeRequests lists the remarks for the builder that have not been sent to it.
func (f Facts) ChangeRequests() []Remark {
	return slices.DeleteFunc(f.unhandledRemarks(), func(r Remark) bool { return !r.asksForChange() })
}

// UnreadRemarks lists the other comments on the pull request that nobody has read.
func (f Facts) UnreadRemarks() []Remark {
	return slices.DeleteFunc(f.unhandledRemarks(), Remark.asksForChange)
}

// addedToDescription is whatever shows in the description that bureau did not write,
// as one remark. While a mark there holds the merge, nothing need read it.
func (f Facts) addedToDescription() []Remark {
	added := f.PR.Text().addedLines()
	if len(added) == 0 || slices.ContainsFunc(f.PR.Text().peoplesLines(), marksHold) {
		return nil
	}
	return []Remark{{Author: "Whoever edited the description", Body: strings.Join(added, "\n")}}
}

func (f Facts) unhandledRemarks() []Remark {
	read := f.Ticket.RemarksRead()
	return slices.DeleteFunc(slices.Concat(f.Remarks, f.addedToDescription()), func(r Remark) bool {
		return slices.Contains(read, r.Ref()) || slices.Contains(read, r.place()) // version 1 named only the place
	})
}

// Quote adds remarks to a record's summary and refs, as many as it can hold. The rest get the next round.
func Quote(summary string, refs []string, remarks []Remark) (string, []string) {
	for _, remark := range remarks {
		place := "on the pull request"
		if remark.Resolved {
			place = fmt.Sprintf("in resolved thread %d on `%s`", remark.Thread, remark.File)
		} else if remark.File != "" {
			place = fmt.Sprintf("in thread %d on `%s:%d`", remark.Thread, remark.File, remark.Line)
		}
		said := Said(remark.Author, place, remark.At, remark.Body)
		isFull := len(summary)+len(said) > ticket.MaxSummary || len(refs) == maxRemarks
		if isFull && len(refs) > 0 {
			break
		}
		summary, refs = summary+said, append(refs, remark.Ref())
	}
	return summary, refs
}

// AllByPeople reports whether no bot had a hand in the remarks.
func AllByPeople(remarks []Remark) bool {
	return !slices.ContainsFunc(remarks, func(r Remark) bool { return !r.ByPerson })
}

// Said is one comment as an agent is shown it. Comments are listed by place, so
// only the time tells which of two is the later. The description has none.
func Said(author, place string, at time.Time, words string) string {
	if !at.IsZero() {
		place += at.UTC().Format(", 2 Jan 15:04:05 MST")
	}
	return fmt.Sprintf("%s, %s:\n%s\n\n", author, place, words)
}
