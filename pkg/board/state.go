package board

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// maxDone bounds the tickets that are kept after they leave the plan, and the Done column.
const maxDone = 12

// repoState is what the board knows of one repository. It is replaced and
// never changed, so pages are drawn without the lock.
type repoState struct {
	repo   *repo.Repo
	plan   []ticket.Entry
	former []formerEntry // newest first

	cards func() []card // of the plan, made when the first viewer asks
}

// formerEntry is a ticket that has left the plan, as it was last seen. The journal says whether it merged.
type formerEntry struct {
	ticket.Entry
	leftAt time.Time
}

func newRepoState(r *repo.Repo, plan []ticket.Entry, former []formerEntry) repoState {
	return repoState{r, plan, former, sync.OnceValue(func() (cards []card) {
		for _, e := range plan {
			if isVisible(e) {
				cards = append(cards, newCard(r, e))
			}
		}
		return cards
	})}
}

// isVisible leaves out tickets that are not this repository's, or not bureau's.
func isVisible(e ticket.Entry) bool {
	doneHere := e.State == ticket.Done && strings.EqualFold(e.Repo, e.Rules.Repo)
	return e.Do != ticket.Ignore || doneHere
}

// findFormer gives the ticket with this key if it has left the plan, or nil.
func (s repoState) findFormer(key string) *formerEntry {
	if i := slices.IndexFunc(s.former, func(e formerEntry) bool { return strings.EqualFold(e.Key, key) }); i >= 0 {
		return &s.former[i]
	}
	return nil
}

// Show replaces a repository's plan. Nil, unlike an empty plan, takes the repository off the board.
func (b *Board) Show(r *repo.Repo, plan []ticket.Entry) {
	current := make(map[string]*ticket.Snapshot, len(plan))
	for _, e := range plan {
		current[e.ID] = e.Snapshot
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.repos[r.Name]
	var former []formerEntry
	for _, e := range old.plan {
		s, stays := current[e.ID]
		if !stays || !s.AtGate() {
			delete(b.verdicts, e.ID)
		}
		mayHaveMerged := !stays && e.Branch != "" && isVisible(e)
		if mayHaveMerged && len(former) < maxDone {
			former = append(former, formerEntry{e, time.Now()})
		}
	}
	if plan == nil {
		delete(b.repos, r.Name)
		return
	}
	former = slices.DeleteFunc(append(former, old.former...), func(e formerEntry) bool { return current[e.ID] != nil })
	b.repos[r.Name] = newRepoState(r, plan, slices.Clone(former[:min(len(former), maxDone)]))
}

// updateTicket puts a newer snapshot of one ticket into the plan.
func (b *Board) updateTicket(repoName string, s *ticket.Snapshot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.repos[repoName]
	i := slices.IndexFunc(old.plan, func(e ticket.Entry) bool { return e.ID == s.ID })
	if i < 0 {
		return
	}
	plan := slices.Clone(old.plan)
	plan[i].Snapshot = s
	if plan[i].Hold != ticket.ForClaim { // the new snapshot does not know of the claim
		plan[i].Step = ticket.Next(s, time.Now())
	}
	b.repos[repoName] = newRepoState(old.repo, plan, old.former)
}

// repositories gives every repository's state, sorted by name.
func (b *Board) repositories() (all []repoState) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(b.repos)) {
		all = append(all, b.repos[name])
	}
	return all
}
