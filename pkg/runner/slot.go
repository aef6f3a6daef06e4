package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/clock"
	"bureau/pkg/fault"
)

// Waiting runs queue at one lock, so that a busy tick cannot take back each slot
// that it frees. Its holder looks for a slot often. The others look now and
// then, in case that process is stopped.
const firstLooksEvery, othersLookEvery = 50 * time.Millisecond, 5 * time.Second

// takeSlot waits until fewer than limit stages with an agent run in this home.
// A slot is a file lock, which the kernel drops however its process ends.
func takeSlot(ctx context.Context, homeDir string, limit int, onWait func()) (*flock.Flock, error) {
	dir := filepath.Join(homeDir, "slots")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, slotError(err)
	}
	queue := flock.New(filepath.Join(dir, fmt.Sprintf("queue-for-%d.lock", limit)))
	defer func() { _ = queue.Close() }()
	for {
		turn, cancel := context.WithTimeout(ctx, othersLookEvery)
		_, _ = queue.TryLockContext(turn, firstLooksEvery) // it only sets the order
		cancel()
		for i := range limit {
			slot := flock.New(filepath.Join(dir, fmt.Sprintf("%d.lock", i)))
			if taken, err := slot.TryLock(); err != nil {
				return nil, slotError(err)
			} else if taken {
				return slot, nil
			}
		}
		onWait()
		if !clock.Sleep(ctx, firstLooksEvery) {
			return nil, context.Cause(ctx)
		}
	}
}

func slotError(err error) error {
	return fault.BadConfig.Errorf("%w; set BUREAU_HOME to a place that bureau can write", err)
}
