package gate

import (
	"slices"
	"strings"
	"time"

	"bureau/pkg/ticket"
)

// judgePermission checks that bureau's review, the ticket and its people allow the merge.
func (v *Verdict) judgePermission(f Facts, p Policy) {
	if f.Ticket != nil {
		v.judge("approved by bureau", f.reviewed())
		v.judge("comments are dealt with", f.commentsHandled(p))
		v.judge("the ticket allows it", f.ticketAllows())
	}
	if len(f.Unread) == 0 { // or the list of changed files may be missing
		v.judge("protected files are approved", f.protectedCleared())
	}
}

// Due reports whether the merge stage is the one to look at the ticket now.
func Due(s *ticket.Snapshot, now time.Time) bool {
	step := ticket.Next(s, now)
	mergeIsNext := step.Do == ticket.Run && step.Stage == ticket.Merge
	return mergeIsNext || s.AwaitsAtGate(step)
}

func (f Facts) reviewed() (rs reasons) {
	// After a failed read, false may only mean unknown, and the gate waits anyway.
	rs.refuseIf(!f.Approved && len(f.Unread) == 0, Unapproved, "bureau's review has not approved "+short(f.PR.Head))
	rs.refuseIf(f.Ticket.Reworded(), Reworded, f.Ticket.Key+" was edited after its review")
	return rs
}

func (f Facts) commentsHandled(p Policy) (rs reasons) {
	rs.refuseIf(p.FixesComments(f.Ticket) && len(f.ChangeRequests()) > 0, NewRemarks, "the pull request has review comments that no build has had")
	rs.refuseIf(f.Ticket.HoldIsDue(), AskedToWait, "a comment asked to hold the merge")
	hasUnreadWords := len(f.UnreadRemarks()) > 0 || len(f.Ticket.UnreadRemarks()) > 0
	rs.waitIf(hasUnreadWords, UnreadWords, "people have commented, and bureau has not read that yet")
	return rs
}

func (f Facts) ticketAllows() (rs reasons) {
	s := f.Ticket
	rs.waitIf(!Due(s, f.Now), TicketNotReady, s.Key+" is not ready to merge: "+ticket.Next(s, f.Now).Why)
	reviewIsOn := s.On(ticket.CodeReview)
	rs.waitIf(!reviewIsOn, MergeOff, "code review is off, so a person must review the pull request and merge it")
	isForbidden := len(s.Rules.NoMerge) > 0
	rs.waitIf(isForbidden, MergeOff, "merging is off, since "+strings.Join(s.Rules.NoMerge, "; and "))
	rs.waitIf(reviewIsOn && !isForbidden && !s.MayMerge(), MergeOff, "merging is left to a person: merge the pull request, or reply `merge` on "+s.Key)
	return rs
}

func (f Facts) protectedCleared() (rs reasons) {
	files, tests := f.unapproved(f.Guards.Protected(f.Changed)), f.unapproved(f.BrokenTests())
	clearedByReply := f.Ticket != nil && f.Ticket.ClearedProtected()
	rs.waitIf(len(files) > 0 && !clearedByReply, Protected, "a person must approve the protected files "+strings.Join(files, ", "))
	rs.waitIf(len(tests) > 0 && !clearedByReply, Protected, "a person must approve the change to the tests "+strings.Join(tests, ", "))
	return rs
}

// unapprovedFiles lists the files that wait for a person: protected ones, and tests that the change breaks.
func (f Facts) unapprovedFiles() []string {
	files := f.Guards.Protected(f.Changed)
	tests := slices.DeleteFunc(f.BrokenTests(), func(test string) bool { return slices.Contains(files, test) })
	return f.unapproved(append(files, tests...))
}

// unapproved gives the files, unless a person with write access has approved
// the head, or the commit that bureau reviewed, on GitHub.
func (f Facts) unapproved(files []string) []string {
	approvedHead := slices.Contains(f.ApprovedByWriter, f.HeadTip)
	approvedReviewed := f.Ticket != nil && slices.Contains(f.ApprovedByWriter, f.Ticket.Approval().Commit)
	if approvedHead || approvedReviewed {
		return nil
	}
	return files
}
