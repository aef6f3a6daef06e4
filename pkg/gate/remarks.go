package gate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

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
	return slices.DeleteFunc(slices.Concat(f.Remarks, f.addedToDescription()), func(r Remark) bool {
		return slices.Contains(read, r.Ref()) || slices.Contains(read, r.place()) // version 1 named only the place
	})
}

// addedToDescription is what people have written in the pull request's description,
// as one remark. While a mark there holds the merge, nothing need read it.
func (f Facts) addedToDescription() []Remark {
	added := slices.DeleteFunc(ownLines(f.PR.Body), isFooter)
	if len(added) == 0 || slices.ContainsFunc(added, marksHold) {
		return nil
	}
	return []Remark{{Author: "Whoever edited the description", Body: strings.Join(added, "\n")}}
}

// Footer ends the description of bureau's pull requests. "skip" keeps Linear's GitHub integration from moving the ticket.
func Footer(key, url string) string {
	return fmt.Sprintf("---\nOpened by bureau for [%s](%s).\n\nskip %[1]s", key, url)
}

var footerLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(---|Opened by bureau for \[[\w-]+\]\(\S*\)\.|skip [\w-]+)$`)
})

func isFooter(line string) bool { return footerLine().MatchString(line) }

// Quote adds remarks to a record's summary and refs, as many as it can hold. The rest get the next round.
func Quote(summary string, refs []string, remarks []Remark) (string, []string) {
	for _, remark := range remarks {
		said := fmt.Sprintf("%s, on the pull request:\n%s\n\n", remark.Author, remark.Body)
		if remark.Resolved {
			said = fmt.Sprintf("%s, in a resolved thread on `%s`:\n%s\n\n", remark.Author, remark.File, remark.Body)
		} else if remark.File != "" {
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
