package ticket

import (
	"slices"
	"strings"
)

// This file has a person's approval of the plan, for which a build may wait.
// The request is a park. Only the reply `approve` grants it, so no label or move can.

// PlanApproval is the cause of the request, and of each record that answers it.
const PlanApproval Cause = "plan"

// PlanVersion is the detail of the request and of the approval: which plan, for which wording of the ticket.
type PlanVersion struct {
	Digest string `mark:"plan"`
}

func (PlanVersion) isDetail() {}

var _ = storedAs[PlanVersion]("plan")

const planNameOpening = "(plan "

// String is how the request's title names the plan.
func (v PlanVersion) String() string {
	return planNameOpening + v.Digest[:min(len(v.Digest), 6)] + ")"
}

// planVersion changes whenever a planning stage has finished or saved work, and with the ticket's wording or flight.
func (s *Snapshot) planVersion() PlanVersion {
	planning := s.Round.Where(func(r Record) bool {
		writesSpec := r.Stage.Info().Planning && r.Stage.Info().Commits
		return writesSpec && (r.Outcome == Finished || r.SpecVersion() != "")
	})
	parts := []string{s.Wording(), s.Flight}
	for _, r := range planning {
		parts = append(parts, r.ID)
	}
	return PlanVersion{digest(parts...)}
}

// NeedsPlanApproval reports whether the configuration or the ticket's label asks for it.
// Linear may drop a label when a ticket changes teams, which is no person's decision.
func (s *Snapshot) NeedsPlanApproval() bool {
	askedInAnotherTeam := func(r Record) bool { return r.PlanTeam != "" && r.PlanTeam != s.Team }
	parentAsks := s.Parent != nil && s.Parent.NeedsPlanApproval()
	askedOfAll := (s.Rules.ApprovePlan || parentAsks) && !s.coveredByParent()
	return askedOfAll || s.Has(NeedsPlanApproval) || s.Round.Last(askedInAnotherTeam).Exists()
}

func (s *Snapshot) awaitsPlanApproval() bool { return s.NeedsPlanApproval() && !s.PlanApproved() }

// needsSpecToApprove reports whether the ticket gets a spec however small it is. A flight's steps are their own plan.
func (s *Snapshot) needsSpecToApprove() bool {
	return s.NeedsPlanApproval() && s.RouteKind != StepRoute
}

// PlanApproved reports whether a person has approved the plan and the ticket as they are now.
func (s *Snapshot) PlanApproved() bool {
	return s.Round.Last(approvesPlan).As[PlanVersion]() == s.planVersion()
}

func approvesPlan(r Record) bool { return r.Outcome == Noted && r.Cause == PlanApproval }

// RequestsPlanApproval reports whether the record shows a plan to a person.
func (r Record) RequestsPlanApproval() bool { return r.Outcome == Parked && r.Cause == PlanApproval }

// PlanRequest is the request that still waits for an answer, or the zero record.
func (s *Snapshot) PlanRequest() Record {
	latest := s.Latest()
	isLatest := latest.Cause == PlanApproval && Is(Parked, Awaiting)(latest)
	if !isLatest || (!s.NeedsPlanApproval() && !s.HoldIsOurs()) {
		return Record{}
	}
	return s.Round.After(approvesPlan).Last(Record.RequestsPlanApproval)
}

// SaysApprove reports whether a reply is that word and nothing else.
func SaysApprove(reply string) bool {
	return slices.Contains([]string{"approve", "approved"}, bareWord(reply))
}

// SaysYes also takes the words that people use for it.
func SaysYes(reply string) bool {
	return SaysApprove(reply) || slices.Contains([]string{"yes", "ok", "lgtm"}, bareWord(reply))
}

func bareWord(reply string) string { return strings.ToLower(strings.Trim(reply, " \t\r\n.!`")) }

// onlyQuotes reports whether a reply has no words of its own.
func onlyQuotes(reply string) bool {
	for line := range strings.Lines(reply) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '>' {
			return false
		}
	}
	return true
}

// PlanApprovalBy is the record of a person's approval of the plan that is shown.
func (s *Snapshot) PlanApprovalBy(name string) Record {
	shown := s.PlanRequest().As[PlanVersion]()
	approval := Record{Outcome: Noted, Cause: PlanApproval, Detail: shown, Title: "Approved by " + name + " " + shown.String()}
	if shown != s.planVersion() {
		approval.Title += ", but the ticket has changed since, so bureau will ask again"
	}
	return approval
}

// lastWordOnPlan is the newest reply to the request that approves the plan or asks for a change.
func (s *Snapshot) lastWordOnPlan(request Record) (last Comment) {
	isForChange := func(words string) bool { return !SaysYes(words) && !onlyQuotes(words) }
	for _, c := range s.Remarks() {
		if c.At.After(request.At) && (SaysApprove(c.Body) || isForChange(c.Body)) {
			last = c
		}
	}
	// An approval from a session, Telegram or the board has a record of its own, so no note is one.
	for _, note := range s.Instructions() {
		if note.At.After(request.At) && note.At.After(last.At) && isForChange(note.Summary) {
			last = Comment{Body: note.Summary, At: note.At}
		}
	}
	return last
}

// planAnswered acts on a reply to the request.
func (d decider) planAnswered() Step {
	request := d.PlanRequest()
	if !request.Exists() || !d.onlyBureauHolds() {
		return Step{}
	}
	switch reply := d.lastWordOnPlan(request); {
	case SaysApprove(reply.Body):
		return d.resume(d.PlanApprovalBy(reply.Author.Name))
	case reply.Body != "" && d.On(Spec):
		return d.resume(Record{Stage: Spec, Outcome: Rework, Cause: PlanApproval, To: Triage, Title: "A person asks for changes to the plan", Summary: reply.Body})
	}
	return Step{}
}

// awaitPlanApproval is the step of a build that may not start yet.
func (d decider) awaitPlanApproval() Step {
	version := d.planVersion()
	switch {
	case d.PlanRequest().As[PlanVersion]() != version:
		remedy := "Reply `approve` to have it built, or say what should change."
		if !d.On(Spec) {
			remedy = "Reply `approve` to have it built. To change it first, edit the ticket or comment on it."
		}
		request := Park(PlanApproval, "The plan needs a person's approval "+version.String(), "")
		request.Stage, request.Detail, request.Remedy = Spec, version, remedy
		if d.Has(NeedsPlanApproval) {
			request.PlanTeam = d.Team
		}
		return d.write(request)
	case d.Latest().Outcome == Parked: // and its label is gone
		return d.write(Record{
			Stage: Spec, Outcome: Awaiting, Cause: PlanApproval, Title: "The plan is not approved yet",
			Remedy: "Removing the label approves nothing. Reply `approve` to have it built.",
		})
	}
	return d.wait(ForPerson, "its plan waits for the reply `approve`")
}
