package runner

import (
	"context"
	"math/rand/v2"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
)

// Runs share the day's cap with no lock. Each publishes an allowance in its
// claim, then reads the others' claims, and takes no more than it published and
// they leave. Of any two runs, the later reader sees the other's allowance.

const (
	// leastShare is the smallest budget worth starting with while other runs hold the rest of the day's.
	leastShare = 5
	// maxShareTries bounds a run's attempts while others keep asking at the same moment.
	maxShareTries = 6
)

var errNoShare = fault.Waiting.Errorf("other stages hold the rest of the day's budget")

// fairShare is one run's part of what is left. A run that reaches it is interrupted, and goes on with a new one.
func fairShare(left float64, limits config.Agents) float64 {
	return min(left, max(left/float64(limits.MaxParallel), leastShare), maxCredibleUSD)
}

// firstAllowance goes in the claim's first push, before anything is known of the day's spend.
func firstAllowance(limit repo.DayCap, limits config.Agents) float64 {
	share := fairShare(limit.USD, limits)
	if limits.MaxTicketUSD > 0 {
		return min(share, limits.MaxTicketUSD)
	}
	return share
}

// takeShare gives the run's part of the day's budget, which is at most want.
func (b *budget) takeShare(ctx context.Context, ticketID string, want float64) (float64, error) {
	published := b.ledger.allowanceLeft()
	if b.ledger.unrecorded() > 0 { // an earlier run's, which the claim does not show yet
		if err := b.publish(ctx, published); err != nil {
			return 0, err
		}
	}
	for tries := 1; ; {
		day, err := b.readOthers(ctx, ticketID)
		if err != nil {
			return 0, err
		}
		// What claims hold may yet be given back, so it starts no pause.
		spent := day.Recorded + b.ledger.unrecorded()
		left := b.dayCap.USD - spent
		if left < roundingUSD {
			outage, err := b.repo.PauseAtDayCap(b.dayCap, spent)
			b.log.warn(err)
			return 0, outage
		}
		free, wanted := left-day.held(), min(want, fairShare(left, b.repo.Config.Agents))
		share, hasRoom := min(wanted, free), free >= min(wanted, leastShare)

		switch {
		case hasRoom && published > 0:
			share = min(share, published)
			b.ledger.allow(share)
			if published > free { // else the next save of the spend is soon enough
				b.log.warn(b.claim.save(ctx))
			}
			return share, nil
		case hasRoom:
			published, tries = share, tries+1
			err = b.publish(ctx, published)
		case published > 0 && tries < maxShareTries:
			// Runs that start together all see too little. The last to withdraw finds room.
			published = 0
			err = b.publish(ctx, 0)
			clock.Sleep(ctx, rand.N(time.Duration(tries)*time.Second))
		default:
			return 0, errNoShare
		}
		if err != nil {
			return 0, err
		}
	}
}

func (b *budget) publish(ctx context.Context, allowance float64) error {
	b.ledger.allow(allowance)
	return b.claim.save(ctx)
}
