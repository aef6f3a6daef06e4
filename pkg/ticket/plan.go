package ticket

import (
	"cmp"
	"slices"
	"time"
)

// Entry is a ticket with its next step.
type Entry struct {
	*Snapshot
	Step
}

// Scene is what a dispatcher knows beyond the tickets. Maps are by ticket ID.
type Scene struct {
	Now     time.Time
	Paused  map[Stage]string  // why a stage cannot start
	Busy    map[string]string // what this dispatcher is doing with a ticket
	Resting map[string]string // why a ticket sits out the rest of this tick
	Woken   map[string]bool   // it was waiting at the gate, and its pull request has news
	Aside   map[string]bool   // its pull request is in trouble, so it neither waits in the merge line nor holds it up
	Flights map[string]int    // the most tickets that a flight may build at once, by name
}

// Plan gives every ticket its next step, in the order in which to take them:
// nearest to Done first, then by priority, then oldest.
func Plan(board []*Snapshot, scene Scene) []Entry {
	plan := make([]Entry, len(board))
	for i, s := range board {
		step := Next(s, scene.Now)
		if scene.Woken[s.ID] && s.AwaitsAtGate(step) {
			step = run(Merge)
		}
		if why, ok := scene.Busy[s.ID]; ok {
			step = s.wait(ForClaim, "%s", why)
		} else if why, ok := scene.Resting[s.ID]; ok && step.Acts() {
			step = s.wait(ForLater, "%s", why)
		} else if why, ok := scene.Paused[step.Stage]; ok && step.Do == Run {
			step = s.wait(ForLater, "%s", why)
		}
		plan[i] = Entry{s, step}
	}
	urgency := func(e Entry) int { return (e.Priority + 4) % 5 } // 0, no priority, comes last
	slices.SortFunc(plan, func(a, b Entry) int {
		return cmp.Or(
			cmp.Compare(slices.Index(Route, b.State), slices.Index(Route, a.State)),
			cmp.Compare(urgency(a), urgency(b)), a.Created.Compare(b.Created), cmp.Compare(a.Key, b.Key))
	})
	capInFlight(plan)
	shareFiles(plan)
	capFlights(plan, scene.Flights)
	formLine(plan, scene.Aside)
	return plan
}

// moving reports whether the ticket is getting on by itself. Only such tickets
// can make another wait, so that a stuck one starves nobody.
func (e Entry) moving() bool { return e.Acts() || e.Hold == ForClaim || e.Hold == ForTurn }

// capInFlight holds new tickets in Triage while too many are under way.
func capInFlight(plan []Entry) {
	fresh := func(e Entry) bool { return e.State == Triage && e.Latest().Outcome == "" && e.Hold != ForClaim }
	count := 0
	for _, e := range plan {
		held := e.Has(NeedsHuman) || e.Has(Blocked) || e.Has(WIP) || e.Stopped() || e.Hold == ForBlocker
		if e.Do != Ignore && !held && !fresh(e) && slices.Contains(Route[:len(Route)-1], e.State) {
			count++
		}
	}
	for i, e := range plan {
		if limit := e.Rules.MaxInFlight; limit > 0 && fresh(e) && e.Stage != Answer && (e.Do == Run || e.Record.To != "") {
			if count >= limit {
				plan[i].Step = e.wait(ForTurn, "%d tickets are in flight, and the cap is %d", count, limit)
			} else {
				count++
			}
		}
	}
}

// shareFiles lets tickets that name the same file build one after the other:
// a conflict costs more than the wait.
func shareFiles(plan []Entry) {
	holder := map[string]string{}
	take := func(e Entry) {
		for _, file := range e.Files() {
			holder[file] = cmp.Or(holder[file], e.Key)
		}
	}
	var starting []int
	for i, e := range plan {
		built := e.Round.Last(func(r Record) bool { return r.Stage == Build || r.Cause == Conflict })
		switch {
		case e.Do == Run && e.Stage == Build && built.Stage != Build:
			starting = append(starting, i)
		case e.moving() && !e.State.Closed() && slices.Index(Route, e.State) >= slices.Index(Route, InBuild):
			take(e)
		}
	}
	for _, i := range starting {
		e := plan[i]
		mine := e.Files()
		if at := slices.IndexFunc(mine, func(file string) bool { return holder[file] != "" }); at >= 0 {
			plan[i].Step = e.wait(ForTurn, "waits for %s, which also changes %s", holder[mine[at]], mine[at])
		} else {
			take(e)
		}
	}
}

func capFlights(plan []Entry, limits map[string]int) {
	building := map[string]int{}
	for _, e := range plan {
		if e.State == InBuild && e.Hold == ForClaim {
			building[e.Flight]++
		}
	}
	for i, e := range plan {
		if limit := limits[e.Flight]; limit > 0 && e.Do == Run && e.Stage == Build {
			if building[e.Flight]++; building[e.Flight] > limit {
				plan[i].Step = e.wait(ForTurn, "the flight %s builds %d at a time", e.Flight, limit)
			}
		}
	}
}

// formLine lets only the first approved pull request go to the gate. Every
// merge puts the others behind the base, so updating them early wastes CI.
func formLine(plan []Entry, aside map[string]bool) {
	var line []*Entry
	for i, e := range plan {
		if e.AtGate() && e.MayMerge() && !aside[e.ID] && (e.Do == Run && e.Stage == Merge || e.Hold == ForClaim) {
			line = append(line, &plan[i])
		}
	}
	slices.SortStableFunc(line, func(a, b *Entry) int { return a.Approval().At.Compare(b.Approval().At) })
	if i := slices.IndexFunc(line, func(e *Entry) bool { return e.Hold == ForClaim }); i > 0 {
		line[0], line[i] = line[i], line[0]
	}
	for place, e := range line {
		if place > 0 && e.Do == Run {
			e.Step = e.wait(ForTurn, "number %d in the merge line, behind %s", place+1, line[0].Key)
		}
	}
}
