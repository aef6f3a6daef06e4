package ticket

import "time"

// Reached is the stage of the route at which the ticket stands. Where its state
// does not show that, as after a crash or a cancel, its records do. It is empty
// for a ticket that left the route before any stage worked on it.
func (s *Snapshot) Reached() Stage {
	latest := s.Round.Last(func(r Record) bool { return r.Stage.Info().State != "" && r.Cause != OffRoute })
	wasCutShort := latest.Outcome == Crashed || latest.Outcome == Parked
	sentBackToTriage := s.State == Triage && wasCutShort && latest.Visit == s.LastVisit
	isUnderWay := s.State.OnRoute() && !s.State.Closed()
	switch {
	case s.AtGate(), s.State == Done && s.LastMerge().Exists():
		return Merge
	case isUnderWay && !sentBackToTriage:
		return s.State.Stage()
	case latest.To != "" && !wasCutShort:
		return latest.To.Stage()
	}
	return latest.Stage
}

// Began is when a stage first left a record; zero if none has.
func (h *History) Began() time.Time {
	for _, r := range h.Records {
		if onRoute(r) {
			return r.At
		}
	}
	return time.Time{}
}

// FirstMerge is the record that first told of this round's merge. Each return to Done adds another.
func (h *History) FirstMerge() Record {
	if merges := h.Round.Where(Is(Merged)); len(merges) > 0 {
		return merges[0]
	}
	return Record{}
}
