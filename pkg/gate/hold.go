package gate

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/markdown"
	"bureau/pkg/ticket"
)

// holds lists the marks by which people have said "not yet". Each lasts until a person takes it off.
func (f Facts) holds() (rs reasons) {
	pr := f.PR
	rs.refuseIf(pr.Draft, Draft, "the pull request is a draft")
	for _, label := range pr.Labels {
		rs.refuseIf(ticket.Label(label).SaysNotYet(), Label, "the pull request is labelled "+label)
	}
	rs.refuseIf(ticket.TitleSaysNotYet(pr.Title), Marked, "the pull request's title says that it is not ready: "+pr.Title)
	for _, line := range pr.Text().peoplesLines() {
		rs.refuseIf(marksHold(line), Marked, "the pull request's description says: "+line)
	}
	rs.refuseIf(f.Holder != "", Marked, f.Holder+" put the pull request on hold, until a comment says /unhold")
	if f.Ticket != nil && Due(f.Ticket, f.Now) { // otherwise the ticket's own wait is the reason
		rs = append(rs, ticketHolds(f.Ticket)...)
	}
	return rs
}

// ticketHolds lists the marks on a ticket, and on the parent whose work it shares.
func ticketHolds(s *ticket.Snapshot) (rs reasons) {
	for _, t := range s.WithParent() {
		rs.refuseIf(ticket.TitleSaysNotYet(t.Title), Marked, t.Key+"'s title says that it is not ready")
		for _, label := range t.Labels {
			isPark := t != s && label == ticket.NeedsHuman // ticket.Next says whether the parent's holds
			rs.refuseIf(label.SaysNotYet() && !isPark, Label, t.Key+" is labelled "+string(label))
		}
	}
	if parent := s.Parent; parent != nil { // an agent wrote the sub-issue, and may have left this out
		for _, line := range ownLines(parent.Orders()) {
			rs.refuseIf(marksHold(line), Marked, parent.Key+"'s description says: "+line)
		}
	}
	return rs
}

// marksHold reports whether a line of the description is one of the usual marks.
func marksHold(line string) bool {
	isCommand, _ := parseHold(line)
	// In a list it is an item of a template's checklist, such as "- [ ] WIP".
	inList := strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ")
	return isCommand || (ticket.LineSaysNotYet(line) && !inList)
}

// MayMarkReady reports whether a finished build may end the pull request's
// draft. bureau opens no drafts, so every draft is a person's wish, except one
// that bash Bureau opened for an unfinished build and nobody has touched since.
func MayMarkReady(pr *PR, s *ticket.Snapshot) bool {
	halt := s.BashHalt()
	openedByBash := halt.Exists() && pr.CreatedAt.Before(halt.At.Add(time.Minute)) // GitHub's clock is not Linear's
	return pr.Draft && openedByBash && pr.DraftChanged.IsZero()
}

// HoldCommand is a comment that puts a hold on the pull request, or lifts one.
type HoldCommand struct {
	Comment
	Holds bool
}

// HoldCommands lists them, oldest first, whoever wrote them.
func (pr *PR) HoldCommands() (commands []HoldCommand) {
	comments := slices.Clone(pr.Comments)
	for _, review := range pr.Reviews {
		comments = append(comments, review.Comment)
	}
	for _, thread := range pr.Threads {
		comments = append(comments, thread.Comments...)
	}
	slices.SortStableFunc(comments, func(a, b Comment) int { return a.At.Compare(b.At) })
	for _, comment := range slices.DeleteFunc(comments, Comment.byBureau) {
		for _, line := range ownLines(comment.Body) {
			if holds, isCommand := parseHold(line); isCommand {
				commands = append(commands, HoldCommand{comment, holds})
			}
		}
	}
	return commands
}

var holdCommand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^/(un-?|remove-)?(?:hold|wip|block|dnm|do-?not-?merge)(\s+(?:cancel|remove)\s*$)?(?:$|[\s:,.!])`)
})

func parseHold(line string) (holds, isCommand bool) {
	match := holdCommand().FindStringSubmatch(line)
	if match == nil {
		return false, false
	}
	lifts := match[1] != "" || match[2] != ""
	return !lifts, true
}

var htmlComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<!--.*?-->`) })

// ownLines leaves out code blocks, quotations and HTML comments.
func ownLines(body string) (lines []string) {
	for _, line := range markdown.Lines(htmlComment().ReplaceAllString(body, "")) {
		words := strings.TrimSpace(line.Text)
		if words != "" && !line.InCode() && !strings.HasPrefix(words, ">") {
			lines = append(lines, words)
		}
	}
	return lines
}
