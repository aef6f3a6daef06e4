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
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// budget is what one stage may spend: the least of what is left of the
// ticket's cap, and its share of the day's.
type budget struct {
	repo   *repo.Repo
	ledger *ledger
	log    *logger

	usd          float64 // infinite if there is no cap
	limitedByDay bool
}

// leastShare is the smallest budget worth starting with while other runs hold
// the rest of the day's.
const leastShare = 5

func (b *budget) left() float64 { return b.usd - b.ledger.spentByRun().usd }

func (b *budget) grant(ctx context.Context, s *ticket.Snapshot, stage ticket.StageInfo) error {
	limits := b.repo.Config.Agents
	switch {
	case limits.MaxTicketUSD == 0:
		b.usd = math.Inf(1)
	case stage.OnRequest: // a question can be asked of a ticket at its cap
		b.usd = limits.MaxTicketUSD
	default:
		b.usd = limits.MaxTicketUSD - s.Counted().USD() - b.ledger.unrecorded()
	}
	if limits.MaxDayUSD == 0 || b.usd <= 0 {
		return nil
	}
	spent, err := b.repo.SpentToday(ctx)
	if err != nil {
		return err
	}
	left := limits.MaxDayUSD - spent
	if left <= 0 {
		return b.pauseUntilMidnight(spent)
	}
	// A run that reaches its share is interrupted, and goes on with a new one.
	want := min(b.usd, left, max(left/float64(limits.MaxParallel), leastShare))
	granted, err := b.repo.Live.Reserve(s.Key, want, left)
	if err == nil && granted < min(want, leastShare) {
		return fault.Waiting.Errorf("other stages hold the rest of the day's budget")
	}
	b.usd, b.limitedByDay = granted, granted < b.usd
	return err
}

func (b *budget) pauseUntilMidnight(spent float64) error {
	limit := b.repo.Config.Agents.MaxDayUSD
	why := fmt.Sprintf("$%.2f was spent today, and agents.max_day_usd is %g", spent, limit)
	midnight := repo.Midnight(time.Now()).AddDate(0, 0, 1)
	b.log.warn(b.repo.SetPause(b.repo.Spending(), repo.Pause{Until: midnight, Why: why, DayUSD: limit}))
	return &fault.Outage{
		Err: fault.UsageLimit.Errorf("%s", why), Key: "day " + midnight.Format(time.DateOnly),
		Remedy: "Raise the cap, or wait: work resumes at midnight.",
	}
}

// errTicketCap is the cause of a run that stopped because the ticket has spent all that it may.
var errTicketCap = errors.New("the ticket is at its spend cap")

// afterRun acts on what an agent's run says about its budget and its account, and gives the run's error.
func (b *budget) afterRun(ctx context.Context, runner string, result agent.Result, err error) error {
	var kind agent.Kind
	failure, failed := errors.AsType[*agent.Failure](err)
	if failed {
		kind = failure.Kind
	}
	usage, threshold := result.Usage, float64(b.repo.Config.Session.UsageThresholdPct)
	pastThreshold := usage != nil && threshold > 0 && usage.Percent >= threshold && usage.ResetsAt.After(time.Now())
	if pastThreshold && kind != agent.Limit {
		why := fmt.Sprintf("%s has used %.0f%% of its window, and the rest is the operator's", runner, usage.Percent)
		b.log.warn(b.repo.SetPause(runner, repo.Pause{Until: usage.ResetsAt, Why: why, Percent: usage.Percent}))
		b.log.warn(b.repo.Alerts.Once(ctx, limitOutage, alert.Alert{
			Fault: fault.UsageLimit, Reason: why,
			Remedy: "Raise session.usage_threshold_pct, or wait: work resumes at " + usage.ResetsAt.Local().Format(time.RFC1123) + ".",
		}))
	}
	switch {
	case kind == agent.Budget && b.limitedByDay:
		return fault.Waiting.Errorf("the run was stopped at its share of the day's budget: $%.2f", b.usd)
	case kind == agent.Budget:
		return fmt.Errorf("%w: %w", errTicketCap, err)
	case kind == agent.Limit:
		until := failure.ResetsAt
		if until.Before(time.Now()) {
			until = time.Now().Add(30 * time.Minute)
		}
		b.log.warn(b.repo.SetPause(runner, repo.Pause{Until: until, Why: runner + " is at its usage limit"}))
		return fmt.Errorf("%w; paused until %s", err, until.Local().Format(time.RFC1123))
	case err == nil && !pastThreshold:
		b.log.warn(clearOutages(b.repo, loginOutage, limitOutage))
	}
	return err
}
