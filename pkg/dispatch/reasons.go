package dispatch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// ticket.Plan calls a ticket ready where this machine cannot start it yet. This
// file says why not, in the same words for `status`, Telegram and the board.

// deferral is why a dispatcher left a ticket for the next tick. It is only shown: nothing is decided on it.
type deferral struct {
	Visit   string `json:"visit"`
	Records int    `json:"records"`
	Why     string `json:"why"`
}

// fits reports whether nothing has happened to the ticket since.
func (d deferral) fits(e ticket.Entry) bool {
	return d.Why != "" && d.Visit == e.Visit && d.Records == len(e.Records)
}

// deferrals holds them by ticket id.
func deferrals(r *repo.Repo) home.File[map[string]deferral] {
	return home.File[map[string]deferral](filepath.Join(r.Dir, "deferrals"))
}

// saveDeferrals lets other processes say what only this dispatcher has found.
func (l *loop) saveDeferrals() {
	current := map[string]deferral{}
	for _, e := range l.state.board.driven(l.state.plan) {
		t := l.state.tracks[e.ID]
		foundHere := l.state.agentDown[e.Stage] == e.Why || (t != nil && t.why == e.Why)
		if e.Hold == ticket.ForLater && foundHere {
			current[e.ID] = deferral{e.Visit, len(e.Records), e.Why}
		}
	}
	if l.savedDeferrals != nil && maps.Equal(current, l.savedDeferrals) {
		return
	}
	l.savedDeferrals = current
	file := deferrals(l.repo)
	stored, err := file.Read()
	if err != nil {
		_ = os.Remove(string(file))
	}
	if len(stored)+len(current) == 0 {
		return
	}
	_ = file.Update(func(stored *map[string]deferral) error { // on failure, only a reason goes unshown
		maps.DeleteFunc(*stored, func(id string, _ deferral) bool { return l.state.board.drives(id) })
		all := maps.Clone(current)
		maps.Copy(all, *stored)
		*stored = all
		return nil
	})
}

// explainReady rewords each step of the plan that is ready, and yet cannot start.
func explainReady(r *repo.Repo, plan []ticket.Entry) {
	if !slices.ContainsFunc(plan, ticket.Entry.Acts) {
		return
	}
	deferred, _ := deferrals(r).Read()
	slotsTaken := r.AgentsAtWork() >= r.Config.Agents.MaxParallel
	for i, e := range plan {
		switch {
		case e.Acts() && deferred[e.ID].fits(e):
			plan[i].Why = deferred[e.ID].Why
		case e.Acts() && e.Stage.Info().Agent && slotsTaken:
			plan[i].Why = waitsForSlot(r)
		}
	}
}

func waitsForSlot(r *repo.Repo) string {
	return fmt.Sprintf("waits for another stage to end: %d may run at a time (agents.max_parallel)", r.Config.Agents.MaxParallel)
}

// Pauses says, once each, why any stage may not start on this machine.
func Pauses(r *repo.Repo) []string {
	pauses := []string{}
	for _, row := range ticket.Stages {
		if pause := r.Paused(row.Stage); pause != nil && !slices.Contains(pauses, pause.Error()) {
			pauses = append(pauses, pause.Error())
		}
	}
	return pauses
}
