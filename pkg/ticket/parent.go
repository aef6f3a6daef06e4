package ticket

import (
	"slices"
)

// This file has what a filed sub-issue takes from its parent. The parent is read
// with it, so a hold counts from the moment that a person puts it on.

// Dropped is the outcome with which bureau cancels a sub-issue that its parent no longer wants.
const Dropped Outcome = "dropped"

// IsSubIssue reports whether bureau filed the ticket as a share of another's work.
func (t *Ticket) IsSubIssue() bool { return isSubIssue(t.ID) }

func isSubIssue(id string) bool { return FiledKindOf(id) == FiledPart || FiledKindOf(id) == FiledStep }

// ParentID is empty unless the ticket is such a sub-issue. It comes from the record
// of its origin, so no change of Linear's own link can free it from its parent.
func (s *Snapshot) ParentID() string {
	if !s.IsSubIssue() {
		return ""
	}
	return s.Filing().As[Origin]().Source
}

// SetParent completes the snapshot of a ticket that has a ParentID.
func (s *Snapshot) SetParent(parent *Snapshot) {
	s.Parent, s.inherited = parent, nil
	said := parent.Remarks()
	for _, note := range parent.Instructions() {
		said = append(said, Comment{ID: note.ID, Body: note.Summary, At: note.At, Author: Person{Name: note.Title}})
	}
	for _, c := range said {
		if !SaysApprove(c.Body) { // which answers only the parent's own request
			c.Author.Name, c.Thread = c.Author.Name+", on the parent ticket", ""
			s.inherited = append(s.inherited, c)
		}
	}
}

// WithParent is the ticket, and then its parent if it has one.
func (s *Snapshot) WithParent() []*Snapshot {
	if s.Parent == nil {
		return []*Snapshot{s}
	}
	return []*Snapshot{s, s.Parent}
}

// Restricted reports whether the ticket or its parent has a label that forbids something.
func (s *Snapshot) Restricted(label Label) bool {
	return slices.ContainsFunc(s.WithParent(), func(t *Snapshot) bool { return t.Has(label) })
}

// NotYetLabels is the ticket's labels such as "do not merge". Its sub-issues are
// filed with them, so that whoever opens one sees the hold, and only a person takes them off.
func (t *Ticket) NotYetLabels() []Label {
	return slices.DeleteFunc(slices.Clone(t.Labels), func(label Label) bool {
		stopsAllWork := slices.Contains([]Label{NeedsHuman, Blocked, WIP}, label) // so nothing is filed under it
		return stopsAllWork || !label.SaysNotYet()
	})
}

// membership is how the parent's present plan names the ticket. Its id is empty if that does not.
func (s *Snapshot) membership() familyMember {
	if s.Parent != nil {
		for _, m := range s.Parent.members() {
			if m.id == s.ID {
				return m
			}
		}
	}
	return familyMember{}
}

// coveredByParent reports whether the parent's plan stands for this ticket's, which it does until someone edits or reopens it.
func (s *Snapshot) coveredByParent() bool {
	m := s.membership()
	return m.id != "" && m.wording == s.ownWording() && s.RoundNumber() == 1
}

// unwanted says why the parent has no use for the ticket, if it has none.
func (s *Snapshot) unwanted() string {
	p := s.Parent
	if p == nil || p.Unreadable != "" || p.HasUnreadableRecord() || s.EverMerged() {
		return ""
	}
	replanned := p.LastFinished(Spec).At.After(s.Created) || p.Reopening().At.After(s.Created)
	switch {
	case p.State == Canceled:
		return "its parent " + p.Key + " was cancelled"
	case replanned && s.membership().id == "":
		return "its parent " + p.Key + " has a new plan"
	}
	return ""
}

// dropped cancels an unwanted sub-issue. It does so once, since a person may bring it back.
func (d decider) dropped() Step {
	why, earlier := d.unwanted(), d.Records.Last(Is(Dropped))
	switch {
	case why == "":
		return Step{}
	case !earlier.Exists():
		return d.write(Record{Outcome: Dropped, To: Canceled, Title: "Cancelled, since " + why})
	case earlier.Visit == d.Visit:
		return d.move(Canceled, why)
	}
	return d.wait(ForPerson, "%s: cancel this ticket too", why)
}

// heldByParent is the wait of a sub-issue whose parent does not let it work.
func (d decider) heldByParent() Step {
	p := d.Parent
	hold := func(kind Hold, why string) Step { return d.wait(kind, "its parent %s %s", p.Key, why) }
	switch {
	case d.ParentID() == "":
		return Step{}
	case p == nil:
		return d.wait(ForLater, "its parent has not been read")
	case p.Unreadable != "":
		return hold(ForPerson, "cannot be read: "+p.Unreadable)
	case p.HasUnreadableRecord():
		return hold(ForBlocker, "has a record that this version cannot read")
	case d.unwanted() != "":
		return d.wait(ForPerson, "%s", d.unwanted())
	case d.EverMerged() && p.State.Closed(): // a person has reopened it, for work of its own
		return Step{}
	case !p.State.OnRoute(), p.State == Done:
		return hold(ForPerson, "is in "+p.StateName)
	case !p.InTeam() || !p.IsAdmitted():
		return hold(ForPerson, "was taken from bureau")
	}
	if why := p.whyItHoldsSubIssues(); why != "" {
		return hold(ForBlocker, why)
	}
	if d.membership().id == "" && !d.EverMerged() {
		return hold(ForBlocker, "has not finished filing its sub-issues")
	}
	return Step{}
}

// whyItHoldsSubIssues is for a parent on the route, whose own step asks a person for whatever is needed.
func (s *Snapshot) whyItHoldsSubIssues() string {
	sentBack := s.State.Stage() == Spec && !By(Build, Crashed)(s.Latest())
	blocker := slices.IndexFunc(s.Blockers, func(l Link) bool { return !l.State.Closed() })
	for _, label := range []Label{Blocked, WIP, NeedsHuman} {
		onlyAsksAboutSibling := label == NeedsHuman && s.asksAboutLostPart()
		if s.Has(label) && !onlyAsksAboutSibling {
			return "has the " + string(label) + " label"
		}
	}
	switch {
	case s.Stopped():
		return "was stopped"
	case sentBack:
		return "is being planned again"
	case s.awaitsPlanApproval():
		return "waits for its plan's approval"
	case blocker >= 0:
		return "is blocked by " + s.Blockers[blocker].Key
	}
	return ""
}

// parentDecidesOn reports whether the blocker is a sibling. If one is cancelled, the parent asks a person, once for all.
func (s *Snapshot) parentDecidesOn(blocker Link) bool {
	return s.Parent != nil && slices.ContainsFunc(s.Parent.members(), func(m familyMember) bool { return m.id == blocker.ID })
}

// withInherited adds what people have said on the parent to a ticket's own remarks.
func (h *History) withInherited(remarks []Comment) []Comment {
	if len(h.inherited) == 0 {
		return remarks
	}
	all := slices.Concat(remarks, h.inherited)
	slices.SortStableFunc(all, func(a, b Comment) int { return a.At.Compare(b.At) })
	return all
}
