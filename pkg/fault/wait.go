package fault

// Wait is an error of kind Waiting that keeps its parts, so that a dispatcher
// can show the reason beside its own mention of the ticket.
type Wait struct {
	Ticket string // its key
	Reason string // a clause, such as "CI is still running"
}

func (w *Wait) Error() string { return w.Ticket + " waits: " + w.Reason }

// Unwrap gives the error its kind.
func (w *Wait) Unwrap() error { return Waiting.Errorf("%s", w.Reason) }
