package delegate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// mirror shows a session what it has not seen. After a failure it goes on from the same place.
func (c *clerk) mirror(t *thread) error {
	if v := c.view; v != nil && v.repo.Name == t.Repo {
		for _, show := range []func(*thread, *view) error{c.showPlan, c.showRecords, c.showState} {
			if err := show(t, v); err != nil {
				return err
			}
		}
	}
	a, due := t.pulse(c.doing)
	if !due {
		return nil
	}
	if c.doing != nil {
		t.doing, t.doingAt = c.doing.Doing, time.Now()
	}
	return c.say(t, time.Now().String(), a)
}

// pulse is a passing line: what the agent is doing, or a sign of life.
func (t thread) pulse(run *journal.Run) (a linear.Activity, due bool) {
	if !t.live() || !t.Active || t.Session == "" {
		return a, false
	}
	silent := time.Since(t.Spoke) >= keepAlive
	if run == nil || t.Mention && run.Stage != ticket.Answer {
		return passing(t.status), silent && t.status != ""
	}
	a = linear.Activity{Type: linear.Action, Action: string(run.Stage), Parameter: cmp.Or(plain(run.Doing), "running"), Ephemeral: true}
	return a, silent || run.Doing != t.doing && time.Since(t.doingAt) >= chatEvery
}

func (c *clerk) showPlan(t *thread, v *view) error {
	if t.Mention || t.Session == "" || !v.IsAdmitted() {
		return nil
	}
	steps := plan(v.Snapshot, v.repo.Flight(v.Flight))
	if digest := linear.ID(fmt.Sprint(steps)); digest != t.Plan {
		if err := v.repo.Tickets.SetPlan(c.ctx, t.Session, steps); err != nil && !final(err) {
			return err
		}
		t.Plan = digest
	}
	if v.PR != 0 && v.PR != t.PR {
		if err := v.repo.Tickets.AddLink(c.ctx, t.Session, fmt.Sprint("Pull request ", v.PR), v.repo.PullLink(v.PR)); err != nil && !final(err) {
			return err
		}
		t.PR = v.PR
	}
	return nil
}

func (c *clerk) showRecords(t *thread, v *view) error {
	seen := slices.IndexFunc(v.Records, func(r ticket.Record) bool { return r.ID == t.Shown })
	if seen < 0 && t.Shown != "" && len(v.Records) > 0 { // someone deleted it
		seen = len(v.Records) - 2
	}
	for i := seen + 1; i < len(v.Records); i++ {
		record, before := v.Records[i], ticket.Snapshot{Records: v.Records[:i]}
		a := activityOf(record)
		// An answer goes to the session that asked.
		asked := before.Records.Last(ticket.Is(ticket.Noted)).Cause == ticket.Question &&
			(v.IsAdmitted() || c.find(func(t thread) bool { return t.Mention }) != nil)
		switch {
		case a.Type == "", before.Stopped() && a.Type == linear.Thought:
		case record.Stage == ticket.Answer && asked && !t.Mention:
		case record.Stage != ticket.Answer && record.Outcome != ticket.Stopped && t.Mention:
		default:
			if err := c.say(t, record.ID, a); err != nil {
				return err
			}
		}
		t.Shown = record.ID
	}
	return nil
}

// showState says what the ticket waits for, or ends the thread.
func (c *clerk) showState(t *thread, v *view) error {
	cause := func(words string) string { return words + v.Visit + t.Shown }
	answered := len(v.Questions()) == 0 || halted(v.Snapshot)
	if v.State.Closed() && v.Do == ticket.Ignore || answered && (t.Mention || !v.Delegated && !v.IsAdmitted()) {
		if t.Active {
			if err := c.say(t, cause("over"), response("There is nothing more to do here. The ticket is in "+plain(v.StateName)+".")); err != nil {
				return err
			}
		}
		// Linear may open no new session if the ticket is delegated again.
		if t.Repo = ""; t.Mention || v.State.Closed() {
			t.forget()
		}
		return nil
	}

	t.status = plain(v.Key + ": " + v.Why)
	if v.Acts() && t.Waits != "" { // it may have been a sweep that saw this
		c.opts.Wake(t.Repo, v.ID)
	}
	if v.Acts() || v.Hold == ticket.ForClaim {
		t.Waits = ""
		return nil
	}
	if t.Waits == t.status {
		return nil
	}
	a := thought(t.status + ".")
	switch v.Hold {
	case ticket.ForBlocker:
		a.Body += " It starts by itself."
	case ticket.ForTurn, ticket.ForLater:
		a.Ephemeral = true
	}
	// A park, a stop and a wait for a review have had their own words.
	told := !t.Active || v.Stopped() || v.Has(ticket.NeedsHuman) && v.Records.Last(ticket.Is(ticket.Parked, ticket.Noted)).Outcome == ticket.Noted
	if v.Hold == ticket.ForPR || v.Latest().Cause == ticket.FlightOver && v.Hold == ticket.ForPerson {
		a = response(t.status + ".")
	}
	if !told {
		if err := c.say(t, cause(t.status), a); err != nil {
			return err
		}
	}
	t.Waits = t.status
	return nil
}

// plan is the ticket's whole route, with a flight's steps in place of build.
func plan(s *ticket.Snapshot, f *flight.Flight) (steps []linear.PlanStep) {
	start, first := *s, *s.Ticket
	start.Ticket, first.State = &first, ticket.Triage
	whole, ahead := start.Ahead(), s.Ahead()
	status := func(done, now bool) string {
		switch {
		case s.State == ticket.Done, done:
			return linear.StepCompleted
		case s.State.Closed():
			return linear.StepCanceled
		case now:
			return linear.StepInProgress
		}
		return linear.StepPending
	}
	for _, row := range ticket.Stages {
		stage := row.Stage
		finished := s.Round.Last(ticket.By(stage, ticket.Finished)).Outcome != ""
		if row.State == "" || !finished && !slices.Contains(whole, stage) && !slices.Contains(ahead, stage) {
			continue
		}
		done, now := finished && !slices.Contains(ahead, stage), len(ahead) > 0 && ahead[0] == stage
		if stage != ticket.Build || s.RouteKind != ticket.StepRoute || f == nil {
			steps = append(steps, linear.PlanStep{Content: string(stage), Status: status(done, now)})
			continue
		}
		progress := flight.ReadProgress(s.Round)
		for _, step := range f.AllSteps() {
			ready := slices.ContainsFunc(progress.Ready(f), func(other flight.Step) bool { return other.Name == step.Name })
			steps = append(steps, linear.PlanStep{Content: plain(step.Name), Status: status(progress.Passed(step), ready)})
		}
		if !f.WantsPR() {
			break
		}
	}
	return steps
}
