package e2e

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"bureau/pkg/ticket"
)

// race has machines with homes of their own ship some tickets and park one more.
// The first few machines are killed in the middle of a build.
func (w *world) race(machines, tickets, killed int) (keys []string) {
	w.Env = append(w.Env, "BUREAU_RETRY_SECONDS=30")
	w.Configure(`{"agents": {"max_parallel": 1}}`)
	w.Script("", ticket.Build, traced)
	keys = w.fileMany(tickets)
	parks := w.File("Parks")
	w.Script(parks, ticket.Spec, "outcome=needs_human")
	tick := func(machine int) *process {
		checkout := filepath.Join(w.Dir, fmt.Sprint("machine", machine))
		w.Sh(`[ -d "$1" ] || cp -R . "$1"`, checkout)
		cmd := w.Command(binary, "tick")
		cmd.Dir, cmd.Env = checkout, append(cmd.Env, "BUREAU_HOME="+checkout+".home", fmt.Sprint("BUREAU_CLAIM_SECONDS=", map[bool]int{true: 3, false: 300}[machine == 0 && killed > 0]))
		return w.launch(cmd)
	}
	if killed > 0 {
		w.Script(keys[0], ticket.Build, "pause here; exit 1", traced)
	}
	var wg sync.WaitGroup
	for machine := range machines {
		if machine < killed {
			victim := &player{world: w}
			victim.current.Store(tick(machine))
			w.Reached("here")
			wg.Go(func() { victim.kill(true); w.Release("here") })
			continue
		}
		wg.Go(func() {
			for ticks := 0; ticks < 200 && (len(w.GitHub.Merges()) < tickets || !w.history(parks).Latest().Alerted); ticks++ {
				tick(machine).code()
			}
		})
	}
	wg.Wait()
	return keys
}

func TestChaosMachinesRace(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ machines, tickets, killed int }{{2, 4, 0}, {4, trials(6, 40), 1}} {
		t.Run(fmt.Sprint(c.machines, " machines"), func(t *testing.T) {
			w := newWorld(t)
			keys := w.race(c.machines, c.tickets, c.killed)
			w.mergesAreSafe(c.tickets)
			equal(t, "agent runs", len(w.Runs("", "")), 5*c.tickets+1+c.killed)
			equal(t, "alerts", len(w.alerts()), 1+c.killed)
			for _, key := range keys[c.killed:] {
				equal(t, key, w.story(key), happyStory)
			}
			t.Logf("%d tickets shipped: 0 stages worked twice but the %d killed, 0 repeated alerts", c.tickets, c.killed)
		})
	}
}

func TestChaosMachinesRaceToFile(t *testing.T) {
	t.Parallel()
	n := newTally(t)
	for _, sc := range sampledFilingScenarios() {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			p := sc.player(t, binary)
			p.rivals = []string{"second", "third"}
			got, want := p.play(sc), sc.baseline(t, binary).want
			failOn(t, n.compare(got, want, 0))
			equal(t, "agent runs", got.runs, want.runs)
		})
	}
}
