package gate

import (
	"fmt"
	"slices"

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

func (f Facts) unhandledRemarks() []Remark {
	read := f.Ticket.RemarksRead()
	return slices.DeleteFunc(slices.Clone(f.Remarks), func(r Remark) bool {
		return slices.Contains(read, r.Ref()) || slices.Contains(read, r.place()) // version 1 named only the place
	})
}

// Quote adds remarks to a record's summary and refs, as many as it can hold. The rest get the next round.
func Quote(summary string, refs []string, remarks []Remark) (string, []string) {
	for _, remark := range remarks {
		said := fmt.Sprintf("%s, on the pull request:\n%s\n\n", remark.Author, remark.Body)
		if remark.File != "" {
			said = fmt.Sprintf("%s, on `%s:%d`:\n%s\n\n", remark.Author, remark.File, remark.Line, remark.Body)
		}
		isFull := len(summary)+len(said) > ticket.MaxSummary || len(refs) == maxRemarks
		if isFull && len(refs) > 0 {
			break
		}
		summary, refs = summary+said, append(refs, remark.Ref())
	}
	return summary, refs
}
