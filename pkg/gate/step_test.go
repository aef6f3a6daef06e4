package gate_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "bureau/pkg/gate"
	"bureau/pkg/ticket"
)

func TestSteps(t *testing.T) {
	type change = func(*Facts)
	recorded := func(outcome ticket.Outcome, cause ticket.Cause, commit string, age time.Duration) change {
		return func(f *Facts) {
			f.Ticket.Add(ticket.Record{Stage: ticket.Merge, Outcome: outcome, Cause: cause, Commit: commit, Visit: "now", At: f.Now.Add(-age)})
		}
	}
	told := func(cause ticket.Cause, commit string) change { return recorded(ticket.Awaiting, cause, commit, 0) }
	aged := func(age time.Duration) change { return func(f *Facts) { f.Pushed = f.Now.Add(-age) } }
	off := func(stage ticket.Stage) change { return func(f *Facts) { f.Ticket.Rules.Off[stage] = true } }
	labelled := func(label ticket.Label) change {
		return func(f *Facts) { f.Ticket.Labels = append(f.Ticket.Labels, label) }
	}
	reply := func(f *Facts) {
		f.Ticket.Feedback = []ticket.Comment{{Body: "merge", Author: operator, At: f.Now.Add(time.Second)}}
	}
	described := func(f *Facts) { f.Ticket.Description, f.Ticket.Writers = "merge", []ticket.Person{operator} }
	protected := func(f *Facts) { f.Changed, f.Guards.Scripts = []string{"test.sh"}, []string{"test.sh"} }
	wip := func(f *Facts) { f.PR.Labels = []string{"wip"} }
	held := recorded(ticket.Refused, ticket.OnHold, "abc", 0)
	unapproved := func(f *Facts) { f.Approved = false }
	behind := func(f *Facts) { f.Current, f.Updated = false, "next" }
	review := func(f *Facts) { f.Protection.Reviews = 1 }
	running := func(f *Facts) { f.CI = ran("push", "") }
	red := func(f *Facts) { f.CI = ran("push", "failure") }
	baseRed := func(f *Facts) { f.Base.State = Red }
	baseUnread := func(f *Facts) { f.Base = nil }
	base := func(conclusion string, attempt int) change {
		ci := ran("push", conclusion)
		ci.WorkflowRuns[0].Attempt = attempt
		return func(f *Facts) { f.Base = new(HealthOf(ci)) }
	}
	conflict := func(f *Facts) { f.Conflicts = []string{"a"} }
	hasQueue := func(f *Facts) { f.PR.Queue.Required = true }
	queued := func(f *Facts) { f.PR.Queue = Queue{Required: true, Queued: true} }
	entered := recorded(ticket.Started, ticket.Queued, "abc", 0)
	removed := func(reason string) change {
		return func(f *Facts) { f.PR.Queue = Queue{Required: true, LastRemoval: Removal{ID: "1", Reason: reason}} }
	}
	updated := func(times int, still time.Duration) change {
		return func(f *Facts) { f.Updates, f.BaseStill = times, still }
	}
	slowCI := func(f *Facts) {
		f.CI.CheckRuns[0].StartedAt, f.CI.CheckRuns[0].CompletedAt = f.Now.Add(-time.Hour), f.Now
	}

	for _, c := range []struct {
		name, want string
		changes    []change
	}{
		{"green", "land", nil},
		{"unreviewed", "post rework unreviewed", []change{reply, unapproved}},
		{"head lags", "poll", []change{func(f *Facts) { f.HeadTip = "def" }, unapproved}},
		{"comments", "post rework comments", []change{func(f *Facts) { f.Remarks = []Remark{{ID: 1, Thread: 1}} }}},
		{"small talk", "screen", []change{func(f *Facts) { f.Remarks = []Remark{{ID: 1}} }}},
		{"conflict", "post rework conflict", []change{func(f *Facts) { f.Conflicts = []string{"a"} }}},
		{"red", "rerun-ci rework ci", []change{red, reply}},
		{"red with merge off", "rerun-ci rework ci", []change{red, off(ticket.Merge)}},
		{"red, and still running", "poll", []change{red, func(f *Facts) { f.CI.Statuses = []Status{{Context: "e2e", State: "pending"}} }}},
		{"red, and just rerun", "poll", []change{red, recorded(ticket.Rerun, "", "abc", 0)}},
		{"red again", "fix-ci rework ci", []change{red, recorded(ticket.Rerun, "", "abc", time.Minute)}},
		{"red and behind", "update", []change{red, behind}},
		{"red, and not to be fixed", "post refused", []change{red, labelled(ticket.NoCIFix)}},
		{"red on a red base", "report-base", []change{red, baseRed}},
		{"behind", "update", []change{behind}},
		{"behind a red base", "report-base", []change{behind, baseRed}},
		{"behind an unread base", "read-base", []change{behind, baseUnread}},
		{"behind, as only GitHub thinks", "poll", []change{func(f *Facts) { f.PR.MergeState = "BEHIND" }}},
		{"labelled", "post refused hold", []change{wip, behind}},
		{"labelled, and told", "hold", []change{wip, red, unapproved, held}},
		{"labelled, with comments", "post rework comments", []change{wip, held, func(f *Facts) { f.Remarks = []Remark{{ID: 1, Objects: true}} }}},
		{"released", "land", []change{held}},
		{"released after hours, and running", "post started", []change{held, running, aged(3 * time.Hour)}},
		{"changes requested", "post awaiting review", []change{func(f *Facts) { f.PR.Reviews = []Review{{State: "CHANGES_REQUESTED"}} }}},
		{"purged", "post awaiting purged", []change{reply, func(f *Facts) { f.Purged = []string{"old"} }}},
		{"protected, and the reply came first", "post awaiting protected", []change{protected, reply}},
		{"running", "poll", []change{running, aged(time.Hour / 2), baseUnread}},
		{"slow", "straggle", []change{running, aged(90 * time.Minute)}},
		{"never started", "straggle", []change{func(f *Facts) { f.CI = CI{} }, aged(time.Hour / 2)}},
		{"never finished", "post parked ci", []change{running, aged(3 * time.Hour)}},
		{"behind, with a queue", "enqueue started queued", []change{hasQueue, behind}},
		{"on record, and not yet queued", "enqueue", []change{hasQueue, entered}},
		{"queued for days", "straggle", []change{entered, queued, behind, running, aged(100 * time.Hour)}},
		{"queued, and GitHub says blocked", "straggle", []change{entered, queued, func(f *Facts) { f.PR.MergeState = "BLOCKED" }}},
		{"queued, and labelled", "dequeue dequeued", []change{entered, queued, wip}},
		{"queued, and in conflict", "dequeue dequeued", []change{entered, queued, conflict}},
		{"queued by a person", "straggle", []change{queued, off(ticket.Merge)}},
		{"queued, with its record deleted", "post started queued", []change{queued}},
		{"thrown out of the queue", "post refused", []change{entered, removed("failed_checks")}},
		{"thrown out, on record", "enqueue started queued", []change{entered, removed(""), recorded(ticket.Refused, "", "abc", 0)}},
		{"taken out by a person", "post awaiting taken-out", []change{entered, removed("manual")}},
		{"taken out, and wanted again", "enqueue started queued", []change{entered, removed("manual"), told(ticket.TakenOut, "abc"), reply}},
		{"merged by the queue, as the state will show", "straggle", []change{entered, removed("merged")}},
		{"behind, after a person's review", "update started turn", []change{behind, told(ticket.HumanReview, "abc")}},
		{"out of updates", "post awaiting busy-base", []change{behind, updated(3, time.Second)}},
		{"out of updates, and told", "hold", []change{behind, updated(3, 0), told(ticket.BusyBase, "abc")}},
		{"out of updates, on a quiet base", "update", []change{behind, updated(3, time.Minute)}},
		{"quiet, but for less than CI takes", "post awaiting busy-base", []change{behind, updated(3, time.Minute), slowCI}},
		{"quiet, as it was twice before", "post awaiting busy-base", []change{behind, updated(5, time.Minute)}},
		{"quiet all night", "update", []change{behind, updated(50, 9*time.Hour)}},
		{"red, and out of updates", "rerun-ci rework ci", []change{red, behind, updated(3, 0)}},
		{"base red once", "rerun-base", []change{base("failure", 1)}},
		{"base running again", "poll", []change{base("", 2)}},
		{"base red twice", "report-base", []change{base("failure", 2)}},
		{"red base", "report-base", []change{baseRed}},
		{"unread base", "read-base", []change{baseUnread}},
		{"unproven base", "poll", []change{func(f *Facts) {
			f.Base = &BaseHealth{State: Pending, LastMerge: LastMerge{Since: f.Now, Unproven: true}}
		}}},
		{"no merge method", "park", []change{func(f *Facts) { f.Protection.Forbidden = Methods }}},
		{"held ticket", "hold", []change{labelled(ticket.Blocked)}},
		{"protected", "post awaiting protected", []change{protected, described}},
		{"protected, and cleared", "land", []change{protected, told(ticket.Protected, "abc"), reply}},
		{"merge off", "post awaiting merge-off", []change{off(ticket.Merge)}},
		{"merge off, and updated since", "hold", []change{off(ticket.Merge), told(ticket.MergeOff, "older")}},
		{"review off", "hold", []change{off(ticket.Merge), off(ticket.CodeReview), described, told(ticket.MergeOff, "abc")}},
		{"needs a review", "hold", []change{review, told(ticket.HumanReview, "abc")}},
		{"needs it again", "post awaiting review", []change{review, told(ticket.HumanReview, "older")}},
		{"a reply is no review", "post awaiting review", []change{review, told(ticket.HumanReview, "abc"), reply}},
	} {
		f := green()
		for _, change := range c.changes {
			change(&f)
		}
		v := Decide(f, strict)
		step := v.Step
		if got := strings.TrimSpace(fmt.Sprint(step.Action, " ", step.Record.Outcome, " ", step.Record.Cause)); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
		if (v.Decision == Merge) != (step.Action == Land || step.Action == Enqueue) {
			t.Errorf("%s: the decision is %s, and the step %s", c.name, v.Decision, step.Action)
		}
		// Otherwise the stage would be started for ever, to do nothing.
		if next := ticket.Next(f.Ticket, f.Now); step.Action == Hold && next.Do != ticket.Wait {
			t.Errorf("%s: the stage holds, and the next step is to %s", c.name, next.Do)
		}
	}
}
