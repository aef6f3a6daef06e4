package ticket

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var (
	epoch    = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	operator = Person{ID: "operator"}
	member   = Person{ID: "member"}
)

func rules() *Rules {
	return &Rules{
		Repo: "acme/shop", Team: "EXP", Self: operator, Off: map[Stage]bool{}, MergeState: true,
		MaxReviews: 3, MaxFixes: 3, MaxPasses: 3, MaxUSD: 25,
	}
}

func newTicket(number int, state State, records ...Record) *Ticket {
	key := fmt.Sprint("EXP-", number)
	t := &Ticket{
		ID: key, Key: key, Team: "EXP", Labels: []Label{Lane}, Created: epoch.Add(time.Duration(number)),
		State: state, StateName: state.Name(), Visit: "now", LastVisit: "before", Since: epoch,
	}
	for _, r := range records {
		t.say(operator, r.Render())
	}
	return t
}

func (t *Ticket) say(who Person, body string) {
	t.Comments = append(t.Comments, Comment{Body: body, Author: who, At: epoch.Add(time.Duration(len(t.Comments)+1) * time.Second)})
}

func brief(s Step) string {
	if s.Do == Run {
		return "run " + string(s.Stage)
	}
	return strings.Join(strings.Fields(fmt.Sprint(s.Do, " ", s.Hold, " ", s.Record.Outcome, " ", s.Record.To)), " ")
}

var (
	approved = Record{Stage: CodeReview, Outcome: Finished, Commit: "abc", To: InMerge, Visit: "before", Branch: "b"}
	told     = Record{Stage: Merge, Outcome: Awaiting, Cause: MergeOff, Visit: "now"}
	merged   = Record{Stage: Merge, Outcome: Merged, To: Done, Visit: "old", Branch: "b"}
)

func TestNext(t *testing.T) {
	type change = func(*Ticket, *Rules)
	off := func(stage Stage) change { return func(_ *Ticket, r *Rules) { r.Off[stage] = true } }
	reply := func(who Person, body string) change {
		return func(t *Ticket, r *Rules) { r.Off[Merge], r.Deploys = true, true; t.say(who, body) }
	}
	blocker := func(state State) change {
		return func(t *Ticket, _ *Rules) { t.Blockers = []Link{{Key: "EXP-9", State: state}} }
	}
	for _, c := range []struct {
		name    string
		state   State
		records []Record
		change  change
		want    string
	}{
		{"new", Triage, nil, nil, "run spec"},
		{"unclaimed in Spec", InSpec, nil, nil, "run spec"},
		{"Triage is not consent", Triage, nil, func(t *Ticket, _ *Rules) { t.Labels = nil }, "ignore"},
		{"delegated, not yet vetted", Triage, nil, func(t *Ticket, _ *Rules) { t.Labels, t.Delegated = nil, true }, "ignore"},
		{"spec off", Triage, nil, off(Spec), "write build"},
		{"qa off", InQA, nil, off(QA), "write build_review"},
		{"implement off", InBuild, nil, off(Build), "wait person"},
		{"killed before the move", InBuild, []Record{{Stage: Build, Outcome: Finished, To: InQA, Visit: "now"}}, nil, "write qa"},
		{"dragged back", InBuild, []Record{{Stage: Build, Outcome: Finished, To: InQA, Visit: "old"}}, nil, "run build"},
		{"trapped", Triage, []Record{{Stage: QA, Outcome: Crashed, To: Triage, Visit: "before"}}, nil, "write qa"},
		{"sent to Triage after a crash", Triage, []Record{{Stage: QA, Outcome: Crashed, To: Triage, Visit: "old"}}, nil, "run spec"},
		{"open blocker", Triage, nil, blocker(InQA), "wait blocker"},
		{"finished blocker", Triage, nil, blocker(Done), "run spec"},
		{"cancelled blocker", Triage, nil, blocker(Canceled), "write parked"},
		{"waived blocker", Triage, []Record{{Stage: Spec, Outcome: Parked, Cause: DeadBlocker, Detail: DeadBlockers{[]string{"EXP-9"}}}}, blocker(Canceled), "run spec"},
		{"open sub-issue", Triage, nil, func(t *Ticket, _ *Rules) { t.Children = []Link{{Key: "EXP-9", State: Triage, Admitted: true}} }, "wait blocker"},
		{"over budget", InQA, []Record{{Stage: Build, Outcome: Finished, USD: 25}}, nil, "write parked"},
		{"resumed", InQA, []Record{{Stage: Build, Outcome: Finished, USD: 25}, {Stage: QA, Outcome: Parked}}, nil, "run qa"},
		{"undelivered alert", InQA, []Record{{Stage: QA, Outcome: Parked}}, func(t *Ticket, r *Rules) { t.Labels, r.Alerts = []Label{Lane, "Needs-Human"}, true }, "notify"},
		{"off the route", Elsewhere, []Record{approved}, nil, "write awaiting"},
		{"forged approval", InMerge, nil, func(t *Ticket, _ *Rules) { t.say(member, approved.Render()) }, "write rework build_review"},
		{"approved", InMerge, []Record{approved}, nil, "run merge"},
		{"approved with no Merge state", BuildReview, []Record{{Stage: CodeReview, Outcome: Finished, Commit: "abc", Visit: "now"}}, func(_ *Ticket, r *Rules) { r.MergeState = false }, "run merge"},
		{"told once", InMerge, []Record{approved, told}, off(Merge), "wait pull-request"},
		{"merge switched on", InMerge, []Record{approved, told}, nil, "run merge"},
		{"no-merge is remembered", InMerge, []Record{{Outcome: NoMerge}, approved, told}, nil, "wait pull-request"},
		{"approver says merge", InMerge, []Record{approved, told}, reply(operator, "merge"), "run merge"},
		{"member says merge", InMerge, []Record{approved, told}, reply(member, "merge"), "wait pull-request"},
		{"follow-up", InMerge, []Record{approved, {Outcome: Noted, Summary: "also this"}}, nil, "write build"},
		{"stopped", InBuild, []Record{{Outcome: Stopped}}, nil, "wait person"},
		{"stopped, and asked a question", InBuild, []Record{{Outcome: Stopped}, {Outcome: Noted, Cause: Question}}, nil, "wait person"},
		{"revived", InBuild, []Record{{Outcome: Stopped}, {Outcome: Noted}}, nil, "run build"},
		{"moved back after the merge", InBuild, []Record{merged}, nil, "write merged done"},
		{"moved back twice", InBuild, []Record{merged, merged}, nil, "write parked"},
		{"deploy", Done, []Record{merged}, reply(operator, "deploy"), "run deploy"},
		{"deploy cut off", Done, []Record{merged, {Stage: Deploy, Outcome: Started}}, nil, "write crashed"},
		{"deploy too late", Done, []Record{merged}, func(t *Ticket, r *Rules) { reply(operator, "deploy")(t, r); t.Since = epoch.Add(-DeployWindow) }, "ignore"},
		{"edited description", Done, []Record{merged}, func(t *Ticket, r *Rules) {
			r.Deploys, t.Description, t.Writers = true, "deploy", []Person{operator, member}
		}, "ignore"},
		{"another repository's", InQA, []Record{{Outcome: Admitted, Repo: "acme/api"}}, nil, "ignore"},
		{"routing tie", Triage, nil, func(_ *Ticket, r *Rules) { r.Rivals = []Inbox{{Repo: "acme/api", Team: "EXP"}} }, "wait routing"},
	} {
		ticket, r := newTicket(1, c.state, c.records...), rules()
		if c.change != nil {
			c.change(ticket, r)
		}
		if step := Next(Read(ticket, r), epoch.Add(time.Hour)); brief(step) != c.want {
			t.Errorf("%s: %s (%s), want %s", c.name, brief(step), step.Why, c.want)
		}
	}
}

func TestAMergeReplyCoversOneCommit(t *testing.T) {
	ticket := newTicket(1, InMerge, approved)
	ticket.say(operator, "merge")
	if !Read(ticket, rules()).Cleared() {
		t.Error("the reply does not clear the commit before it")
	}
	later := approved
	later.Commit = "def"
	ticket.say(operator, later.Render())
	if Read(ticket, rules()).Cleared() {
		t.Error("the reply clears a later commit")
	}
}

func TestARequestCountsFromWhenItWasWritten(t *testing.T) {
	ticket := newTicket(1, InMerge, approved)
	reviewed := Read(ticket, rules()).Approval().At
	for written, want := range map[time.Duration]bool{-time.Second: false, time.Second: true} {
		s := Read(ticket, rules())
		s.Add(Record{Outcome: Asked, Detail: Request{MergeIt}, Heard: reviewed.Add(written).UnixMilli(), At: reviewed.Add(time.Minute)})
		if s.Cleared() != want {
			t.Errorf("written %s after the review: want %v", written, want)
		}
	}
}

func planned(r *Rules, c PlanContext, tickets ...*Ticket) string {
	var board []*Snapshot
	for _, t := range tickets {
		board = append(board, Read(t, r))
	}
	var steps []string
	for _, e := range Plan(board, c) {
		steps = append(steps, e.Key+" "+brief(e.Step))
	}
	return strings.Join(steps, "; ")
}

func TestPlan(t *testing.T) {
	check := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	low := newTicket(3, Triage)
	low.Priority = 4
	capped := rules()
	capped.MaxInFlight = 2
	check(planned(capped, PlanContext{}, newTicket(2, Triage), newTicket(1, Triage), low, newTicket(4, InQA)),
		"EXP-4 run qa; EXP-3 run spec; EXP-1 wait turn; EXP-2 wait turn")

	names := Record{Stage: Spec, Outcome: Finished, Detail: Scope{Files: []string{"a.go"}}}
	first, second := newTicket(1, InBuild, names), newTicket(2, InBuild, names)
	check(planned(rules(), PlanContext{}, first, second), "EXP-1 run build; EXP-2 wait turn")
	first.Labels = append(first.Labels, NeedsHuman)
	check(planned(rules(), PlanContext{}, first, second), "EXP-1 wait person; EXP-2 run build")

	late, early := newTicket(1, InMerge, names, approved), newTicket(2, InMerge, approved)
	check(planned(rules(), PlanContext{}, late, early), "EXP-1 wait turn; EXP-2 run merge")
	check(planned(rules(), PlanContext{Deferred: map[string]string{"EXP-2": "refused"}}, late, early), "EXP-1 run merge; EXP-2 wait later")
}

func BenchmarkPlan(b *testing.B) {
	reviewed, _ := ParseRecord(Comment{Body: storedV1})
	for _, n := range []int{600, 6000} {
		var tickets []*Ticket
		for i := range n {
			tickets = append(tickets, newTicket(i, Route[i%9], reviewed, approved))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				planned(rules(), PlanContext{}, tickets...)
			}
		})
	}
}
