package ticket

import (
	"fmt"
	"slices"
	"strings"
)

// A family is a ticket and the sub-issues that bureau filed for it: the parts of
// a split, or a flight's steps. This file has the parent's side, parent.go has a
// sub-issue's, family_spend.go the cap that they share, and family_end.go the parent's end.

// The outcomes of a parent's records.
const (
	Listed      Outcome = "sub-issues" // names sub-issues that are filed. None starts before that.
	GoesOn      Outcome = "goes-on"    // a person resumed it after a sub-issue was cancelled
	PartsDone   Outcome = "parts-done"
	NotPassedOn Outcome = "not-passed-on" // answers a `merge`, which covers no sub-issue
)

// LostPart is the cause of a park for sub-issues that were cancelled or deleted.
const LostPart Cause = "lost-part"

// NewSubIssue is a sub-issue to file. It takes its team, project, priority and NotYetLabels from the parent.
type NewSubIssue struct {
	ID          string // from FiledID
	From        string // says where it came from, in bureau's words and with no full stop
	Title       string
	Description string
	Labels      []Label
	BlockedBy   []string // ids of sub-issues that are filed before it
	Origin      Origin   // its Source is filled in
}

// Family is the detail of a Listed record. The three lists are in the same order.
type Family struct {
	Keys     []string `mark:"keys" label:"Tickets"`
	IDs      string   `mark:"ids"`      // joined by spaces
	Wordings string   `mark:"wordings"` // as they were filed, joined by spaces
}

func (Family) isDetail() {}

var _ = storedAs[Family]("family")

// LostParts is the detail of a LostPart park, and of the record that follows its resume.
type LostParts struct {
	Keys []string `mark:"keys" label:"Cancelled"`
}

func (LostParts) isDetail() {}

var _ = storedAs[LostParts]("lost-parts")

// Listing is r as the record that names these sub-issues, and so lets them start.
func (r Record) Listing(filed []*Snapshot) Record {
	var keys, ids, wordings []string
	for _, sub := range filed {
		keys, ids, wordings = append(keys, sub.Key), append(ids, sub.ID), append(wordings, sub.ownWording())
	}
	r.Outcome, r.Detail = Listed, Family{keys, strings.Join(ids, " "), strings.Join(wordings, " ")}
	return r
}

// familyMember is a sub-issue as its parent's record names it.
type familyMember struct{ id, key, wording string }

func (rs Records) members() (members []familyMember) {
	for _, r := range rs.Where(Is(Listed)) {
		family := r.As[Family]()
		ids, wordings := strings.Fields(family.IDs), strings.Fields(family.Wordings)
		for i := range min(len(ids), len(wordings), len(family.Keys)) {
			if !slices.ContainsFunc(members, func(m familyMember) bool { return m.id == ids[i] }) {
				members = append(members, familyMember{ids[i], family.Keys[i], wordings[i]})
			}
		}
	}
	return members
}

// members is those of the plan that stands. A new spec, or a new round, starts with none.
func (h *History) members() []familyMember { return h.Round.After(By(Spec, Finished)).members() }

// SubIssues lists the sub-issues that bureau has filed for the ticket's present plan, in
// their order. One that has not been read has no State, and counts as open.
func (s *Snapshot) SubIssues() (subs []Link) {
	known := slices.Concat(s.Fresher, s.Children)
	for _, m := range s.members() {
		link := Link{ID: m.id, Key: m.key}
		if i := slices.IndexFunc(known, func(l Link) bool { return l.ID == m.id }); i >= 0 {
			link = known[i]
		}
		subs = append(subs, link)
	}
	return subs
}

// subIssueKeys names the sub-issues whose state matches.
func (s *Snapshot) subIssueKeys(match func(State) bool) (keys []string) {
	for _, sub := range s.SubIssues() {
		if match(sub.State) {
			keys = append(keys, sub.Key)
		}
	}
	return keys
}

// openSubIssues names them for people, who may look only at the parent.
func (s *Snapshot) openSubIssues() (names []string) {
	for _, sub := range s.SubIssues() {
		switch {
		case sub.State.Closed():
		case sub.Parked:
			names = append(names, sub.Key+" (which needs a person)")
		default:
			names = append(names, sub.Key)
		}
	}
	return names
}

// SubIssuesMerged reports whether some sub-issues are done, and none is open.
func (s *Snapshot) SubIssuesMerged() bool {
	return len(s.openSubIssues()) == 0 && len(s.subIssueKeys(isDone)) > 0
}

func isDone(state State) bool { return state == Done }

// SubIssuesProgress is such as "1 of 3 sub-issues done". It is empty if there are none.
func (s *Snapshot) SubIssuesProgress() string {
	if len(s.members()) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d sub-issues done", len(s.subIssueKeys(isDone)), len(s.members()))
}

// goesOnWithout reports whether a person has accepted that this sub-issue is cancelled.
func (h *History) goesOnWithout(key string) bool {
	return h.Round.Last(func(r Record) bool { return r.Outcome == GoesOn && slices.Contains(r.As[LostParts]().Keys, key) }).Exists()
}

// asksAboutLostPart reports whether the last thing that happened was a LostPart park.
func (h *History) asksAboutLostPart() bool {
	return h.Latest().Outcome == Parked && h.Latest().Cause == LostPart
}

func (h *History) isParent() bool { return h.IsSplit() || len(h.members()) > 0 || h.wasMovedBack() }

// family is the rule for a parent. One that is back at its spec is planned anew.
func (d decider) family() Step {
	if !d.isParent() || d.State.Stage() == Spec {
		return Step{}
	}
	lost := slices.DeleteFunc(d.subIssueKeys(func(state State) bool { return state == Canceled }), d.goesOnWithout)
	switch open := d.openSubIssues(); {
	case d.asksAboutLostPart(): // and its label is gone
		asked := d.Latest().As[LostParts]().Keys
		accepted := slices.DeleteFunc(lost, func(key string) bool { return !slices.Contains(asked, key) })
		return d.write(Record{Outcome: GoesOn, Detail: LostParts{accepted}, Title: "Resumed, with " + d.SubIssuesProgress()})
	case d.wasMovedBack() && len(open) == 0 && !d.flightCanGoOn():
		return d.movedBack()
	case d.awaitsPlanApproval():
		return d.awaitPlanApproval()
	case len(lost) > 0:
		park := Park(LostPart, "A sub-issue was cancelled or deleted, so its work was never done",
			"Restore it, or cancel this ticket. To go on without it, only resume. Sub-issues that do not need it go on meanwhile.")
		park.Detail, park.Summary = LostParts{lost}, strings.Join(lost, ", ")
		return d.write(park)
	case len(open) > 0 && d.Requested(MergeIt, DeployIt).After(d.Round.Last(Is(NotPassedOn)).At):
		return d.write(Record{
			Outcome: NotPassedOn, Title: "A command on this ticket merges none of its sub-issues",
			Remedy: "Reply `merge` on each one that waits for you. A deploy that is asked for here runs once they are all done.",
		})
	case len(open) > 0 && !d.flightCanGoOn():
		return d.wait(ForBlocker, "%s; waits for %s", d.SubIssuesProgress(), strings.Join(open, ", "))
	case d.IsSplit():
		return d.carryOutSplit()
	}
	return Step{}
}
