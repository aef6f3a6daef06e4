package ticket

import "strings"

// OpenOfStep is what has gone wrong with one run of a flight's step: its own
// failed attempts, and the last gate of the step that sent it back.
func (h *History) OpenOfStep(id, step string) Records {
	attempts := h.Open(Build).Where(func(r Record) bool { return r.Step == id })
	failedGate := h.Round.Last(func(r Record) bool { return r.Outcome == Rework && strings.HasPrefix(r.Step, step+"@") })
	return append(attempts, failedGate)
}
