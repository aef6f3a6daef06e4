package board

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/dispatch"
	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// maxFormer bounds the tickets that are remembered after they leave the plan.
const maxFormer = 50

// repoState is what the board knows of one repository. Pages are drawn from a
// copy, without the lock, so its slices are replaced and never changed.
type repoState struct {
	dispatch.View
	repo    *repo.Repo
	cards   func() []card // of the plan, made when the first viewer asks
	readErr error         // of the board's own last read

	ticking  bool
	nextTick time.Time

	closings    []journal.Closing // newest first
	former      []journal.Closing // those that left the plan, of which the journal may know nothing
	journalErr  error
	journalSize int64
}

// feed is a repoState with what keeps it up to date. The board's lock guards it.
type feed struct {
	repoState
	follower *journal.Follower
	newer    map[string]*ticket.Snapshot // by id: those read singly since the whole board was
	worked   map[string]time.Time        // by key: since when work on this machine has gone unread
	triedAt  time.Time                   // when the board's own last read ended
}

// isVisible leaves out tickets that are not this repository's, not bureau's, or finished.
func isVisible(e ticket.Entry) bool { return e.Do != ticket.Ignore }

// TickBegins puts a repository on the board, or renews its clients. The board reads its tickets itself if no tick does.
func (b *Board) TickBegins(r *repo.Repo) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.feedOf(r).ticking = true
}

// TickEnds says when the next one begins. The tick's own error is for SetBanner.
func (b *Board) TickEnds(r *repo.Repo, next time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.feedOf(r)
	f.ticking, f.nextTick, f.Trouble = false, next, nil
}

// Show replaces a repository's plan, unless the board has one that was read later.
func (b *Board) Show(r *repo.Repo, view dispatch.View) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.feedOf(r)
	f.Trouble = view.Trouble
	b.take(f, view)
}

// Remove takes a repository off the board.
func (b *Board) Remove(repoName string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.feeds, repoName)
}

func (b *Board) feedOf(r *repo.Repo) *feed {
	f := b.feeds[r.Name]
	if f == nil {
		f = &feed{follower: r.Journal.Follow(), newer: map[string]*ticket.Snapshot{}, worked: map[string]time.Time{}}
		b.feeds[r.Name] = f
	}
	f.repo = r
	return f
}

func (b *Board) take(f *feed, view dispatch.View) {
	if view.ReadAt.Before(f.ReadAt) {
		return
	}
	if view.ReadAt.After(f.ReadAt) {
		f.readErr = nil
	}
	f.ReadAt, f.Due = view.ReadAt, view.Due
	maps.DeleteFunc(f.newer, func(_ string, s *ticket.Snapshot) bool { return s.Stamp.At.Before(view.ReadAt) })
	b.setPlan(f, view.Plan)
}

// updateTicket shows a snapshot that is newer than the plan's, until a plan has caught up with it.
func (b *Board) updateTicket(repoName string, s *ticket.Snapshot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f := b.feeds[repoName]; f != nil {
		f.newer[s.ID] = s
		b.setPlan(f, f.Plan)
	}
}

func (b *Board) setPlan(f *feed, plan []ticket.Entry) {
	plan = withNewer(plan, f.newer)
	shown := make(map[string]*ticket.Snapshot, len(plan))
	for _, e := range plan {
		if isVisible(e) {
			shown[e.ID] = e.Snapshot
		}
	}
	var left []journal.Closing
	for _, e := range f.Plan {
		s, stays := shown[e.ID]
		if !stays || !s.AtGate() {
			delete(b.verdicts, e.ID)
		}
		if !stays && isVisible(e) && len(left) < maxFormer {
			left = append(left, journal.Closing{Ticket: e.Key, Title: e.Title, At: time.Now(), PR: e.PR, USD: e.Records.USD(), Flight: e.Flight})
		}
	}
	if len(left) > 0 {
		f.former = append(left, f.former[:min(len(f.former), maxFormer-len(left))]...)
	}
	r := f.repo
	f.Plan, f.cards = plan, sync.OnceValue(func() (cards []card) {
		for _, e := range plan {
			if isVisible(e) {
				cards = append(cards, newCard(r, e))
			}
		}
		return cards
	})
}

// withNewer gives the plan with each of these snapshots in place of an older one, or added.
func withNewer(plan []ticket.Entry, newer map[string]*ticket.Snapshot) []ticket.Entry {
	if len(newer) > 0 {
		plan = slices.Clone(plan)
	}
	for id, s := range newer {
		fresh := entryOf(s)
		switch i := slices.IndexFunc(plan, func(e ticket.Entry) bool { return e.ID == id }); {
		case i < 0:
			plan = append(plan, fresh)
		case plan[i].Stamp.Sum == s.Stamp.Sum, plan[i].Stamp.At.After(s.Stamp.At):
			// The plan's step also knows of the other tickets.
		case plan[i].Hold == ticket.ForClaim && plan[i].Visit == s.Visit && len(plan[i].Records) == len(s.Records):
			plan[i].Snapshot = s // which does not know of the claim
		default:
			plan[i] = fresh
		}
	}
	return plan
}

// entry finds a ticket in the plan by its key.
func (s repoState) entry(key string) (ticket.Entry, bool) {
	if i := slices.IndexFunc(s.Plan, func(e ticket.Entry) bool { return strings.EqualFold(e.Key, key) }); i >= 0 {
		return s.Plan[i], true
	}
	return ticket.Entry{}, false
}

// repositories gives the state of each repository whose tickets have been read, sorted by name.
func (b *Board) repositories() []repoState {
	return slices.DeleteFunc(b.states(), func(s repoState) bool { return s.ReadAt.IsZero() })
}

func (b *Board) states() (all []repoState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(b.feeds)) {
		all = append(all, b.feeds[name].repoState)
	}
	return all
}
