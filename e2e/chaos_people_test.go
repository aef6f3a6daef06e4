package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/ticket"
)

// People push, comment and move the base at random moments, but for the one
// instant that no merge call can close: see TestTheBaseIsWatchedAfterAMerge.
func TestChaosNothingUnreviewedRedOrStaleMerges(t *testing.T) {
	t.Parallel()
	for seed := range trials(4, 40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t)
			w.Configure(short)
			w.Configure(`{"agents": {"max_parallel": 1, "max_fix_cycles": 20}}`)
			w.redIf("bad")
			w.Script("", ticket.Build, `usual; if grep -q 'assertion failed' "$prompt"; then rm -f bad; fi`)
			w.fileMany(2)
			var mu sync.Mutex
			random, left := rand.New(rand.NewPCG(uint64(seed), 4)), 6
			w.Intercept(func(req standin.Request, serve func()) bool {
				mu.Lock()
				merging := strings.HasSuffix(req.Name, "/merge")
				if prs := w.GitHub.PRs(); len(prs) > 0 && left > 0 && (random.IntN(12) == 0 || merging && random.IntN(2) == 0) {
					left--
					switch pr, act := prs[random.IntN(len(prs))], random.IntN(4); {
					case act == 0 && !merging:
						w.tryPush("main", fmt.Sprint("echo >base", left))
					case act == 1:
						w.GitHub.Say(pr.Number, githubsim.Viewer, "Please look again")
					default:
						w.tryPush(pr.Branch, "echo x >"+[]string{"bad", fmt.Sprint("edit", left)}[act%2])
					}
				}
				mu.Unlock()
				serve()
				return true
			})
			for ticks := 0; ticks < 10 && !allDone(w); ticks++ {
				w.start("tick").code()
			}
			w.mergesAreSafe(2)
		})
	}
}

// tryPush is Push by a person who gives up if bureau pushes first.
func (w *world) tryPush(branch, script string) {
	defer func() { _ = recover() }()
	w.Push(branch, script)
}
