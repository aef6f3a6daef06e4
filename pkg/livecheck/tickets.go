package livecheck

import (
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// This file checks how tickets move: into and out of Triage, and from visit to visit.

const (
	ticketTitle       = "bureau live check"
	ticketDescription = "`bureau doctor --live` filed this ticket to try its connection, and deletes it within minutes. Please leave it as it is."
)

// scratchTicket is a scratch ticket as it was last read.
type scratchTicket struct {
	*ticket.Ticket
	team *linear.Team
}

func (r *run) reread(ctx context.Context, t *scratchTicket) error {
	now, err := r.repo.Tickets.Ticket(ctx, t.ID)
	if err == nil {
		t.Ticket = now
	}
	return err
}

// await reads the ticket until it is as wanted, or the time to settle is over. It reports whether the first read was enough.
func (r *run) await(ctx context.Context, t *scratchTicket, wanted func() bool) (atOnce bool, err error) {
	patience := settleTime(r.repo.Config)
	deadline := time.Now().Add(patience)
	for atOnce = true; ; atOnce = false {
		err := r.reread(ctx, t)
		if err != nil && !errors.Is(err, linear.ErrNotFound) {
			return false, err
		}
		if err == nil && wanted() {
			return atOnce, nil
		}
		if time.Now().After(deadline) || !clock.Sleep(ctx, patience/10) {
			return false, err
		}
	}
}

func eachTicket(try func(*run, context.Context, *scratchTicket) Result) func(*run, context.Context) Result {
	return func(r *run, ctx context.Context) Result {
		var results []Result
		for _, t := range r.tickets {
			result := try(r, ctx, t)
			if result.Status != OK {
				result = result.about("team " + t.team.Key)
			}
			results = append(results, result)
		}
		return worst(results)
	}
}

func (r *run) fileTickets(ctx context.Context) Result {
	var err error
	r.workspace, err = r.repo.Tickets.Workspace(ctx)
	if err != nil {
		return unanswered(err)
	}
	for _, listed := range r.repo.Config.Teams() {
		if err := r.fileTicket(ctx, listed.Key); err != nil {
			return fail("no ticket could be filed and read back",
				"run `bureau doctor`; the key must be allowed to write to the team, and a free plan must have room for a ticket").because(err).about("team " + listed.Key)
		}
	}
	return ok("Linear took a ticket under bureau's own id")
}

func (r *run) fileTicket(ctx context.Context, teamKey string) error {
	t := &scratchTicket{&ticket.Ticket{ID: linear.NewScratchID()}, r.workspace.Team(teamKey)}
	if t.team == nil {
		return fault.BadConfig.Errorf("Linear has no such team that this key can see")
	}
	if err := r.folder.intend(func(n *note) { n.Tickets = append(n.Tickets, notedTicket{ID: t.ID, Team: t.team.Key}) }); err != nil {
		return err
	}
	if err := r.repo.Tickets.CreateScratch(ctx, t.ID, t.team, ticketTitle, ticketDescription); err != nil {
		return err
	}
	if _, err := r.await(ctx, t, func() bool { return true }); err != nil {
		return err
	}
	r.tickets = append(r.tickets, t)
	return r.folder.intend(func(n *note) { n.Tickets[len(n.Tickets)-1].Key = t.Key })
}

func (r *run) move(ctx context.Context, t *scratchTicket, to ticket.State) (ticket.Place, error) {
	return r.repo.Tickets.Update(ctx, t.ID, linear.Change{To: to})
}

func (r *run) leaveTriage(ctx context.Context, t *scratchTicket) Result {
	place, err := r.move(ctx, t, ticket.InBuild)
	if err == nil && place.State == ticket.InBuild {
		if t.Priority != 0 {
			return notTried("the team gave the ticket a priority at once", "move a ticket with no priority out of Triage, if the team can have one")
		}
		return ok("a ticket with no priority can leave Triage")
	}
	if err != nil && !errors.Is(err, fault.ErrRefused) {
		return unanswered(err)
	}
	// A priority shows whether that was the cause, and lets the other checks go on.
	if err = r.repo.Tickets.SetLowPriority(ctx, t.ID); err == nil {
		_, err = r.move(ctx, t, ticket.InBuild)
	}
	if err != nil {
		return fail("Linear does not let bureau move a ticket", "give bureau's key or app the right to write to the team").because(err)
	}
	return fail("a ticket with no priority cannot leave Triage", "turn off the need for a priority in the team's Triage settings")
}

// visits moves the ticket there and back. Each move must begin a visit that no earlier one shares.
func (r *run) visits(ctx context.Context) Result {
	t := r.tickets[0]
	if _, err := r.await(ctx, t, func() bool { return t.State == ticket.InBuild }); err != nil {
		return unanswered(err)
	}
	if t.State != ticket.InBuild {
		return skip("leave-triage")
	}
	seen, prompt := []string{"", t.Visit}, true
	for _, to := range []ticket.State{ticket.BuildReview, ticket.InBuild} {
		answered, err := r.move(ctx, t, to)
		if err != nil {
			return unanswered(err)
		}
		hasNewVisit := func() bool { return t.State == to && !slices.Contains(seen, t.Visit) }
		atOnce, err := r.await(ctx, t, hasNewVisit)
		if err != nil {
			return unanswered(err)
		}
		if !hasNewVisit() {
			return fail("a move opened no new span in stateHistory, so bureau cannot tell its own moves from a person's", reportIt)
		}
		seen, prompt = append(seen, t.Visit), prompt && atOnce && answered.Visit == t.Visit
	}
	if !prompt || r.repo.Tickets.TrailingReads() > 0 { // the client reads again by itself, which would hide the delay
		return warn("each move opened a new span in stateHistory, but Linear showed one late", "nothing, unless a stage runs twice; then report it")
	}
	return ok("each move opened a new span in stateHistory at once, also in a new ticket and straight back")
}

// visitsStable runs after the wait for the pull request's effects.
func (r *run) visitsStable(ctx context.Context) Result {
	t := r.tickets[0]
	if r.pr == nil {
		clock.Sleep(ctx, settleTime(r.repo.Config))
	}
	before := t.Place
	switch err := r.reread(ctx, t); {
	case err != nil:
		return unanswered(err)
	case t.State != before.State:
		return skip("a ticket that nothing else moves")
	case t.Visit != before.Visit || t.LastVisit != before.LastVisit:
		return fail("Linear changed the spans of stateHistory afterwards, which bureau would take for a person's move", reportIt)
	}
	return ok("the spans stayed as they were")
}

// triageRules sends every ticket back, as a crash would, and waits once for all.
func (r *run) triageRules(ctx context.Context) Result {
	before := map[*scratchTicket]*ticket.Ticket{}
	for _, t := range r.tickets {
		err := r.reread(ctx, t)
		if err == nil {
			_, err = r.move(ctx, t, ticket.Triage)
		}
		if err != nil {
			return unanswered(err)
		}
		before[t] = t.Ticket
	}
	clock.Sleep(ctx, settleTime(r.repo.Config))
	const fix phrase = "make the team's Triage rules pass over bureau's tickets, or name an ordinary state, such as Todo, as `triage` in linear.teams"
	return eachTicket(func(r *run, ctx context.Context, t *scratchTicket) Result {
		was := before[t]
		switch _, err := r.await(ctx, t, func() bool { return t.State == ticket.Triage }); {
		case err != nil:
			return unanswered(err)
		case t.State != ticket.Triage || t.Team != was.Team:
			return fail("something moves a ticket that is sent back to Triage, so bureau would lose it", fix).about("it went to " + t.StateName)
		// The ticket was filed with no label or delegate, so these show a rule that acted at any time.
		case len(t.Labels) > 0 || t.Delegated || t.Project != was.Project:
			return warn("something changes the labels, delegate or project of a ticket in Triage, which can hold, admit or reroute it", fix)
		}
		return ok("a ticket that is sent back to Triage stays there, unchanged")
	})(r, ctx)
}
