package livecheck

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/linear"
)

func needsApp() Result {
	return notTried("bureau uses a personal key, and only an app is delegated to", "to delegate tickets, run `bureau auth linear`, and then this check again")
}

func (r *run) assignable(ctx context.Context) Result {
	if !r.workspace.Viewer.App {
		return needsApp()
	}
	switch isAssignable, err := r.repo.Tickets.IsAssignable(ctx); {
	case err != nil:
		return unanswered(err)
	case !isAssignable:
		return fail("this login lacks the scope app:assignable, so nobody can delegate to bureau", "log in through the browser with `bureau auth linear`")
	}
	return ok("tickets can be delegated to the app with this login")
}

func (r *run) sessions(ctx context.Context) Result {
	const fix phrase = "in the app's settings in Linear, turn on webhooks with agent session events, or enable its webhook again"
	if !r.workspace.Viewer.App {
		return needsApp()
	}
	if !r.workspace.Sessions {
		return warn("the app has no sessions, so bureau answers delegations with comments", fix)
	}
	client, t := r.repo.Tickets, r.tickets[0]
	id, err := client.OpenSession(ctx, t.ID)
	if err != nil {
		return fail("Linear opened no session for the app", fix).because(err)
	}
	thought := linear.Activity{Type: linear.Thought, Body: "Trying a session."}
	if err := cmp.Or(
		client.Activity(ctx, id, linear.ID(id, "thought"), thought),
		client.Activity(ctx, id, linear.ID(id, "thought"), thought), // as a retry would
		client.SetPlan(ctx, id, []linear.PlanStep{{Content: "Try a session", Status: linear.StepCompleted}}),
		client.AddLink(ctx, id, "The ticket", t.URL),
		client.Activity(ctx, id, linear.ID(id, "response"), linear.Activity{Type: linear.Response, Body: "The session works."}),
	); err != nil {
		return fail("Linear refused an activity, a plan or a link in a session", reportIt).because(err)
	}
	for range 2 {
		polled, _, err := client.Inbox(ctx, t.Created.Add(-time.Minute))
		if err != nil {
			return unanswered(err)
		}
		if slices.ContainsFunc(polled, func(s linear.Session) bool { return s.ID == id }) {
			return ok("a session took activities, a plan and a link, and a poll found it")
		}
		clock.Sleep(ctx, settleTime(r.repo.Config)/2)
	}
	return fail("a poll does not find the app's session, so only webhooks would bring delegations", "run `bureau serve` with a public URL for Linear's webhook")
}
