package ticket

import (
	"slices"
	"strconv"
	"strings"
)

// This file has the questions about a flight whose steps run on sub-issues. The
// parent's Listed record names those steps, so what is filed stays filed, whatever
// becomes of the flight's file. A later record passes each sub-issue's merge gate.

// MergeGate holds a step's dependants until its pull request is merged.
const MergeGate = "merge"

// StepNames is the steps that share a sub-issue, as a record stores them. No name holds a comma.
type StepNames string

// NamesOf joins the names of steps.
func NamesOf(steps []string) StepNames { return StepNames(strings.Join(steps, ",")) }

// Has reports whether the step is among them.
func (n StepNames) Has(step string) bool { return slices.Contains(strings.Split(string(n), ","), step) }

// StepIssueID is the id of the sub-issue that runs these steps. Copies count from 0.
func (s *Snapshot) StepIssueID(steps StepNames, nth int) string {
	return FiledID(FiledStep, s.ID, strconv.Itoa(s.RoundNumber()), string(steps), strconv.Itoa(nth))
}

// StepIssue is a sub-issue that runs steps of its parent's flight.
type StepIssue struct {
	Link
	Steps   StepNames
	Gate    GateID // its merge gate
	Passed  Record // holds its steps' results
	LeftOut bool   // it was cancelled, and a person went on without it
}

// Settled reports whether the steps that wait for it may start.
func (i StepIssue) Settled() bool { return i.Passed.Exists() || i.LeftOut }

// AwaitsCheck reports whether it is Done, and nobody has yet seen that it merged.
func (i StepIssue) AwaitsCheck() bool { return i.State == Done && !i.Passed.Exists() }

// StepIssues lists the sub-issues that the ticket's flight has filed.
func (s *Snapshot) StepIssues() (issues []StepIssue) {
	for _, link := range s.SubIssues() {
		listing := s.Round.Last(func(r Record) bool { return Is(Listed)(r) && strings.Contains(r.As[Family]().IDs, link.ID) })
		if listing.Step == "" {
			continue
		}
		nth := slices.Index(strings.Fields(listing.As[Family]().IDs), link.ID)
		gate := GateID{listing.Step + "#" + strconv.Itoa(nth+1), MergeGate}
		issues = append(issues, StepIssue{
			Link: link, Steps: StepNames(listing.Step), Gate: gate,
			Passed:  s.Round.Last(func(r Record) bool { return r.Outcome == Finished && r.Step == gate.String() }),
			LeftOut: link.State == Canceled && s.goesOnWithout(link.Key),
		})
	}
	return issues
}

// AskedAboutUnmerged reports whether the ticket has parked for this sub-issue since bureau last wrote on that.
func (h *History) AskedAboutUnmerged(key string, sub History) bool {
	park := h.Round.Last(func(r Record) bool { return r.Outcome == Parked && slices.Contains(r.As[LostParts]().Keys, key) })
	return park.Step != "" && len(sub.Records.NewerThan(park.At.UnixMilli())) == 0
}

// FoundNothingToChange reports whether bureau closed a sub-issue because it needed no pull request.
func (h *History) FoundNothingToChange() bool { return h.Latest().Outcome == Concluded }

// flightCanGoOn reports whether a parent's flight has something to do that waits for no open sub-issue.
func (s *Snapshot) flightCanGoOn() bool {
	if s.RouteKind != StepRoute {
		return false
	}
	hasReadyStep := s.Rules.HasReadyStep != nil && s.Rules.HasReadyStep(s)
	return hasReadyStep || slices.ContainsFunc(s.StepIssues(), StepIssue.AwaitsCheck)
}
