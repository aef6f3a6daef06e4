package serve

import (
	"context"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/repo"
	"bureau/pkg/trigger"
)

// pollTriggers polls at once, and then at each full minute, which is when schedules fall due.
// It runs beside the ticks, since one of those can last for hours.
func (w *worker) pollTriggers(ctx context.Context) {
	for w.repo.Load() == nil {
		if !clock.Sleep(ctx, checkEvery) {
			return
		}
	}
	poller := &trigger.Poller{Progress: w.server.opts.Progress}
	topic := w.checkout.Name + " triggers"
	defer w.server.report(topic, nil)
	for {
		next := time.Now().Truncate(time.Minute).Add(time.Minute)
		if trigger.IsNeeded(w.repo.Load()) {
			if err := w.pollTriggersOnce(ctx, poller); ctx.Err() == nil {
				w.server.report(topic, err)
			}
		}
		if !clock.Sleep(ctx, time.Until(next)) {
			return
		}
	}
}

func (w *worker) pollTriggersOnce(ctx context.Context, poller *trigger.Poller) error {
	r, err := repo.Open(ctx, w.checkout.Root)
	if err != nil {
		return err
	}
	defer r.Close()
	filed, err := poller.Poll(ctx, r)
	if filed {
		w.wake("")
	}
	return err
}
