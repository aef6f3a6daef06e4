package phone

import (
	"context"
	"errors"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
)

// AfterTick calls the heartbeat URL and sends the digest if it is due. Its
// error is a warning. A tick that was locked out or stopped does neither, so
// that the heartbeat also stops while another tick hangs with the lock.
func AfterTick(ctx context.Context, r *repo.Repo, tickErr error) error {
	kind := fault.Of(tickErr)
	if r.Config.DryRun || ctx.Err() != nil || kind == fault.Waiting {
		return nil
	}
	err := sendHeartbeat(ctx, r.Config.HeartbeatURL)
	if kind == fault.LinearDown {
		return err
	}
	return errors.Join(err, sendDigest(ctx, r, time.Now()))
}
