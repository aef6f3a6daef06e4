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

// PlanContext is what a dispatcher knows beyond the tickets.
type PlanContext struct {
	Now          time.Time
	Paused       map[Stage]string // why a stage cannot start
	FlightLimits map[string]int   // the most tickets that a flight may build at once, by its name

	// These are by ticket ID.
	Busy      map[string]string   // what this dispatcher is doing with it
	Deferred  map[string]string   // why it is left until the next tick
	PRChanged map[string]bool     // it was waiting at the gate, and a poll found work for the merge stage
	OutOfLine map[string]bool     // its pull request is slow or failing, so it neither waits in the merge line nor holds it up
	Conflicts map[string][]string // the files in conflict, if its pull request also waits for a person
}

// Plan gives every ticket its next step, in the order in which to take them:
// nearest to Done first, then by priority, then oldest.
func Plan(board []*Snapshot, c PlanContext) []Entry {
	plan := make([]Entry, len(board))
	for i, s := range board {
		plan[i] = Entry{s, c.next(s)}
	}
	slices.SortFunc(plan, byUrgency)
	postponeConflicts(plan, c.Conflicts, c.Now)
	capInFlight(plan)
	serializeSharedFiles(plan)
	capFlights(plan, c.FlightLimits)
	formMergeLine(plan, c.OutOfLine)
	return plan
}

// next is Next, corrected by what the dispatcher knows of this one ticket.
func (c PlanContext) next(s *Snapshot) Step {
	step := Next(s, c.Now)
	if c.PRChanged[s.ID] && s.AwaitsAtGate(step) {
		step = run(Merge)
	}
	if why, busy := c.Busy[s.ID]; busy {
		return s.wait(ForClaim, "%s", why)
	}
	if why, deferred := c.Deferred[s.ID]; deferred && step.Acts() {
		return s.wait(ForLater, "%s", why)
	}
	if why, paused := c.Paused[step.Stage]; paused && step.Do == Run && !s.InQueue() { // no pause stops GitHub's queue
		return s.wait(ForLater, "%s", why)
	}
	return step
}

func byUrgency(a, b Entry) int {
	return cmp.Or(cmp.Compare(slices.Index(Route, b.State), slices.Index(Route, a.State)), byPriority(a, b))
}

func byPriority(a, b Entry) int {
	rank := func(e Entry) int { return (e.Priority + 4) % 5 } // 0, no priority, comes last
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)),
		a.Created.Compare(b.Created),
		cmp.Compare(a.Key, b.Key),
	)
}

// runs reports whether the step is the work of this stage.
func (e Entry) runs(stage Stage) bool { return e.Do == Run && e.Stage == stage }

// progressing reports whether the ticket will advance with no help. Only such
// tickets can make another wait, so that a stuck one starves nobody.
func (e Entry) progressing() bool { return e.Acts() || e.Hold == ForClaim || e.Hold == ForTurn }

// isNew reports whether no stage has begun on the ticket.
func (e Entry) isNew() bool { return e.State == Triage && !e.Latest().Exists() && e.Hold != ForClaim }

// inFlight reports whether the ticket counts towards agents.max_concurrent_issues.
func (e Entry) inFlight() bool {
	open := e.Do != Ignore && e.State.OnRoute() && e.State != Done
	held := e.holdingLabel() != "" || e.Stopped() || e.Hold == ForBlocker || e.PlanRequest().Exists()
	return open && !held && !e.isNew()
}

// capInFlight holds new tickets in Triage while too many are under way.
func capInFlight(plan []Entry) {
	count := 0
	for _, e := range plan {
		if e.inFlight() {
			count++
		}
	}
	for i, e := range plan {
		limit := e.Rules.MaxInFlight
		startsWork := (e.Do == Run || e.Record.To != "") && !e.Stage.Info().OnRequest
		if limit <= 0 || !startsWork || !e.isNew() {
			continue
		}
		if count >= limit {
			plan[i].Step = e.wait(ForTurn, "%d tickets are in flight, and the cap is %d", count, limit)
		} else {
			count++
		}
	}
}

// serializeSharedFiles lets tickets that name the same file build one after
// the other: a conflict costs more than the wait.
func serializeSharedFiles(plan []Entry) {
	holder := map[string]string{} // ticket key, by file
	reserve := func(e Entry) {
		for _, file := range e.Files() {
			holder[file] = cmp.Or(holder[file], e.Key)
		}
	}
	var starting []int
	for i, e := range plan {
		hasUnmergedCode := e.State.Reached(InBuild) && !e.State.Closed()
		switch {
		case e.runs(Build) && !e.buildBegun():
			starting = append(starting, i)
		case hasUnmergedCode && e.progressing():
			reserve(e)
		}
	}
	for _, i := range starting {
		e := plan[i]
		files := e.Files()
		if at := slices.IndexFunc(files, func(file string) bool { return holder[file] != "" }); at >= 0 {
			plan[i].Step = e.wait(ForTurn, "waits for %s, which also changes %s", holder[files[at]], files[at])
		} else {
			reserve(e)
		}
	}
}

// capFlights keeps each flight within its max_concurrent builds.
func capFlights(plan []Entry, limits map[string]int) {
	building := map[string]int{}
	for _, e := range plan {
		if e.State == InBuild && e.Hold == ForClaim {
			building[e.Flight]++
		}
	}
	for i, e := range plan {
		limit := limits[e.Flight]
		if limit <= 0 || !e.runs(Build) {
			continue
		}
		building[e.Flight]++
		if building[e.Flight] > limit {
			plan[i].Step = e.wait(ForTurn, "the flight %s builds %d at a time", e.Flight, limit)
		}
	}
}
