package stages

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

func TestRule(t *testing.T) {
	type change = func(*survey)
	operator, now := ticket.Person{ID: "operator"}, time.Now()
	because := func(decision gate.Decision, kinds ...gate.Kind) change {
		return func(v *survey) {
			v.verdict.Decision, v.verdict.Failed = decision, []gate.Check{{RunID: 1}}
			for _, kind := range kinds {
				v.verdict.Reasons = append(v.verdict.Reasons, gate.Reason{Kind: kind})
			}
		}
	}
	told := func(cause ticket.Cause, commit string) change {
		return func(v *survey) {
			v.Add(ticket.Record{Stage: ticket.Merge, Outcome: ticket.Awaiting, Cause: cause, Commit: commit, Visit: "now", At: now})
		}
	}
	aged := func(age time.Duration) change { return func(v *survey) { v.pushed = now.Add(-age) } }
	off := func(stage ticket.Stage) change { return func(v *survey) { v.Rules.Off[stage] = true } }
	reply := func(v *survey) {
		v.Feedback = []ticket.Comment{{Body: "merge", Author: operator, At: now.Add(time.Second)}}
	}
	described := func(v *survey) { v.Description, v.Writers = "merge", []ticket.Person{operator} }
	protected := func(v *survey) { v.protected = []string{"test.sh"} }
	updated := func(v *survey) { v.updated = "next" }
	review, running := because(gate.Wait, gate.NeedsReview), because(gate.Wait, gate.CIPending)

	for _, c := range []struct {
		name, want string
		changes    []change
	}{
		{"green", "land", nil},
		{"unreviewed", "tell rework unreviewed", []change{reply, func(v *survey) { v.facts.Approved = false }}},
		{"head lags", "poll", []change{because(gate.Wait, gate.HeadMoved), func(v *survey) { v.facts.Approved = false }}},
		{"comments", "tell rework comments", []change{func(v *survey) { v.remarks = []github.Remark{{ID: 1}} }}},
		{"conflict", "tell rework conflict", []change{func(v *survey) { v.conflicts = []string{"a"} }}},
		{"red", "mendCI", []change{because(gate.Refuse, gate.CIRed), reply}},
		{"red with merge off", "mendCI", []change{because(gate.Refuse, gate.CIRed), off(ticket.Merge)}},
		{"red, and still running", "poll", []change{because(gate.Refuse, gate.CIRed, gate.CIPending)}},
		{"behind", "update", []change{because(gate.Refuse, gate.Behind), updated}},
		{"behind, as only GitHub thinks", "poll", []change{because(gate.Refuse, gate.Behind)}},
		{"labelled", "tell refused", []change{because(gate.Refuse, gate.Label, gate.Behind), updated}},
		{"running", "poll", []change{running, aged(time.Hour / 2)}},
		{"slow", "straggle", []change{running, aged(90 * time.Minute)}},
		{"never started", "straggle", []change{because(gate.Wait, gate.CIMissing), aged(time.Hour / 2)}},
		{"never finished", "tell parked ci", []change{running, aged(3 * time.Hour)}},
		{"queued", "poll", []change{func(v *survey) { v.queued = true }}},
		{"protected", "tell awaiting protected", []change{protected, described}},
		{"protected, and cleared", "land", []change{protected, told(ticket.Protected, "head"), reply}},
		{"merge off", "tell awaiting merge-off", []change{off(ticket.Merge)}},
		{"merge off, and updated since", "hold", []change{off(ticket.Merge), told(ticket.MergeOff, "older")}},
		{"review off", "hold", []change{off(ticket.Merge), off(ticket.CodeReview), described, told(ticket.MergeOff, "head")}},
		{"needs a review", "hold", []change{review, told(ticket.HumanReview, "head")}},
		{"needs it again", "tell awaiting review", []change{review, told(ticket.HumanReview, "older")}},
		{"a reply is no review", "tell awaiting review", []change{review, told(ticket.HumanReview, "head"), reply}},
	} {
		v := &survey{
			Snapshot: &ticket.Snapshot{
				Ticket: &ticket.Ticket{Place: ticket.Place{State: ticket.InMerge, Visit: "now"}, Labels: []ticket.Label{ticket.Lane}},
				Rules:  &ticket.Rules{Self: operator, Off: map[ticket.Stage]bool{}, MergeState: true},
			},
			cfg: &config.Config{}, now: now, pushed: now, tips: workspace.Tips{Head: "head"},
			facts: gate.Facts{PR: &gate.PR{}, Approved: true}, verdict: gate.Verdict{Decision: gate.Merge},
		}
		v.cfg.Agents.FixCI, v.cfg.Agents.FixConflicts = true, true
		v.Add(ticket.Record{Stage: ticket.CodeReview, Outcome: ticket.Finished, Commit: "head", At: now})
		for _, change := range c.changes {
			change(v)
		}
		r := v.rule()
		move := []string{"hold", "poll", "straggle", "tell", "mendCI", "update", "land"}[r.move]
		if got := strings.TrimSpace(fmt.Sprint(move, " ", r.record.Outcome, " ", r.record.Cause)); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
		// Otherwise the stage would be started for ever, to do nothing.
		if step := ticket.Next(v.Snapshot, now); r.move == hold && step.Do != ticket.Wait {
			t.Errorf("%s: the stage holds, and the next step is to %s", c.name, step.Do)
		}
	}
}
