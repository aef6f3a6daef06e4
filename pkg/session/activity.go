package session

import (
	"strings"

	"bureau/pkg/linear"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Linear shows a session as working after a thought, and as complete after a response.
func thought(body string) linear.Activity  { return linear.Activity{Type: linear.Thought, Body: body} }
func response(body string) linear.Activity { return linear.Activity{Type: linear.Response, Body: body} }

func ephemeralThought(body string) linear.Activity {
	return linear.Activity{Type: linear.Thought, Body: body, Ephemeral: true}
}

// safeLine makes a line safe to post. A response is also a comment by a trusted
// author, so nothing in it may form a marker.
func safeLine(words string) string { return text.Line(text.Unmarked(text.Redact(words)), 300) }

// waitActivity is how a session shows that its ticket waits.
func waitActivity(e ticket.Entry, status string) linear.Activity {
	flightEnded := e.Hold == ticket.ForPerson && e.Latest().Cause == ticket.FlightOver
	switch {
	case e.Hold == ticket.ForPR, flightEnded:
		return response(status + ".")
	case e.Hold == ticket.ForBlocker && len(e.SubIssues()) == 0:
		return thought(status + ". It starts by itself.")
	case e.Hold == ticket.ForTurn, e.Hold == ticket.ForLater:
		return ephemeralThought(status + ".")
	}
	return thought(status + ".")
}

// activityOf is how a session shows a record. It has no Type if it shows nothing.
func activityOf(r ticket.Record) (a linear.Activity) {
	limit := ticket.MaxSummary
	// A person's act was answered when it came, and an interruption with no cause is no news.
	silent := r.Stage == "" || (r.Outcome == ticket.Interrupted && r.Cause == "")
	switch {
	case r.Cause == ticket.PlanApproval && ticket.Is(ticket.Parked, ticket.Awaiting)(r):
		a.Type, a.Options = linear.Elicitation, []string{"approve"}
	case r.Outcome == ticket.Parked:
		a.Type, r.Remedy = linear.Elicitation, r.Remedy+" A reply here resumes it too."
		if r.Cause == ticket.Approval {
			a.Options = []string{"approve"}
		}
	case r.Outcome == ticket.Stopped:
		a.Type, r.Title = linear.Response, r.Title+". The work so far is kept"
	case r.Outcome == ticket.Merged, r.Outcome == ticket.PartsDone, r.Cause == ticket.FlightOver:
		a.Type = linear.Response
	case r.AwaitsPerson():
		a.Type = linear.Elicitation
	case r.Stage == ticket.Deploy && r.Outcome == ticket.Crashed:
		a.Type = linear.Error
	case (r.Stage == ticket.Answer || r.Stage == ticket.Deploy) && r.Outcome == ticket.Finished:
		a.Type = linear.Response
	case silent:
		return a
	case r.Step != "": // its summary may be the flight's whole result
		a.Type = linear.Thought
	default:
		a.Type, limit = linear.Thought, 1000
	}
	lines := []string{r.Summary}
	for _, finding := range r.Findings {
		lines = append(lines, finding.String())
	}
	a.Body = "**" + safeLine(r.Title) + "**"
	if said := strings.TrimSpace(strings.Join(lines, "\n")); said != "" {
		a.Body += "\n\n" + text.Fence("text", text.Head(text.Redact(said), limit))
	}
	if r.Remedy != "" {
		a.Body += "\n\n" + text.Unmarked(text.Line(r.Remedy, 1000))
	}
	return a
}
