package workspace

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bureau/pkg/fault"
)

func TestOneClaimantWins(t *testing.T) {
	w := newWorld(t, "")
	var racers sync.WaitGroup
	var won, waiting atomic.Int32
	for range 4 {
		c := w.open(Options{})
		racers.Go(func() {
			if lease, err := c.Claim(ctx, "T-1", ""); err == nil {
				won.Add(1)
				t.Cleanup(func() { lease.close(false) })
			} else if errors.Is(err, ErrClaimed) && fault.Is(err, fault.Waiting) {
				waiting.Add(1)
			}
		})
	}
	racers.Wait()
	w.equal([]int32{won.Load(), waiting.Load()}, []int32{1, 3})
}

func TestDeadClaimIsAdoptedWithItsNote(t *testing.T) {
	w := newWorld(t, "")
	push, first := w.works("echo two >a"), w.claim(w.Clone, "first")
	note := strings.Repeat("é\n", 20000)
	check(first.SetNote(ctx, note))
	w.fails(first.SetNote(ctx, note+note), fault.Crash, "may hold")
	w.fails(errOf(w.Claim(ctx, "T-1", "")), fault.Waiting, "until")

	check(first.liveness.Close())
	elsewhere := w.open(Options{})
	w.fails(errOf(elsewhere.Claim(ctx, "T-1", "")), fault.Waiting, "claimed by")
	second := w.claim(w.Clone, "second")
	w.equal([]any{second.Adopted, second.Abandoned, second.Note()}, []any{true, false, note})

	w.equal(errors.Is(errOf(first.Push(ctx, push)), ErrClaimLost), true)
	w.equal(errors.Is(context.Cause(first.Context()), ErrClaimLost), true)
	w.equal(must(w.Fetch(ctx, branch)).Head, "")

	check(second.Abandon(ctx))
	check(second.Release(ctx))
	third := w.claim(elsewhere, "third")
	w.equal([]any{third.Adopted, third.Abandoned, third.Note()}, []any{true, true, note})
	check(third.Release(ctx))
	w.equal(w.claim(w.Clone, "").Adopted, false)
}

func TestStoredClaims(t *testing.T) {
	w := newWorld(t, "")
	c := w.open(Options{ReadOnly: true})
	w.equal(must(c.Claims(ctx)), map[string]Claim{})
	w.equal(exists(c.gitDir), false)

	soon := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	w.sh(w.person, `claim() { git push -q origin $(git commit-tree -m "$2" HEAD^{tree}):refs/bureau/claims/$1; }
claim live '{"version":1,"owner":"host","lease":"L","nonce":"N","expires":"`+soon+`","note":"n"}'
claim expired '{"version":1,"expires":"2001-01-01T00:00:00Z"}'
claim endless '{"version":1,"expires":"2999-01-01T00:00:00Z"}'
claim new-junk junk
GIT_COMMITTER_DATE=2001-01-01T00:00:00Z claim T-1 junk`)
	claims, dead := must(c.Claims(ctx)), map[string]bool{}
	for name, claim := range claims {
		dead[name] = claim.Dead
	}
	w.equal(dead, map[string]bool{"live": false, "expired": true, "endless": true, "new-junk": false, "T-1": true})
	w.equal(claims["live"].Owner+claims["live"].Note, "hostn")
	w.fails(errOf(c.Claim(ctx, "T-1", "")), fault.Crash, "read-only")
	check(c.Close())
	w.equal(exists(c.gitDir) || exists(c.opts.Dir), false)
	w.equal(w.claim(w.Clone, "").Adopted, true)
}

func TestLeaseRenewsAndEndsWhenItCannot(t *testing.T) {
	w := newWorld(t, "")
	lease := w.claim(w.open(Options{ClaimFor: 2 * time.Second}), "")
	for first := lease.expires.Load(); lease.expires.Load() == first && lease.Context().Err() == nil; {
		time.Sleep(10 * time.Millisecond)
	}
	check(lease.Context().Err())
	lease.mu.Lock() // a renewal that hangs
	defer lease.mu.Unlock()
	lease.expires.Store(0)
	<-lease.Context().Done()
	w.equal(errors.Is(context.Cause(lease.Context()), ErrClaimLost), true)
}

func TestPushTakesInAPersonsCommit(t *testing.T) {
	for _, existed := range []bool{false, true} {
		w := newWorld(t, "")
		if existed {
			w.pushes(branch, "")
		}
		lease, push := w.claim(w.Clone, ""), w.works("echo agent >a")
		push.Note = func(commit string) string { return commit }
		theirs := w.pushes(branch, "echo person >b")
		final := must(lease.Push(ctx, push))
		w.equal(must(w.Commit(ctx, final)).Parents, []string{push.Commit, theirs})
		w.equal(must(w.Claims(ctx))["T-1"].Note, final)
		w.equal(must(lease.Push(ctx, push)), push.Commit)
		w.equal(w.files(must(w.Fetch(ctx, branch)).Head), "a=agent b=person")

		push.Branch = "trunk"
		w.fails(errOf(lease.Push(ctx, push)), fault.NoBranch, "base branch")
	}
}

func TestPushNeverUndoesAPerson(t *testing.T) {
	for obstacle, script := range map[string]string{
		"conflict in a": "echo person >a; git commit -qam Person; git push -q origin HEAD:" + branch,
		"was rewritten": "git push -qf origin HEAD~:" + branch,
		"was deleted":   "git push -q origin :" + branch,
	} {
		w := newWorld(t, "")
		w.pushes(branch, "")
		lease, push := w.claim(w.Clone, ""), w.works("echo agent >a")
		w.sh(w.person, script)
		before, side := must(w.Fetch(ctx, branch)), branch+"-saved-"+push.Commit[:7]
		for range 2 {
			err := errOf(lease.Push(ctx, push))
			w.fails(err, fault.RebaseRejected, obstacle+" while bureau worked; the work is on "+side)
			w.equal(errors.Is(err, fault.ErrRefused), true)
		}
		w.equal(must(w.Fetch(ctx, branch)), before)
		w.equal(w.sh(w.remote, "git rev-parse "+side), push.Commit)
	}
}

func TestASlowPushKeepsItsClaim(t *testing.T) {
	w := newWorld(t, "")
	push := w.works("echo two >a")
	// The first push of the branch hangs. The hook notes the claim that the second ran under.
	w.sh(w.remote, `cat >hooks/pre-receive <<'END'
#!/bin/sh
grep -q refs/heads/ || exit 0
git log refs/bureau/claims/T-1 --format=%B >held
[ -e tried ] || { touch tried; sleep 20; exit 1; }
END
chmod +x hooks/pre-receive`)
	began, lease := time.Now(), w.claim(w.open(Options{Dir: w.opts.Dir, ClaimFor: 3 * time.Second}), "")
	w.equal(must(lease.Push(ctx, push)), push.Commit)
	w.equal(w.parseClaim("", Info{Message: w.sh(w.remote, "cat held")}).Expires.Sub(began) > 20*time.Second, true)
}
