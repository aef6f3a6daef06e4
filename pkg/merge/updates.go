package merge

import (
	"context"
	"time"

	"bureau/pkg/gate"
)

// BusyBaseAlert is the key of the one alert for all the pull requests that a busy base holds up.
const BusyBaseAlert = "busy-base"

// pushDelay is how much older than its push a commit on the base is taken to be.
const pushDelay = 15 * time.Minute

// sighting is when a pull request was first judged against a tip of the base. Losing it only delays a retry.
type sighting struct {
	Tip string    `json:"tip"`
	At  time.Time `json:"at"`
}

// readUpdates counts the updates in the branch's own history, where no machine can lose them.
func (r *Reader) readUpdates(ctx context.Context, t Target, f *gate.Facts) (err error) {
	for id, start := t.Tips.Head, t.Ticket.UpdatesCountFrom(); id != start; f.Updates++ {
		commit, err := r.Git.Commit(ctx, id)
		if err != nil {
			return err
		}
		if len(commit.Parents) < 2 {
			break
		}
		id = commit.Parents[0]
	}
	if f.OutOfUpdates() {
		f.BaseStill, err = r.baseStill(ctx, t)
	}
	return err
}

// baseStill is how long the base is known not to have moved.
func (r *Reader) baseStill(ctx context.Context, t Target) (still time.Duration, err error) {
	tip, err := r.Git.Commit(ctx, t.Tips.BaseTip)
	if err != nil {
		return 0, err
	}
	err = r.sightings.Update(func(byPR *map[int]sighting) error {
		if seen := (*byPR)[t.PR.Number]; seen.Tip == t.Tips.BaseTip {
			still = time.Since(seen.At)
			return nil
		}
		kept := map[int]sighting{t.PR.Number: {t.Tips.BaseTip, time.Now()}}
		for number, seen := range *byPR {
			if seen.Tip == t.Tips.BaseTip {
				kept[number] = seen
			}
		}
		*byPR = kept
		return nil
	})
	return max(still, time.Since(tip.When)-pushDelay), err
}
