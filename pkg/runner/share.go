package runner

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Runs share the day's cap, and a family's, with no lock. Each publishes an allowance in its
// claim, then reads the others' claims, and takes no more than it published and
// they leave. Of any two runs, the later reader sees the other's allowance.

const (
	// leastShare is the smallest budget worth starting with while other runs hold the rest of the day's.
	leastShare = 5
	// maxShareTries bounds a run's attempts while others keep asking at the same moment.
	maxShareTries = 6
)

// pool is a cap that runs share.
type pool struct {
	name string
	left float64 // after what is spent
	held float64 // of that, by other runs
}

// readPools reads each that the run draws on. It fails if one is used up.
func (b *budget) readPools(ctx context.Context, s *ticket.Snapshot) (pools []pool, err error) {
	if b.dayCap.USD > 0 {
		day, err := b.readOthers(ctx, s.ID)
		if err != nil {
			return nil, err
		}
		// What claims hold may yet be given back, so it starts no pause.
		spent := day.Recorded + b.ledger.unrecorded()
		if b.dayCap.USD-spent < roundingUSD {
			outage, err := b.repo.PauseAtDayCap(b.dayCap, spent)
			b.log.warn(err)
			return nil, outage
		}
		pools = append(pools, pool{"the day's budget", b.dayCap.USD - spent, day.held()})
	}
	if !b.sharesCap {
		return pools, nil
	}
	family, err := b.readFamily(ctx, s)
	return append(pools, family), err
}

func (p pool) free() float64 { return p.left - p.held }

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

// takeShare gives the run's part of what it shares with others, which is at most want.
func (b *budget) takeShare(ctx context.Context, s *ticket.Snapshot, want float64) (float64, error) {
	published := b.ledger.allowanceLeft()
	isUnannounced := b.sharesCap && published == 0 // the claim was taken before the ticket was read
	if isUnannounced {
		published = fairShare(want, b.repo.Config.Agents)
	}
	if isUnannounced || b.ledger.unrecorded() > 0 { // an earlier run's, which the claim does not show yet
		if err := b.publish(ctx, published); err != nil {
			return 0, err
		}
	}
	for tries := 1; ; {
		pools, err := b.readPools(ctx, s)
		if err != nil {
			return 0, err
		}
		tightest := slices.MinFunc(pools, func(a, b pool) int { return cmp.Compare(a.free(), b.free()) })
		free, wanted := tightest.free(), want
		for _, p := range pools {
			wanted = min(wanted, fairShare(p.left, b.repo.Config.Agents))
		}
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
			return 0, fault.Waiting.Errorf("other stages hold the rest of %s", tightest.name)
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
