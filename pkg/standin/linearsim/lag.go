package linearsim

import (
	"reflect"
	"slices"
)

// Lag says which parts of a ticket stay as they were before a move, and for how many queries.
type Lag struct {
	State, History bool
	Answer         bool // the answer to the move itself lags too
	Queries        int
}

// lagging is what queries still show of a ticket that has moved.
type lagging struct {
	state   *state
	history []*span
	until   int // the number of the last query that shows it
}

// beginLag is called just before a move.
func (s *Server) beginLag(i *issue) {
	i.lagging = lagging{state: i.State, history: slices.Clone(i.StateHistory), until: s.queries + s.quirks.Lag.Queries}
	for n, visit := range i.StateHistory {
		i.lagging.history[n] = new(*visit)
	}
}

// lagged is get, as a query that may trail a move sees it.
func (e *execution) lagged(parent reflect.Value, name string) reflect.Value {
	mayLag := e.isQuery || e.quirks.Lag.Answer
	if !mayLag || parent.Type() != reflect.TypeFor[issue]() {
		return get(parent, name)
	}
	before := parent.Addr().Interface().(*issue).lagging
	switch lag := e.quirks.Lag; {
	case before.state == nil, e.queries > before.until:
	case name == "state" && lag.State:
		return reflect.ValueOf(before.state)
	case name == "stateHistory" && lag.History:
		return reflect.ValueOf(before.history)
	}
	return get(parent, name)
}
