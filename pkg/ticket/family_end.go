package ticket

import (
	"fmt"
	"time"

	"bureau/pkg/text"
)

// This file has how a parent ends, and what happens when a person moves it back.

// MovedBack is the cause of the wait of a finished parent that a person has taken out of Done.
const MovedBack Cause = "moved-back"

// AllPartsDone is the record that ends a parent. HeardBy completes it.
func (s *Snapshot) AllPartsDone(now time.Time) Record {
	done := Record{Stage: Build, Outcome: PartsDone, To: Done, Title: "Finished, with " + s.SubIssuesProgress()}
	if len(s.members()) == 0 {
		done.Title = "Finished, with nothing to change"
	}
	for _, sub := range s.SubIssues() {
		done.Summary += fmt.Sprintf("- %s (%s): %s\n", sub.Key, sub.State.Name(), text.Line(sub.Title, 200))
	}
	if (decider{s, now}).deployRequested() && !s.Rules.Deploys {
		done.Remedy = "A deploy was asked for, but this repository has no `repo.deploy_cmd`."
	}
	return done
}

// HeardBy settles the parent's follow-ups that these sub-issues read before they
// merged. A later one stays open, and is answered as on any closed ticket.
func (r Record) HeardBy(subs []*Snapshot) Record {
	for _, sub := range subs {
		if _, through := sub.lastReading(); sub.EverMerged() {
			r.Heard = max(r.Heard, through)
		}
	}
	return r
}

// PartsOutcome is the record that lists how the sub-issues ended, or the zero record.
func (h *History) PartsOutcome() Record { return h.Round.Last(Is(PartsDone)) }

// wasMovedBack reports whether an open parent was closed by bureau, and has done no work since.
func (h *History) wasMovedBack() bool {
	return h.Latest().Outcome == PartsDone || h.Latest().Cause == MovedBack
}

// movedBack leaves the parent where the person put it, until they say what more they want.
func (d decider) movedBack() Step {
	followUps := d.Unheard(Build, Answer).Where(func(r Record) bool { return r.Cause != Question })
	switch {
	case len(followUps) > 0:
		return d.write(Record{Outcome: Reopened, To: Triage, Title: "Reopened: the work starts again", Summary: "The latest follow-ups say what is still to do."})
	case d.Latest().Cause == MovedBack:
		return d.wait(ForPerson, "it was moved back after its work was done: reply to the agent, or close it")
	}
	remedy := "Reply to the agent to have the flight run again, or close the ticket."
	if d.IsSplit() {
		remedy = "To have more done, reply to the agent, or say so in a comment and move the ticket to Triage. Otherwise close it."
	}
	return d.write(Record{Stage: Build, Outcome: Awaiting, Cause: MovedBack, Title: "This ticket was moved back after its work was done", Remedy: remedy})
}
