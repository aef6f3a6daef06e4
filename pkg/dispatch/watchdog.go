package dispatch

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

// The watchdog catches a ticket that makes no progress, whatever the cause. It
// counts the time for which the ticket could have run, and the steps that it took.
const (
	reportAfter, parkAfter = 6 * time.Hour, 24 * time.Hour
	// parkAfterActs is well above the whole route, which a person may have a ticket take again.
	parkAfterActs = 15
)

// longestGap is the most that one gap between ticks counts for. A longer one
// means that the machine slept, or that an outage ended ticks early.
const longestGap = time.Hour

// stall is what a ticket has used up since its last progress. It is a stored format.
type stall struct {
	Progress int           `json:"records"` // the highest seen, so deleting a record and posting it again is none
	Acts     int           `json:"acts,omitempty"`
	Total    time.Duration `json:"total"`
	Seen     time.Time     `json:"seen,omitzero"` // when it last could have run; zero while it waits for a reason
}

// sighting is what one review knows of a ticket.
type sighting struct {
	progress, acts int
	couldRun       bool
	awaitsPerson   bool
}

func (s stall) after(seen sighting, now time.Time) stall {
	if seen.progress > s.Progress {
		s = stall{Progress: seen.progress}
	}
	s.Acts += seen.acts
	if seen.awaitsPerson && seen.acts == 0 { // it has come to rest, so it is in no loop
		s.Acts = 0
	}
	if !seen.couldRun {
		s.Seen = time.Time{}
		return s
	}
	if !s.Seen.IsZero() {
		s.Total += min(now.Sub(s.Seen), longestGap)
	}
	s.Seen = now
	return s
}

func (s stall) isEmpty() bool { return s.Acts == 0 && s.Total == 0 && s.Seen.IsZero() }

// verdict says in words what the ticket has used up, once that is worth an alert.
func (s stall) verdict() (words string, parks bool) {
	switch {
	case s.Acts >= parkAfterActs:
		return fmt.Sprintf("This ticket has taken %d steps, and has not advanced", s.Acts), true
	case !s.Seen.IsZero() && s.Total >= reportAfter:
		return fmt.Sprintf("This ticket could have run for %.0f hours, and has not advanced", s.Total.Hours()), s.Total >= parkAfter
	}
	return "", false
}

// couldRun reports whether no outage, pause or wait for others kept the ticket from its next step.
func (l *loop) couldRun(e ticket.Entry) bool {
	t := l.state.tracks[e.ID]
	excused := t != nil && l.state.excused(t)
	waitsForSlot := l.state.needsSlot && e.Acts() && (t == nil || !t.hasChild())
	if excused || waitsForSlot || e.Hold == ticket.ForTurn || e.State.Closed() || e.Has(ticket.NeedsHuman) {
		return false
	}
	unclaimed := *e.Snapshot
	if isClaimed(e.Snapshot) {
		unclaimed.Claim = ticket.Claim{}
	}
	step := ticket.Next(&unclaimed, time.Now())
	hasWork := step.Acts() || (step.Do == ticket.Wait && e.HasUnreadableRecord())
	return hasWork && l.state.agentDown[step.Stage] == "" && l.repo.Paused(step.Stage) == nil
}

func (l *loop) stalls() home.File[map[string]stall] {
	return home.File[map[string]stall](filepath.Join(l.repo.Dir, "watchdog.json"))
}

func (l *loop) watchdog(ctx context.Context, plan []ticket.Entry, acts map[string]int) error {
	stalls := map[string]stall{}
	err := l.stalls().Update(func(stored *map[string]stall) error {
		for _, e := range plan {
			seen := sighting{e.Progress(), acts[e.ID], l.couldRun(e), e.Hold == ticket.ForPerson || e.Hold == ticket.ForPR}
			if s := (*stored)[e.ID].after(seen, time.Now()); !s.isEmpty() {
				stalls[e.ID] = s
			}
		}
		// A tick for named tickets knows nothing of the others.
		maps.DeleteFunc(*stored, func(id string, _ stall) bool { return l.state.board.drives(id) })
		if len(stalls) > 0 {
			maps.Copy(stalls, *stored)
			*stored = stalls
		}
		return nil
	})
	for _, e := range plan {
		l.warn(l.actOnStall(ctx, e, stalls[e.ID]))
	}
	return err
}

// actOnStall parks the ticket if it is due and can be, and otherwise alerts.
func (l *loop) actOnStall(ctx context.Context, e ticket.Entry, s stall) error {
	words, parks := s.verdict()
	if words == "" || e.Has(ticket.NeedsHuman) || e.Rules.TeamTrouble != "" {
		return nil
	}
	t := l.state.tracks[e.ID]
	why, reported := e.Why, e.Hold == ticket.ForRouting
	if t != nil && t.inTrouble {
		why, reported = t.result.Reason, true
	}
	inWork := isClaimed(e.Snapshot) || (t != nil && t.hasChild())
	if parks && !inWork && e.InTeam() && !e.State.Closed() {
		park := ticket.Park(ticket.Stalled, words, "`bureau logs "+e.Key+"` and `bureau doctor` may show why.")
		park.Summary = why
		err := runner.Park(ctx, l.repo, e, park, l.opts.Progress)
		if err == nil { // its counts start afresh, even if a person deletes the park
			return l.stalls().Update(func(stored *map[string]stall) error {
				delete(*stored, e.ID)
				return nil
			})
		}
		l.warn(err)
	}
	if reported {
		return nil
	}
	return l.repo.Alerts.Once(ctx, fmt.Sprint("stalled ", e.ID, " ", s.Progress), alert.Alert{
		Ticket: e.Key, Title: e.Title, Stage: string(e.Stage), Fault: fault.Waiting, Links: []string{e.URL},
		Reason: words + ": " + why, Remedy: "See `bureau status " + e.Key + "`. It parks after 24 hours.",
	})
}
