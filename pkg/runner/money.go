package runner

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// budget is what this stage may spend.
type budget struct {
	usd   float64 // infinite if there is no cap
	daily bool    // the day's cap is nearer than the ticket's
}

// leastShare is the smallest budget worth starting with while other runs hold
// the rest of the day's.
const leastShare = 5

// start sets the budget, and shows a ticket as Spec while that stage runs.
func (r *run) start(ctx context.Context) error {
	if err := r.setBudget(ctx); err != nil {
		return err
	}
	r.remember(func(m *memo) { m.Note, m.Since = r.note, r.lastPush() })
	if r.stage != ticket.Spec || r.s.State != ticket.Triage {
		return nil
	}
	place, err := r.Repo.Tickets.Update(ctx, r.s.ID, linear.Change{To: ticket.InSpec})
	if err == nil && place.State != ticket.InSpec {
		return overruling("it was moved to " + place.StateName)
	}
	if err == nil {
		r.s.Place = place
	}
	return err
}

func (r *run) setBudget(ctx context.Context) error {
	r.budget.usd = math.Inf(1)
	if limit := r.Repo.Config.Agents.MaxTicketUSD; limit > 0 {
		r.budget.usd = limit
		if r.stage != ticket.Answer { // a question can be asked of a ticket at its cap
			r.budget.usd -= r.s.Counted().USD()
		}
	}
	if r.Repo.Config.Agents.MaxDayUSD == 0 {
		return nil
	}
	spent, err := r.Repo.SpentToday(ctx)
	if err != nil {
		return err
	}
	left := r.Repo.Config.Agents.MaxDayUSD - spent
	if left <= 0 {
		return r.dayIsSpent(spent)
	}
	// A run that reaches its share is interrupted, and goes on with a new one.
	want := min(r.budget.usd, left, max(left/float64(r.Repo.Config.Agents.MaxParallel), leastShare))
	granted, err := r.Repo.Live.Reserve(r.s.Key, want, left)
	if err == nil && granted < min(want, leastShare) {
		return fault.Waiting.Errorf("other stages hold the rest of the day's budget")
	}
	r.budget = budget{granted, granted < r.budget.usd}
	return err
}

func (r *run) dayIsSpent(spent float64) error {
	limit := r.Repo.Config.Agents.MaxDayUSD
	why := fmt.Sprintf("$%.2f was spent today, and agents.max_day_usd is %g", spent, limit)
	midnight := repo.Midnight(time.Now()).AddDate(0, 0, 1)
	r.warn(r.Repo.SetPause(r.Repo.Spending(), repo.Pause{Until: midnight, Why: why, DayUSD: limit}))
	return &outage{fault.UsageLimit.Errorf("%s", why), "day " + midnight.Format(time.DateOnly), "Raise the cap, or wait: work resumes at midnight."}
}

// meter acts on what a run says about the agent's account.
func (r *run) meter(ctx context.Context, runner string, result agent.Result, err error) error {
	failure, _ := errors.AsType[*agent.Failure](err)
	threshold := float64(r.Repo.Config.Session.UsageThresholdPct)
	switch usage := result.Usage; {
	case failure != nil && failure.Kind == agent.Budget && r.budget.daily:
		return fault.Waiting.Errorf("the run was stopped at its share of the day's budget: $%.2f", r.budget.usd)
	case failure != nil && failure.Kind == agent.Limit:
		until := failure.ResetsAt
		if until.Before(time.Now()) {
			until = time.Now().Add(30 * time.Minute)
		}
		r.warn(r.Repo.SetPause(runner, repo.Pause{Until: until, Why: runner + " is at its usage limit"}))
		return fmt.Errorf("%w; paused until %s", err, until.Local().Format(time.RFC1123))
	case usage != nil && threshold > 0 && usage.Percent >= threshold && usage.ResetsAt.After(time.Now()):
		why := fmt.Sprintf("%s has used %.0f%% of its window, and the rest is the operator's", runner, usage.Percent)
		r.warn(r.Repo.SetPause(runner, repo.Pause{Until: usage.ResetsAt, Why: why, Percent: usage.Percent}))
		r.warn(r.Repo.Alerts.Once(ctx, "limit", alert.Alert{
			Fault: fault.UsageLimit, Reason: why,
			Remedy: "Raise session.usage_threshold_pct, or wait: work resumes at " + usage.ResetsAt.Local().Format(time.RFC1123) + ".",
		}))
	case err == nil:
		r.over("login", "limit")
	}
	return err
}
