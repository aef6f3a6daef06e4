package ticket

import (
	"slices"
	"strings"
)

// Records is a ticket's history, oldest first.
type Records []Record

// Last is the newest record that matches, or the zero record.
func (rs Records) Last(match func(Record) bool) Record {
	for _, r := range slices.Backward(rs) {
		if match(r) {
			return r
		}
	}
	return Record{}
}

// After is everything since the newest record that matches.
func (rs Records) After(match func(Record) bool) Records {
	for i, r := range slices.Backward(rs) {
		if match(r) {
			return rs[i+1:]
		}
	}
	return rs
}

// Where keeps the records that match.
func (rs Records) Where(match func(Record) bool) (kept Records) {
	for _, r := range rs {
		if match(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// InRepo keeps one repository's records.
func (rs Records) InRepo(name string) Records {
	return rs.Where(func(r Record) bool { return strings.EqualFold(r.Repo, name) })
}

// OfStage keeps one stage's records.
func (rs Records) OfStage(stage Stage) Records {
	return rs.Where(func(r Record) bool { return r.Stage == stage })
}

// NewerThan keeps those posted after a time in Unix milliseconds, as Record.Heard has it.
func (rs Records) NewerThan(heard int64) Records {
	return rs.Where(func(r Record) bool { return r.At.UnixMilli() > heard })
}

// USD is their spend.
func (rs Records) USD() (usd float64) {
	for _, r := range rs {
		usd += r.USD
	}
	return usd
}

// Is matches records by outcome.
func Is(outcomes ...Outcome) func(Record) bool {
	return func(r Record) bool { return slices.Contains(outcomes, r.Outcome) }
}

// By matches records by stage and outcome.
func By(stage Stage, outcomes ...Outcome) func(Record) bool {
	return func(r Record) bool { return r.Stage == stage && slices.Contains(outcomes, r.Outcome) }
}

// onRoute matches the work itself, as opposed to what is said about it.
func onRoute(r Record) bool {
	onlyRead := By(Screen, Finished)(r)
	return r.Stage != "" && !r.Stage.Info().OnRequest && !onlyRead && r.Outcome != Dequeued
}
