package dispatch

import (
	"maps"
	"slices"
	"time"

	"bureau/pkg/suite"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// rereadEvery lets a long tick notice new tickets, people's moves and other machines' claims.
const rereadEvery = time.Minute

// board is what a dispatcher knows of the tickets and their claims. A reader fills it.
type board struct {
	only []string // ids; if any, the other tickets only count towards the in-flight cap

	tickets   []*ticket.Snapshot         // shared with plans and polls: replace one, never change it
	claims    map[string]workspace.Claim // by ticket id
	prs       map[string]ticket.PRState  // what polls found, by ticket id
	readBegan time.Time
	readAt    time.Time
	claimsAt  time.Time
	partial   bool // some tickets have been read again since the last full read
}

// conditions is what holds tickets back on this machine, apart from the board.
type conditions struct {
	paused       map[ticket.Stage]string // why a stage cannot start
	base         suite.BaseFailure       // zero if setup and the tests work on the base
	flightLimits map[string]int          // the most tickets that a flight may build at once, by name
}

func (b board) clone() board {
	b.tickets, b.claims, b.prs = slices.Clone(b.tickets), maps.Clone(b.claims), maps.Clone(b.prs)
	return b
}

// drives reports whether this dispatcher may act on the ticket.
func (b board) drives(id string) bool { return len(b.only) == 0 || slices.Contains(b.only, id) }

// nameSubIssues adds the filed sub-issues of the named tickets to them.
func (b *board) nameSubIssues() {
	only := slices.Clone(b.only)
	for _, s := range b.tickets {
		for _, sub := range s.SubIssues() {
			if b.drives(s.ID) && !slices.Contains(only, sub.ID) {
				only = append(only, sub.ID)
			}
		}
	}
	b.only = only
}

// driven is the part of a plan that this dispatcher may act on.
func (b board) driven(plan []ticket.Entry) []ticket.Entry {
	return slices.DeleteFunc(slices.Clone(plan), func(e ticket.Entry) bool { return !b.drives(e.ID) })
}

func (b board) index(id string) int {
	return slices.IndexFunc(b.tickets, func(s *ticket.Snapshot) bool { return s.ID == id })
}

func (b board) find(id string) *ticket.Snapshot {
	if i := b.index(id); i >= 0 {
		return b.tickets[i]
	}
	return nil
}

// keyOf names a ticket for people, by its id if it has left the board.
func (b board) keyOf(id string) string {
	if s := b.find(id); s != nil {
		return s.Key
	}
	return id
}

// dependents lists the tickets that wait for this one, as their blocker or sub-issue.
func (b board) dependents(s *ticket.Snapshot) (ids []string) {
	for _, other := range b.tickets {
		if slices.ContainsFunc(slices.Concat(other.Blockers, other.Children, other.SubIssues()), func(l ticket.Link) bool { return l.Key == s.Key }) {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

// due is when to read everything again. A large board takes many requests, and
// Linear allows only so many an hour.
func (b board) due() time.Time {
	perMinute := 200
	if b.hasUnreadable() {
		perMinute = 10
	}
	return b.readAt.Add(rereadEvery * time.Duration(1+len(b.tickets)/perMinute))
}

// hasUnreadable reports whether reading the board may take a request for each ticket.
func (b board) hasUnreadable() bool {
	return slices.ContainsFunc(b.tickets, func(s *ticket.Snapshot) bool { return s.Unreadable != "" })
}

// annotate adds to every snapshot what Linear does not know: its claim, and the state of its pull request.
func (b *board) annotate() {
	for i, s := range b.tickets {
		b.tickets[i] = b.annotated(*s)
	}
}

func (b board) annotated(s ticket.Snapshot) *ticket.Snapshot {
	claim := b.claims[s.ID]
	s.Claim, s.PRState = ticket.Claim{Owner: claim.Owner, Dead: claim.Dead}, b.prs[s.ID]
	return &s
}

func (b *board) setPRState(id string, pr ticket.PRState) {
	if b.prs == nil {
		b.prs = map[string]ticket.PRState{}
	}
	b.prs[id] = pr
	if i := b.index(id); i >= 0 {
		b.tickets[i] = b.annotated(*b.tickets[i])
	}
}

// forget drops what a step of the ticket has made out of date.
func (b *board) forget(id string) {
	delete(b.claims, id)
	delete(b.prs, id)
}

// planContext is what holds tickets back on this machine, apart from the dispatcher's own work.
func (b board) planContext(now time.Time, c conditions, baseSince time.Time) ticket.PlanContext {
	pc := ticket.PlanContext{
		Now: now, Paused: map[ticket.Stage]string{}, FlightLimits: c.flightLimits,
		Busy: map[string]string{}, Deferred: map[string]string{}, PRChanged: map[string]bool{}, OutOfLine: map[string]bool{},
		Conflicts: map[string][]string{},
	}
	maps.Copy(pc.Paused, c.paused)
	for _, s := range b.tickets {
		switch {
		case !b.drives(s.ID):
			pc.Deferred[s.ID] = "it was not named"
		case heldByBase(s, c.base, baseSince, now):
			pc.Deferred[s.ID] = c.base.Title() + "; each tick tries again, and `bureau doctor --run` says more"
		}
	}
	return pc
}

// heldByBase reports whether the ticket's next stage would only meet a failure
// of the base branch. One that was found before since is ignored, and so tried again.
func heldByBase(s *ticket.Snapshot, base suite.BaseFailure, since, now time.Time) bool {
	if !base.FoundAfter(since) {
		return false
	}
	step := ticket.Next(s, now)
	return step.Do == ticket.Run && base.Stops(step.Stage) && !base.Excuses(s)
}

// isClaimed reports whether a live process holds the ticket.
func isClaimed(s *ticket.Snapshot) bool { return s.Claim.Owner != "" && !s.Claim.Dead }
