package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"sync"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// claim is the ticket's claim, and the note that it carries for whoever finds its owner dead.
type claim struct {
	lease  *workspace.Lease
	ledger *ledger
	note   note

	// unfinished says that the note on the remote asks for something that has
	// not been done, such as posting a record. The claim must then outlive this run.
	unfinished bool
}

func takeClaim(ctx context.Context, git *workspace.Clone, pick Pick, spend *ledger) (*claim, error) {
	own := note{Version: noteVersion, ID: rand.Text(), Stage: pick.Stage, Visit: pick.Visit, Working: pick.Do == ticket.Run}
	// The lease outlives a signal, since the work must still be saved.
	lease, err := git.Claim(context.WithoutCancel(ctx), pick.ID, spend.stamp(own).encode())
	if err != nil {
		return nil, err
	}
	return &claim{lease: lease, ledger: spend, note: own, unfinished: lease.Adopted}, nil
}

// context ends with workspace.ErrClaimLost if the claim is lost.
func (c *claim) context(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	stop := context.AfterFunc(c.lease.Context(), func() { cancel(fault.Waiting.Wrap(workspace.ErrClaimLost)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// adoptedNote is what the dead owner left, or the zero note.
func (c *claim) adoptedNote() (left note) {
	if c.lease.Adopted {
		_ = json.Unmarshal([]byte(c.lease.Note()), &left) // one that cannot be read asks for nothing
	}
	return left
}

// encode is the note as it is now, with the spend so far.
func (c *claim) encode() string {
	return c.ledger.stamp(c.note).encode()
}

// save brings the remote's note up to date.
func (c *claim) save(ctx context.Context) error {
	undo := c.ledger.share()
	current := c.encode()
	if current == c.lease.Note() {
		return nil
	}
	err := c.lease.SetNote(ctx, current)
	if err != nil {
		undo()
	}
	return err
}

// saveSpendEvery is the most, in dollars, that a lost machine can take with it beyond one reply.
const saveSpendEvery = 0.50

// followSpend saves the note as money is spent. The note must not change until stop has returned.
func (c *claim) followSpend(ctx context.Context) (stop func()) {
	stopped := make(chan struct{})
	var saving sync.WaitGroup
	saved := c.ledger.total()
	saving.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-c.ledger.charged:
			}
			if total := c.ledger.total(); total-saved >= saveSpendEvery && c.save(ctx) == nil {
				saved = total
			}
		}
	})
	return func() {
		close(stopped)
		saving.Wait()
	}
}

// end releases the claim, or hands it to the next step, which saves a push. One that still asks for something, or is all that
// the remote knows of this run's spend, is left for anyone to adopt. The error
// says that a claim which asks for nothing is still on the remote.
func (c *claim) end(ctx context.Context, handOver bool) error {
	holdsSpend := c.ledger.runIsUnrecorded()
	if holdsSpend && !c.unfinished {
		// The run did not die, and its work may not be pushed.
		c.note.Working, c.note.Record = false, ""
		_ = c.save(ctx) // the memo has the spend too
	}
	if c.unfinished || holdsSpend {
		_ = c.lease.Abandon(ctx) // if this fails, the claim expires instead
		return nil
	}
	if handOver && c.lease.HandOver() == nil {
		return nil
	}
	if err := c.lease.Release(ctx); !errors.Is(err, workspace.ErrClaimLost) {
		return err
	}
	return nil
}
