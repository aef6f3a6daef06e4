package ticket

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// simulation plays a board with random outcomes, kills and people.
type simulation struct {
	*rand.Rand
	rules   *Rules
	tickets []*Ticket
	visits  int
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (sim *simulation) move(t *Ticket, to State) {
	sim.visits++
	t.Place = Place{State: to, Visit: fmt.Sprint(sim.visits), LastVisit: t.Visit}
}

func (sim *simulation) meddle() {
	t := pick(sim.Rand, sim.tickets...)
	switch sim.IntN(4) {
	case 0:
		sim.move(t, pick(sim.Rand, append([]State{Canceled, Elsewhere}, Route...)...))
	case 1:
		t.Labels = append(t.Labels, pick(sim.Rand, NeedsHuman, Blocked, WIP, NeedsUX, NeedsCopy, NeedsResearch))
	default:
		t.Labels = []Label{Lane}
	}
}

func (sim *simulation) outcome(e Entry) Record {
	passed := Record{Outcome: Finished, To: e.After(e.Stage, Report{}), Commit: "abc", Detail: Scope{Files: []string{pick(sim.Rand, "a", "b", "c")}}}
	switch e.Stage {
	case Research:
		passed.To = ""
	case Merge:
		passed = Record{Outcome: Merged, To: Done}
		if !e.MayMerge() || e.Approval().Outcome == "" {
			passed = Record{Outcome: Awaiting, Cause: MergeOff}
		}
	}
	back := map[Stage]State{ReviewSpec: Triage, QA: InBuild, CodeReview: InBuild, Merge: InBuild}[e.Stage]
	r := pick(sim.Rand, passed, passed, passed, Record{Outcome: Crashed, To: Triage}, Record{Outcome: Partial},
		Record{Outcome: Refused}, Record{Outcome: Rework, To: back})
	r.Stage, r.Title = e.Stage, "a title"
	return r
}

// act takes one step, and reports whether there was one to take.
func (sim *simulation) act(t *testing.T) ([]Entry, bool) {
	var board []*Snapshot
	for i, ticket := range sim.tickets {
		if len(ticket.Blockers) > 0 {
			ticket.Blockers[0] = Link{Key: sim.tickets[i-1].Key, State: sim.tickets[i-1].State}
		}
		board = append(board, Read(ticket, sim.rules))
	}
	plan := Plan(board, PlanContext{})
	for _, e := range plan {
		waitsForNothing := e.Do == Wait && e.Hold == ""
		if e.Why == "" || waitsForNothing {
			t.Fatalf("rule 8: %s has no stated reason: %+v", e.Key, e.Step)
		}
		// A merged pull request is the one thing that outranks a hold.
		held := (e.Has(NeedsHuman) || e.Has(Blocked) || e.Has(WIP)) && len(e.Round.Where(Is(Merged))) == 0
		if e.Acts() && (held || e.State.Closed()) {
			t.Fatalf("rule 9: %s is held or closed, and would %s", e.Key, brief(e.Step))
		}
	}
	i := slices.IndexFunc(plan, Entry.Acts)
	if i < 0 {
		return plan, false
	}
	e, r := plan[i], plan[i].Record
	if e.Do == Run {
		r = sim.outcome(e)
	}
	if r = e.Capped(r); r.Outcome == Parked {
		e.Labels = append(e.Labels, NeedsHuman)
	}
	r.Visit = e.Visit
	if r.Exists() {
		e.say(operator, r.Render())
	}
	if killed := r.Outcome != "" && sim.IntN(5) == 0; r.To != "" && r.To != e.State && !killed {
		sim.move(e.Ticket, r.To)
	}
	return plan, true
}

func TestEveryTicketEndsOrWaitsAndAPersonWins(t *testing.T) {
	for seed := range uint64(150) {
		sim := &simulation{Rand: rand.New(rand.NewPCG(seed, 0)), rules: rules()}
		sim.rules.MaxInFlight, sim.rules.MergeState = sim.IntN(3), sim.IntN(4) > 0
		for _, row := range Stages {
			sim.rules.Off[row.Stage] = sim.IntN(5) == 0
		}
		sim.rules.Off[Merge] = sim.rules.Off[Merge] || sim.rules.Off[CodeReview]
		for i := range 4 {
			ticket := newTicket(i, Triage)
			if i > 0 && sim.IntN(3) == 0 {
				ticket.Blockers = []Link{{}}
			}
			sim.tickets = append(sim.tickets, ticket)
		}
		for range 30 {
			if sim.act(t); sim.IntN(3) == 0 {
				sim.meddle()
			}
		}
		plan, acted := sim.act(t)
		for steps := 0; acted; steps++ {
			if plan, acted = sim.act(t); steps > 400 {
				t.Fatalf("seed %d, rule 8: a loop has no cap", seed)
			}
		}
		// With nothing moving, only the in-flight cap can make a ticket wait its turn.
		for _, e := range plan {
			if e.Hold == ForTurn && (sim.rules.MaxInFlight == 0 || e.State != Triage) {
				t.Fatalf("seed %d, rule 8: %s starves: %s", seed, e.Key, e.Why)
			}
		}
	}
}
