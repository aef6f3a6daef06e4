package ticket

import "strings"

// GateID names a gate of a flight's step. Record.Step holds it as STEP@GATE.
type GateID struct{ Step, Gate string }

// ParseGateID reads a Record.Step. Gate is empty if that names a run of a step, and no gate.
func ParseGateID(id string) GateID {
	step, gate, _ := strings.Cut(id, "@")
	return GateID{step, gate}
}

func (id GateID) String() string { return id.Step + "@" + id.Gate }

// IsOf reports whether it is a gate of this step.
func (id GateID) IsOf(step string) bool { return id.Gate != "" && id.Step == step }

// OpenOfStep is what has gone wrong with one run of a flight's step: its own
// failed attempts, and the last gate of the step that sent it back.
func (h *History) OpenOfStep(id, step string) Records {
	attempts := h.StillOpen(Build).Where(func(r Record) bool { return r.Step == id })
	failedGate := h.Round.Last(func(r Record) bool { return r.Outcome == Rework && ParseGateID(r.Step).IsOf(step) })
	return append(attempts, failedGate)
}

// OpenGateFailure is the gate that last sent a step back, unless the step has passed it since.
func (h *History) OpenGateFailure(step string) Record {
	failed := h.Round.Last(func(r Record) bool { return r.Outcome == Rework && ParseGateID(r.Step).IsOf(step) })
	if h.LastOfStep(failed.Step).Outcome == Finished {
		return Record{}
	}
	return failed
}

func isOfStep(r Record) bool { return r.Step != "" }

// inFlightSteps reports whether a flight's steps have begun, and have not ended in a pull request.
func (h *History) inFlightSteps() bool {
	return h.Round.Last(isOfStep).Exists() && !h.FlightHandedOver()
}

// parkedForLostFlight reports whether a missing record has parked the ticket since a step last ran.
func (h *History) parkedForLostFlight() bool {
	return h.Round.After(isOfStep).Last(func(r Record) bool { return r.Outcome == Parked && r.Cause == Missing }).Exists()
}
