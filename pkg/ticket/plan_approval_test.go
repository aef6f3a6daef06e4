package ticket

import (
	"fmt"
	"slices"
	"testing"
)

// conversation is a ticket on which bureau takes each step that needs no agent.
type conversation struct {
	*Ticket
	rules *Rules
}

func (c conversation) post(r Record) {
	r.ID = fmt.Sprint("record", len(c.Comments))
	c.say(operator, r.Render())
	c.Comments[len(c.Comments)-1].ID = r.ID
}

func (c conversation) label(label Label) { c.Labels = append(c.Labels, label) }

func (c conversation) unlabel() {
	c.Labels = slices.DeleteFunc(c.Labels, func(l Label) bool { return l == NeedsHuman })
}

func (c conversation) reply(who Person, thread, body string) {
	c.say(who, body)
	c.Comments[len(c.Comments)-1].Thread = thread
}

// settle gives the step at which the ticket comes to rest, and how often it has parked.
func (c conversation) settle() string {
	for range 10 {
		s := Read(c.Ticket, c.rules)
		step := Next(s, epoch)
		if step.Do != Write {
			return fmt.Sprintf("%s, %d", brief(step), len(s.Records.Where(Is(Parked))))
		}
		if step.Unlabels {
			c.unlabel()
		}
		r := s.Capped(step.Record)
		if r.Outcome == Parked {
			r.Labelled = true
			c.label(NeedsHuman)
		}
		if r.Exists() {
			c.post(r)
		}
		if r.To != "" {
			c.State = r.To
		}
	}
	return "a loop"
}

var guest = Person{ID: "guest", Guest: true}

func TestPlanApproval(t *testing.T) {
	const waits, asksAgain, builds, goesBack = "wait person, 1", "wait person, 2", "run build, 1", "run spec, 1"
	says := func(bodies ...string) func(conversation) {
		return func(c conversation) {
			for _, body := range bodies {
				c.say(member, body)
			}
		}
	}
	approved := func(c conversation) { c.say(member, "approve"); c.settle() }
	for name, test := range map[string]struct {
		act  func(conversation)
		want string
	}{
		"an approval from before the plan": {says(), waits},
		"approved":                         {says(" Approve!\r\n"), builds},
		"by a stranger":                    {func(c conversation) { c.say(guest, "approve") }, waits},
		"quoted":                           {says("> approve"), waits},
		"a mere ok":                        {says("ok"), waits},
		"a command":                        {says("merge"), waits},
		"with a condition":                 {says("approve, if it is blue"), goesBack},
		"taken back":                       {says("approve", "Wait, make it blue"), goesBack},
		"after some words":                 {says("Nice.", "approve"), builds},
		"sent back with no fixes allowed":  {func(c conversation) { c.rules.MaxFixes = 0; c.say(member, "Blue") }, goesBack},
		"sent back by a note":              {func(c conversation) { c.post(Record{Outcome: Noted, Summary: "Blue"}); c.unlabel() }, goesBack},
		"no note approves":                 {func(c conversation) { c.post(Record{Outcome: Noted, Summary: "approve"}); c.unlabel() }, waits},
		"the label removed":                {conversation.unlabel, waits},
		"and then approved":                {func(c conversation) { c.unlabel(); c.settle(); approved(c) }, builds},
		"and then held by a person":        {func(c conversation) { c.unlabel(); c.settle(); c.label(NeedsHuman); approved(c) }, waits},
		"blocked":                          {func(c conversation) { c.label(Blocked); approved(c) }, waits},
		"stopped":                          {func(c conversation) { c.post(Record{Outcome: Stopped}); approved(c) }, waits},
		"moved off the route":              {func(c conversation) { c.State = Unstarted; c.say(member, "Blue") }, waits},
		"reworded before the reply":        {func(c conversation) { c.Description = "More"; approved(c) }, asksAgain},
		"reworded after it":                {func(c conversation) { approved(c); c.Title = "Other" }, asksAgain},
		"a new plan":                       {func(c conversation) { approved(c); c.post(Record{Stage: ReviewSpec, Outcome: Finished}) }, asksAgain},
		"rework needs no second approval":  {func(c conversation) { approved(c); c.post(Record{Stage: QA, Outcome: Rework, Commit: "c"}) }, builds},
		"no longer needed":                 {func(c conversation) { c.rules.ApprovePlan = false; c.unlabel() }, builds},
	} {
		c := conversation{newTicket(1, InBuild), rules()}
		c.rules.ApprovePlan = true
		c.post(Record{Stage: Spec, Outcome: Finished, Branch: "b"})
		c.say(member, "approve")
		c.settle()
		test.act(c)
		if got := c.settle(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAWaitingPlanIsNotInFlight(t *testing.T) {
	c := conversation{newTicket(1, InBuild), rules()}
	c.rules.MaxInFlight = 1
	c.label(NeedsPlanApproval)
	c.settle()
	c.unlabel()
	c.settle()
	plan := Plan([]*Snapshot{Read(c.Ticket, c.rules), Read(newTicket(2, Triage), c.rules)}, PlanContext{Now: epoch})
	if got := brief(plan[0].Step) + ", " + brief(plan[1].Step); got != "wait person, run spec" {
		t.Error(got)
	}
}

func TestAReplyInTheThreadOfAQuestion(t *testing.T) {
	const older, asked = "record0", "record1"
	const waits, resumes = "wait person, 2", "run qa, 2"
	answer := func(c conversation) { c.reply(member, asked, "Blue") }
	for name, test := range map[string]struct {
		act  func(conversation)
		want string
	}{
		"resumes":                {answer, resumes},
		"outside the thread":     {func(c conversation) { c.say(member, "Blue") }, waits},
		"to an older question":   {func(c conversation) { c.reply(member, older, "Large") }, waits},
		"approve, of no gate":    {func(c conversation) { c.say(member, "approve") }, waits},
		"by a stranger":          {func(c conversation) { c.reply(guest, asked, "Blue") }, waits},
		"with a holding label":   {func(c conversation) { c.label(WIP); answer(c) }, waits},
		"after a stop":           {func(c conversation) { c.post(Record{Outcome: Stopped}); answer(c) }, waits},
		"labelled again by hand": {func(c conversation) { answer(c); c.settle(); c.label(NeedsHuman); answer(c) }, waits},
		"labelled before it asked": {func(c conversation) {
			c.post(Record{Stage: QA, Summary: "Which?", Cause: Question}.Parked(""))
			c.reply(member, "record2", "Blue")
		}, "wait person, 3"},
	} {
		c := conversation{newTicket(1, InQA), rules()}
		for _, question := range []string{"Which size?", "Which colour?"} {
			c.post(Record{Stage: QA, Summary: question, Cause: Question, Labelled: true}.Parked(""))
		}
		c.label(NeedsHuman)
		test.act(c)
		if got := c.settle(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestNoRouteBuildsWithoutApproval(t *testing.T) {
	for route, want := range map[RouteKind]string{FullRoute: "run spec, 0", ShortRoute: "run spec, 0", StepRoute: "wait person, 1"} {
		c := conversation{newTicket(1, Triage), rules()}
		c.label(NeedsPlanApproval)
		c.label(Small)
		c.post(Record{Outcome: Admitted, Detail: Admission{Flight: "f", Route: route}})
		if got := c.settle(); got != want {
			t.Errorf("route %q: got %s, want %s", route, got, want)
		}
	}
}
