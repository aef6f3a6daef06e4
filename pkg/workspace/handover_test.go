package workspace

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"bureau/pkg/fault"
)

func (w *world) handOver(name string) *Lease {
	lease := must(w.Claim(ctx, name, "finished"))
	check(lease.HandOver())
	return lease
}

func (w *world) remoteClaims() string {
	return w.sh(w.remote, "git for-each-ref --format='%(refname:lstrip=3)' refs/bureau | xargs")
}

func TestAHandedOverClaimIsFreeOnlyHere(t *testing.T) {
	w := newWorld(t, "")
	elsewhere, first := w.open(Options{}), must(w.Claim(ctx, "T-1", "finished"))
	calls := w.countGit()
	check(first.HandOver())
	check(first.Release(ctx))
	w.equal(calls(), "")
	w.equal(errors.Is(first.SetNote(ctx, "late"), ErrClaimLost), true)

	w.equal(must(w.Claims(ctx)), map[string]Claim{})
	held := must(elsewhere.Claims(ctx))["T-1"]
	w.equal([]any{held.Dead, held.Note}, []any{false, "finished"})
	w.fails(errOf(elsewhere.Claim(ctx, "T-1", "")), fault.Waiting, "claimed by")

	w.restart()
	calls()
	second := w.claim(w.Clone, "next")
	w.equal(calls(), "hash-object push")
	w.equal([]any{second.Adopted, second.Note(), HasHandedOver(w.opts.Dir)}, []any{false, "next", false})
	w.equal(must(w.Claims(ctx))["T-1"].Note, "next")
	w.sh(w.remote, "git fsck --strict")
}

func TestAClaimWhoseHandoverIsLostIsDead(t *testing.T) {
	for _, lose := range []func(string) error{os.Remove, func(file string) error { return writeFile(file, "{") }} {
		w := newWorld(t, "")
		first := w.handOver("T-1")
		check(first.Release(ctx))
		check(lose(w.handoverFile(first.ID)))
		check(w.ReleaseHandedOver(ctx))
		w.equal(must(w.Claims(ctx))["T-1"].Dead, true)
		second := w.claim(w.Clone, "next")
		w.equal([]any{second.Adopted, second.Note()}, []any{true, "finished"})
	}
}

func TestAHandoverSaysNothingOfALaterOwner(t *testing.T) {
	w := newWorld(t, "")
	brief := must(w.open(Options{Dir: w.opts.Dir, ClaimFor: 2 * time.Second}).Claim(ctx, "T-1", "finished"))
	check(brief.HandOver())
	time.Sleep(time.Until(time.Unix(0, brief.expires.Load())))
	w.equal(must(w.Claims(ctx)), map[string]Claim{})

	other := w.claim(w.open(Options{}), "")
	w.equal(other.Adopted, true)
	w.fails(errOf(w.Claim(ctx, "T-1", "")), fault.Waiting, "claimed by")
	check(other.SetNote(ctx, "unfinished"))
	check(other.Abandon(ctx))
	check(other.HandOver())
	w.equal(HasHandedOver(other.clone.opts.Dir), false)
	next := w.claim(w.Clone, "")
	w.equal([]any{next.Adopted, next.Note(), HasHandedOver(w.opts.Dir)}, []any{true, "unfinished", false})
}

func TestAHandoverSurvivesARenewalWhoseAnswerWasLost(t *testing.T) {
	w := newWorld(t, "")
	for _, name := range []string{"T-1", "T-2"} {
		lease := must(w.Claim(ctx, name, ""))
		known := lease.commit
		check(lease.SetNote(ctx, "renewed"))
		lease.commit = known
		check(lease.HandOver())
	}
	w.equal(w.claim(w.Clone, "").Adopted, false)
	check(w.ReleaseHandedOver(ctx))
	w.equal(w.remoteClaims(), "T-1")
}

func TestOneProcessTakesOverAClaim(t *testing.T) {
	w := newWorld(t, "")
	w.handOver("T-1")
	results := make(chan error)
	for range 3 {
		c := w.open(Options{Dir: w.opts.Dir})
		go func() {
			lease, err := c.Claim(ctx, "T-1", "")
			if err == nil {
				t.Cleanup(func() { lease.close(false) })
			}
			results <- err
		}()
	}
	outcomes := map[fault.Kind]int{}
	for range 3 {
		outcomes[fault.Of(<-results)]++
	}
	w.equal(outcomes, map[fault.Kind]int{fault.None: 1, fault.Waiting: 2})
}

func TestReleaseHandedOver(t *testing.T) {
	w := newWorld(t, "")
	w.claim(w.Clone, "")
	w.handOver("T-2")
	w.handOver("T-3")
	readOnly, calls := w.open(Options{Dir: w.opts.Dir, ReadOnly: true}), w.countGit()
	check(readOnly.ReleaseHandedOver(ctx))
	w.equal(calls(), "")

	w.sh(w.remote, "mv HEAD away")
	w.fails(w.ReleaseHandedOver(ctx), fault.GitHubFailed, "not answering")
	w.sh(w.remote, "mv away HEAD")
	calls()
	for _, want := range []string{"push", ""} {
		check(w.ReleaseHandedOver(ctx))
		w.equal(calls(), want)
	}
	w.equal(w.remoteClaims(), "T-1")

	// One is gone, another has a new owner, and the third is as it was left.
	for _, name := range []string{"T-2", "T-3", "T-4"} {
		w.handOver(name)
	}
	w.sh(w.remote, "git update-ref -d refs/bureau/claims/T-2; git update-ref refs/bureau/claims/T-3 trunk")
	check(w.ReleaseHandedOver(ctx))
	w.equal(slices.Sorted(maps.Keys(must(w.Claims(ctx)))), []string{"T-1", "T-3"})
	w.equal(w.sh(w.opts.Dir, "ls locks | cut -d- -f1"), "lease")
}
