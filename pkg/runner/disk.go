package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/suite"
	"bureau/pkg/text"
	"bureau/pkg/workspace"
)

// errFilledDisk is a ticket's own fault, where any other full disk is an outage.
var errFilledDisk = errors.New("this ticket's files filled the disk")

// diskWatch tells whether it is this run that has filled the disk.
type diskWatch struct {
	repo  *repo.Repo
	suite *suite.Suite
	files *workspace.Worktree

	since       time.Time
	freeAtStart uint64 // bytes
}

func (d *diskWatch) measure() { d.freeAtStart, _ = sandbox.FreeDisk(d.repo.Config.WorkHome()) }

// check gives errFilledDisk if the disk is low, and this run has written most
// of what was free when it began, beyond what every ticket needs.
func (d *diskWatch) check() error {
	if d.repo.CheckDisk() != nil && d.files.WrittenSince(d.since) > d.suite.Footprint()+d.freeAtStart/2 {
		return errFilledDisk
	}
	return nil
}

// guard stops a stage that fills the disk, before the others have none left.
func (d *diskWatch) guard(ctx context.Context, interrupt context.CancelCauseFunc) {
	for clock.Sleep(ctx, 2*time.Second) {
		if err := d.check(); err != nil {
			interrupt(err)
		}
	}
}

// caused reports whether a failure comes from this run having filled the disk.
func (d *diskWatch) caused(failure error) bool {
	return errors.Is(failure, errFilledDisk) || (errors.Is(failure, workspace.ErrDiskFull) && d.check() != nil)
}

// free gives the space back. Its error says what that cost the ticket.
func (d *diskWatch) free(ctx context.Context) error {
	deleted, err := d.files.DropBulk(ctx, d.since, d.freeAtStart/8)
	lost := text.Line(strings.Join(append([]string{"its cache"}, deleted...), ", "), 500)
	if err != nil {
		lost += " (but not all: " + err.Error() + ")"
	}
	return fmt.Errorf("%w, so bureau deleted %s; write less, or give the machine more space", errFilledDisk, lost)
}
