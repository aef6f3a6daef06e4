package e2e

import (
	"regexp"
	"testing"

	"bureau/pkg/ticket"
)

// forcePush points the remote's main at a commit.
func (w *world) forcePush(commit string) {
	w.Sh(`git -C "$1" update-ref refs/heads/main "$2"`, w.Remote, commit)
}

func TestAPurgedCommitDoesNotComeBack(t *testing.T) {
	t.Parallel()
	const leak = "echo dummy-customer-data >purged.csv"
	// Each story leaks a file, has a ticket's branch take it in, and calls purge.
	for name, story := range map[string]func(w *world, purge func()) (key string){
		"after the review": func(w *world, purge func()) string {
			w.Push("main", leak)
			defer purge()
			return w.reviewed("Innocent")
		},
		"before there is a pull request, and seen by a new machine": func(w *world, purge func()) string {
			w.Configure(`{"agents": {"spec": true}}`)
			w.Push("main", leak)
			key := w.File("Innocent")
			w.advance(key, ticket.Spec)
			w.Push("main", "echo x >lost-too") // so the branch does not hold the tip that was replaced
			purge()
			w.Push("main", "echo more >more.txt")
			w.Sh(`rm -r "$1"`, w.Home)
			return key
		},
		"through an update of the branch": func(w *world, purge func()) string {
			key := w.reviewed("Innocent")
			w.Push("main", leak)
			w.GitHub.HoldCI(true)
			w.tick()
			w.GitHub.HoldCI(false)
			purge()
			return key
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			good := w.Sh(`git -C "$1" rev-parse main`, w.Remote)
			key := story(w, func() { w.forcePush(good) })
			for range 3 {
				w.tick()
			}
			w.isIn(key, "Merge")
			equal(t, "alerts", len(w.alerts()), 1)

			rebase := regexp.MustCompile(`git rebase --onto origin/main \w+`).FindString(w.alerts()[0])
			w.Sh(`git clone -qb "$2" "$1" ../mend; cd ../mend; `+rebase+`; git push -qf`, w.Remote, w.history(key).Branch)
			w.tick()
			w.isIn(key, "Done")
			equal(t, "the purged file", w.Show("main", "purged.csv"), "")
		})
	}
}

func TestAForcePushSparesHonestBranches(t *testing.T) {
	t.Parallel()
	t.Run("that never had the commit", func(t *testing.T) {
		w := newShortWorld(t)
		good := w.Sh(`git -C "$1" rev-parse main`, w.Remote)
		key := w.reviewed("Older")
		w.Push(w.history(key).Branch, "echo mine >by-hand.txt")
		w.Push("main", "echo x >purged.csv")
		w.forcePush(good)
		w.tick()
		w.mergesAreSafe(1)
	})
	t.Run("when only a message was amended", func(t *testing.T) {
		w := newShortWorld(t)
		w.Push("main", "echo x >kept.txt")
		w.reviewed("Newer")
		w.forcePush(w.Sh(`git -C "$1" commit-tree main^{tree} -p main^ -m Reworded`, w.Remote))
		w.tick()
		w.tick()
		w.mergesAreSafe(1)
	})
}

func TestAWhollyRewrittenBaseIsReported(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("Orphaned")
	w.forcePush(w.Sh(`git -C "$1" commit-tree main^{tree} -m Afresh`, w.Remote))
	w.tick()
	equal(t, "cause", w.history(key).Latest().Cause, ticket.Purged)
}
