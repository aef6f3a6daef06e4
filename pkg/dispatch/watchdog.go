package dispatch

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

// The watchdog catches a ticket that could run and yet leaves no record, whatever
// the cause. It alerts after the first of these times, and parks after the second.
const reportAfter, parkAfter = 6 * time.Hour, 24 * time.Hour

// longestGap is the most that one gap between ticks counts for. A longer one
// means that the machine slept, or that an outage ended ticks early.
const longestGap = time.Hour

// stall is how long a ticket could have run since its last record.
type stall struct {
	Records int           `json:"records"`
	Total   time.Duration `json:"total"`
	Seen    time.Time     `json:"seen,omitzero"` // when it last could have; zero while it waits for a reason
}

// outageKinds are the results that explain why a stage did nothing, so that its time does not count.
var outageKinds = []fault.Kind{fault.LinearDown, fault.BuildFailed, fault.AgentUnauth, fault.GitHubFailed, fault.UsageLimit, fault.BadConfig}

// couldRun reports whether nothing known kept the ticket from its next step in this tick.
func (l *loop) couldRun(e ticket.Entry) bool {
	t := l.state.tracks[e.ID]
	excused := t != nil && slices.Contains(outageKinds, t.result.Kind)
	if excused || e.Hold == ticket.ForTurn {
		return false
	}
	unclaimed := *e.Snapshot
	unclaimed.Claim = ticket.Claim{}
	step := ticket.Next(&unclaimed, time.Now())
	hasWork := step.Acts() && step.Do != ticket.Notify && !e.State.Closed()
	return hasWork && l.state.agentDown[step.Stage] == "" && l.repo.Paused(step.Stage) == nil
}

// addStallTime adds the time since the last tick to the tickets that could have run then and now.
func addStallTime(stalls map[string]stall, plan []ticket.Entry, couldRun func(ticket.Entry) bool, now time.Time) map[string]stall {
	var next map[string]stall
	for _, e := range plan {
		s := stalls[e.ID]
		if s.Records != len(e.Records) {
			s = stall{Records: len(e.Records)}
		}
		if !couldRun(e) {
			s.Seen = time.Time{}
		} else {
			if !s.Seen.IsZero() {
				s.Total += min(now.Sub(s.Seen), longestGap)
			}
			s.Seen = now
		}
		if s.Total > 0 || !s.Seen.IsZero() {
			if next == nil {
				next = map[string]stall{}
			}
			next[e.ID] = s
		}
	}
	return next
}

func (l *loop) watchdog(ctx context.Context, plan []ticket.Entry) error {
	plan = l.state.board.driven(plan)
	var stalls map[string]stall
	err := home.File[map[string]stall](filepath.Join(l.repo.Dir, "watchdog.json")).Update(func(stored *map[string]stall) error {
		stalls = addStallTime(*stored, plan, l.couldRun, time.Now())
		// A tick for named tickets knows nothing of the others.
		maps.DeleteFunc(*stored, func(id string, _ stall) bool { return l.state.board.drives(id) })
		if len(*stored) == 0 {
			*stored = stalls
		} else {
			maps.Copy(*stored, stalls)
		}
		return nil
	})
	for _, e := range plan {
		s := stalls[e.ID]
		if s.Seen.IsZero() || s.Total < reportAfter {
			continue
		}
		if pick := runner.PickOf(e); s.Total >= parkAfter {
			pick.Do, pick.Stalled = ticket.Write, s.Total
			if runChild(ctx, l.repo, pick, l.opts.Progress).Kind == fault.NeedsHuman {
				continue
			}
		}
		l.warn(l.repo.Alerts.Once(ctx, fmt.Sprint("stalled ", e.ID, " ", s.Records), alert.Alert{
			Ticket: e.Key, Title: e.Title, Stage: string(e.Stage), Fault: fault.Waiting, Links: []string{e.URL},
			Reason: fmt.Sprintf("It could have run for %.0f hours, and has not advanced: %s", s.Total.Hours(), e.Why),
			Remedy: "See `bureau status " + e.Key + "`. It parks after 24 hours.",
		}))
	}
	return err
}
