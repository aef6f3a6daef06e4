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
// ticket's cap, and its share of the day's and of its family's.
type budget struct {
	repo   *repo.Repo
	dayCap repo.DayCap
	claim  *claim
	ledger *ledger
	log    *logger

	usd     float64 // infinite if there is no cap
	isShare bool    // other runs keep it below what is left of the ticket's cap, or the day's cap does

	sharesCap bool    // with its parent or its sub-issues
	familyUSD float64 // what they had all spent when the run began
}

func (b *budget) left() float64 { return b.usd - b.ledger.spentByRun().usd }

func (b *budget) grant(ctx context.Context, s *ticket.Snapshot, stage ticket.StageInfo) error {
	limits := b.repo.Config.Agents
	switch {
	case limits.MaxTicketUSD == 0:
		b.usd = math.Inf(1)
	case stage.OnRequest: // a question can be asked of a ticket at its cap
		b.usd = limits.MaxTicketUSD
	case len(s.FamilyIDs()) > 0:
		b.usd, b.sharesCap = limits.MaxTicketUSD, true
	default:
		b.usd = limits.MaxTicketUSD - s.Counted().USD() - b.ledger.unrecorded()
	}
	sharesNothing := b.dayCap.USD == 0 && !b.sharesCap
	if sharesNothing || b.usd <= 0 {
		return nil
	}
	share, err := b.takeShare(ctx, s, b.usd)
	if err != nil {
		return err
	}
	b.usd, b.isShare = share, share < b.usd-b.familyUSD
	b.log.live.ShowBudget(share)
	return nil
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
	case kind == agent.Budget && b.isShare && b.sharesCap:
		return fault.Waiting.Errorf("the run was stopped at its share of the budget: $%.2f", b.usd)
	case kind == agent.Budget && b.isShare:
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
