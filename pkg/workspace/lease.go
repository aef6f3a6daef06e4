package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Lease is a claim that this process holds. It renews itself until Release,
// Abandon or HandOver, or until the context given to Claim ends.
type Lease struct {
	ID        string // unique to this holding of the claim
	Adopted   bool   // it was taken over from a dead owner, with that owner's note
	Abandoned bool   // that owner left it on purpose

	clone     *Clone
	name      string
	liveness  *flock.Flock
	ctx       context.Context
	end       context.CancelCauseFunc
	expires   atomic.Int64 // by the wall clock, which runs on while a laptop sleeps
	note      atomic.Value
	extraTerm atomic.Int64 // added to the claim's term during a slow push, which blocks renewals

	mu     sync.Mutex // one push at a time
	commit string     // what the remote's ref holds, "" if nothing
}

var errLost = fault.Waiting.Errorf("%w", ErrClaimLost)

// Claim takes the claim called name, unless a live owner has it. One that was
// handed over in this home is taken as if it were free.
func (c *Clone) Claim(ctx context.Context, name, note string) (*Lease, error) {
	if !text.IsBranchName(name) {
		return nil, fault.BadConfig.Errorf("%q cannot name a claim", name)
	}
	if err := c.writable(); err != nil {
		return nil, err
	}
	l := &Lease{ID: nonce(), clone: c, name: name}
	l.liveness = flock.New(c.leaseLock(l.ID))
	if err := l.liveness.Lock(); err != nil {
		return nil, diskError(err)
	}
	l.ctx, l.end = context.WithCancelCause(ctx)
	if err := l.acquire(ctx, note); err != nil {
		// After any other error the push may have landed. The lock file then stays, to show that claim as dead.
		l.close(errors.Is(err, ErrClaimed) || errors.Is(err, fault.ErrRefused))
		if errors.Is(err, fault.ErrRefused) { // every ticket would be refused, and none can park without its claim
			err = fault.GitHubFailed.Errorf("cannot claim a ticket: %s", err.Error())
		}
		return nil, err
	}
	go l.renew()
	go l.watchExpiry()
	return l, nil
}

// acquire first assumes that the claim is free, or as it was handed over. If that
// is so, it costs one push and no look at the remote.
func (l *Lease) acquire(ctx context.Context, note string) error {
	handovers := slices.DeleteFunc(readHandovers(l.clone.opts.Dir), func(h handover) bool { return h.Name != l.name })
	if len(handovers) > 0 {
		l.commit = handovers[0].Commit
	}
	var previous Claim
	for range 4 {
		claim := l.newClaim(note)
		if l.Adopted {
			claim.Note = previous.Note
		}
		err := l.compareAndSwap(ctx, claim, nil)
		if err == nil {
			l.clone.forgetLease(previous.lease)
			for _, h := range handovers {
				l.clone.forgetLease(h.Lease)
			}
			return nil
		}
		other, taken := errors.AsType[*takenError](err)
		if !taken {
			return err
		}
		previous = other.Claim
		l.commit, l.Adopted, l.Abandoned = previous.commit, previous.Dead, previous.Abandoned
		if held := previous.commit != "" && !previous.Dead && !previous.handedOver; held {
			return fault.Waiting.Errorf("%s is %w by %s until %s", l.name, ErrClaimed, previous.Owner, previous.Expires.Format(time.RFC3339))
		}
	}
	return fault.Waiting.Errorf("%s is being %w by others; try again later", l.name, ErrClaimed)
}

// Context ends with the cause ErrClaimLost once the claim is no longer held.
func (l *Lease) Context() context.Context { return l.ctx }

// Note is what the claim carries for whoever adopts it.
func (l *Lease) Note() string {
	note, _ := l.note.Load().(string)
	return note
}

// SetNote replaces the note, which may hold 64 KB. Whoever can read the
// repository can read it.
func (l *Lease) SetNote(ctx context.Context, note string) error {
	return l.update(ctx, func() *storedClaim { return l.newClaim(note) }, nil)
}

// Release removes the claim. If that fails, this home sees it as dead at once.
func (l *Lease) Release(ctx context.Context) error {
	err := l.update(ctx, func() *storedClaim { return nil }, nil)
	l.close(err == nil || errors.Is(err, ErrClaimLost))
	return err
}

// Abandon leaves the claim and its note for anyone to adopt at once.
func (l *Lease) Abandon(ctx context.Context) error {
	err := l.update(ctx, func() *storedClaim {
		claim := l.newClaim(l.Note())
		claim.Abandoned = true
		return claim
	}, nil)
	l.close(err == nil || errors.Is(err, ErrClaimLost))
	return err
}

// close ends the lease in this process. Unless the remote is known to need no
// more of it, the lock file stays, so that this home sees the claim as dead.
func (l *Lease) close(settled bool) {
	l.end(nil)
	// A second close must not remove the file that the first one kept.
	if settled && l.liveness.Locked() {
		_ = os.Remove(l.liveness.Path())
	}
	_ = l.liveness.Close()
}

func (l *Lease) newClaim(note string) *storedClaim {
	host, _ := os.Hostname()
	return &storedClaim{
		Owner: fmt.Sprintf("%s (pid %d)", host, os.Getpid()), Lease: l.ID,
		Expires: time.Now().Add(l.clone.opts.ClaimFor + time.Duration(l.extraTerm.Load())).UTC(), Note: note,
	}
}

// update changes a held claim. It calls next after any other push has ended,
// so that the expiry and the note are current. A nil claim removes it.
func (l *Lease) update(ctx context.Context, next func() *storedClaim, branch *branchUpdate) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	claim := next()
	if l.commit == "" { // released, abandoned or handed over
		if givingUp := claim == nil || claim.Abandoned; givingUp {
			return nil
		}
		return errLost
	}
	err := l.compareAndSwap(ctx, claim, branch)
	if _, taken := errors.AsType[*takenError](err); taken {
		l.end(errLost)
		return errLost
	}
	return err
}

func (l *Lease) renew() {
	for l.sleep(l.clone.opts.ClaimFor / 4) {
		// After a failure the next turn tries again, until watchExpiry ends the lease.
		_ = l.update(l.ctx, func() *storedClaim { return l.newClaim(l.Note()) }, nil)
	}
}

// watchExpiry ends the lease when it expires. It has its own goroutine, since renew may hang on the network.
func (l *Lease) watchExpiry() {
	for l.sleep(min(time.Second, l.clone.opts.ClaimFor/10)) {
		if time.Now().UnixNano() > l.expires.Load() {
			l.end(errLost)
		}
	}
}

func (l *Lease) sleep(d time.Duration) bool {
	select {
	case <-l.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// takenError says that the remote holds another's claim, or none.
type takenError struct{ Claim }

func (*takenError) Error() string { return "the claim changed hands" }

// compareAndSwap replaces the remote's claim with next, or removes it if next is nil,
// and moves branch in the same atomic push.
func (l *Lease) compareAndSwap(ctx context.Context, next *storedClaim, branch *branchUpdate) (err error) {
	commit := ""
	if next != nil {
		if commit, err = l.clone.writeClaim(ctx, *next); err != nil {
			return err
		}
	}
	err = retry(ctx, func() error {
		failure := l.atomicPush(ctx, commit, branch)
		if _, ok := errors.AsType[*gitError](failure); !ok {
			return failure
		}
		// The push may have landed and its answer been lost: only the remote knows.
		claims, err := l.clone.readClaims(ctx, l.name)
		branchMoved := branch != nil && branch.name != "" && mentions(failure.Error(), "stale info", "but expected", "reference already exists")
		switch now := claims[l.name]; {
		case err != nil:
			return failure
		case now.commit == commit:
			return nil
		case now.commit != l.commit && now.lease != l.ID:
			return &takenError{now}
		case now.commit != l.commit:
			l.commit = now.commit // an earlier push of ours landed, though it seemed to fail
		case branchMoved:
			return errMoved
		}
		return failure
	})
	if err != nil {
		return err
	}
	l.commit = commit
	if next != nil {
		l.note.Store(next.Note)
		l.expires.Store(next.Expires.UnixNano())
		if next.Abandoned {
			l.commit = ""
		}
	}
	return nil
}
