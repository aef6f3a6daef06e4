package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/text"
	"bureau/pkg/workspace"
)

// errFilledDisk is a ticket's own fault, where any other full disk is an outage.
var errFilledDisk = errors.New("this ticket's files filled the disk")

// checkDisk gives errFilledDisk if the disk is low, and this stage has written
// most of what was free when it began, beyond what every ticket needs.
func (r *run) checkDisk() error {
	if r.Repo.CheckDisk() != nil && r.tree.WrittenSince(r.began) > r.suite.Footprint()+r.freeAtStart/2 {
		return errFilledDisk
	}
	return nil
}

// guardDisk stops a stage that fills the disk, before the others have none left.
func (r *run) guardDisk(ctx context.Context, interrupt context.CancelCauseFunc) {
	for clock.Sleep(ctx, 2*time.Second) {
		if err := r.checkDisk(); err != nil {
			interrupt(err)
		}
	}
}

// freeDisk is called with the cause of a failure. If the ticket filled the
// disk, it gives the space back, and that becomes the cause.
func (r *run) freeDisk(ctx context.Context, cause error) error {
	mayBeOurs := errors.Is(cause, workspace.ErrDiskFull) && r.checkDisk() != nil
	if !r.prepared || !mayBeOurs && !errors.Is(cause, errFilledDisk) {
		return cause
	}
	deleted, err := r.tree.DropBulk(ctx, r.began, r.freeAtStart/8)
	r.warn(err)
	lost := strings.Join(append([]string{"its cache"}, deleted...), ", ")
	return fmt.Errorf("%w, so bureau deleted %s; write less, or give the machine more space", errFilledDisk, text.Line(lost, 500))
}
