package life

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/standin"
)

// week is a world, and the simulation's own account of what has happened in it.
// Only one goroutine uses it.
type week struct {
	*standin.World
	binary   string
	network  *network
	agents   *agents
	machines [2]*machine
	policy   policy
	began    time.Time

	jobs         []*job
	causes       []*cause
	triggers     triggers
	labelNames   map[string]string // a renamed label's present name, by its usual one
	flaked       map[string]bool   // commits whose CI has failed once for no reason
	racing       map[string]bool   // commits that reached the base while another ticket may have been merging
	homes        int               // how many homes have had a throttle of their own
	serial       int
	alertsBefore int      // how many there were when the latest tick began
	merges       int      // how many have been judged
	lastCode     int      // of the latest tick
	interrupt    *step    // what happens when an agent next pauses
	running      *process // the innermost tick

	result
}

// result is how a plan went. If check is empty, all was well.
type result struct {
	check, detail string
	played        plan // the steps that had an effect, up to the failure
	story, log    string
}

const (
	leakedFile    = "customers.csv" // on the base until someone purges it
	packageScript = "packages/cart/package.json"
	otherTeam     = "OPS"
	maintainer    = "ada"
)

const flight = `---
on:
  linear_delegation:
    labels: [plan-first]
---

# Plan first

## outline

> out: respond
> gate: approve

Outline it.

## change

> needs: outline

Make it.
`

func newWeek(t *testing.T) (w *week, end func()) {
	dir, err := os.MkdirTemp(t.TempDir(), "")
	must(err)
	w = &week{
		World: standin.New(dir, standin.Options{Files: map[string]string{
			"test.sh":      "if [ -e broken ]; then echo 'FAIL: it is broken'; exit 1; fi\n",
			"package.json": `{"private": true, "workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}`,
			packageScript:  `{"name": "cart", "version": "1.0.0", "scripts": {"test": "sh ../../test.sh"}}`,
		}}),
		binary: binary, policy: policy{merges: true, ticketUSD: 25, dayUSD: 100}, began: time.Now(), homes: 1,
		triggers: triggers{
			issues: quota{what: "labelled issues", limit: dailyLimit}, pushes: quota{what: "pushes", limit: dailyLimit}, nightly: quota{what: "the schedule", limit: dailyLimit},
		},
		labelNames: map[string]string{}, flaked: map[string]bool{}, racing: map[string]bool{},
	}
	// The real npm takes longer to start than a whole stage does.
	w.Write("../bin/npm", "#!/bin/sh\nexec sh test.sh\n")
	w.Write(".bureau/flights/plan.md", flight)
	w.Configure(`{"repo": {"test_cmd": "npm test", "setup_cmd": "none"},
		"agents": {"spec": false, "spec_review": false, "qa": false, "ci_wait_seconds": 0, "max_parallel": 1}}`)
	w.Push(w.Base, "echo ada,bob >"+leakedFile)
	w.Linear.AddTeam(otherTeam)
	w.GitHub.SetPermission(maintainer, "write")
	w.GitHub.SetCI(w.ci)
	w.network, w.agents = newNetwork(w.World), newAgents(w.World)
	w.machines = [2]*machine{{dir: w.Checkout, home: w.Home}, {dir: w.Checkout + "2", home: w.Home + "2"}}
	return w, func() {
		w.agents.close()
		w.network.close()
		w.Close()
		_ = os.RemoveAll(dir) // at once, as shrinking makes many
	}
}

// play plays a plan and its calm ending, up to the first broken check.
func play(t *testing.T, steps plan) result {
	w, end := newWeek(t)
	defer end()
	for _, s := range steps {
		if w.take(s); w.check != "" {
			break
		}
	}
	if w.check == "" {
		w.endCalmly()
	}
	for _, j := range w.jobs {
		w.log += j.summary()
	}
	return w.result
}

func (w *week) take(s step) {
	if s.during == "" {
		newestFirst := slices.Clone(w.jobs)
		slices.Reverse(newestFirst)
		if w.happen(s, slices.Concat(newestFirst[min(s.pick, len(newestFirst)):], newestFirst)) {
			w.played = append(w.played, s)
		}
		return
	}
	w.played, w.interrupt = append(w.played, s), &s
	w.tell("bureau ticks")
	w.tick(w.machines[0])
	w.interrupt = nil
}

// happen has a step's event happen to the first of the tickets that suits it, if any does.
func (w *week) happen(s step, candidates []*job) bool {
	var j *job
	line := s.event.name
	if s.event.when != nil {
		i := slices.IndexFunc(candidates, func(j *job) bool { return s.event.when(w, j) })
		if i < 0 {
			return false
		}
		j = candidates[i]
		line = j.key + ": " + line
		for _, member := range j.family() {
			clear(member.repeats) // a person's act is a reason to do things again
		}
	}
	if s.choice != "" {
		line += " (" + s.choice + ")"
	}
	if s.during != "" {
		line = fmt.Sprintf("  during %s, %s", s.during, line)
	}
	w.tell(line)
	if s.event.timing == anyTime {
		w.network.forget()
	}
	s.event.do(w, j, s.choice)
	w.observe()
	return true
}

func (w *week) tell(line string) {
	if w.check == "" {
		w.story += "  " + line + "\n"
	}
	w.log += "--- " + strings.TrimSpace(line) + "\n"
}

// unique is a word that nothing else in the week holds.
func (w *week) unique(kind string) string {
	w.serial++
	return fmt.Sprintf("%s%03d", kind, w.serial)
}
