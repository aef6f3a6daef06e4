package ticket

import (
	"fmt"
	"testing"
	"time"
)

func TestTheRouteFitsTheSize(t *testing.T) {
	spec := func(small bool, to State) Record {
		return Record{Stage: Spec, Outcome: Finished, To: to, Detail: Scope{Small: small}}
	}
	built := func(small bool, to State) Record {
		return Record{Stage: Build, Outcome: Finished, To: to, Visit: "before", Detail: Scope{Small: small}}
	}
	const short, whole = "[build code-review merge]", "[spec spec-review build qa code-review merge]"
	for name, c := range map[string]struct {
		state   State
		labels  []Label
		records Records
		ahead   string
	}{
		"normal":                         {Triage, nil, nil, whole},
		"labelled":                       {Triage, []Label{"Small"}, nil, short},
		"labelled, with design":          {Triage, []Label{Small, NeedsUX}, nil, "[spec ux build code-review merge]"},
		"labelled, after research":       {Triage, []Label{Small}, Records{{Stage: Research, Outcome: Finished}}, "[spec build code-review merge]"},
		"small by its spec":              {InBuild, nil, Records{spec(true, InBuild)}, short},
		"spec being redone":              {Triage, nil, Records{spec(true, InBuild)}, whole},
		"redone as normal":               {SpecReview, nil, Records{spec(true, InBuild), spec(false, SpecReview)}, "[spec-review build qa code-review merge]"},
		"labelled after the spec":        {SpecReview, []Label{Small}, Records{spec(false, SpecReview)}, short},
		"labelled after the build":       {InQA, []Label{Small}, Records{built(false, InQA)}, "[qa code-review merge]"},
		"unlabelled in the build":        {InBuild, nil, Records{{Stage: Build, Outcome: Partial, NoSpec: true}}, "[build qa code-review merge]"},
		"unlabelled after the build":     {BuildReview, nil, Records{built(true, BuildReview)}, "[qa code-review merge]"},
		"moved past QA by a person":      {BuildReview, nil, Records{built(false, InQA)}, "[code-review merge]"},
		"moved to QA by a person":        {InQA, []Label{Small}, Records{built(true, BuildReview)}, "[qa code-review merge]"},
		"small again after QA objected":  {InQA, []Label{Small}, Records{{Stage: QA, Outcome: Rework, To: InBuild}, built(true, InQA)}, "[qa code-review merge]"},
		"checked, and waiting to review": {BuildReview, []Label{Small}, Records{built(true, BuildReview)}, "[code-review merge]"},
	} {
		s := Read(&Ticket{State: c.state, Visit: "now", LastVisit: "before", Labels: append(c.labels, Lane)}, &Rules{MergeState: true})
		for _, r := range c.records {
			s.Add(r)
		}
		ahead := s.Ahead()
		if got := fmt.Sprint(ahead); got != c.ahead {
			t.Errorf("%s: ahead are %s, want %s", name, got, c.ahead)
		}
		step := decider{s, time.Now()}.work()
		if step.Do == Write {
			step.Stage = step.Record.To.Stage()
		}
		if step.Stage != ahead[0] {
			t.Errorf("%s: the next step is %+v, but ahead are %v", name, step, ahead)
		}
	}
}

func TestOnlyPassesThatTickNoMoreTasksPark(t *testing.T) {
	for parksAt, ticks := range map[int][]int{3: {0, 0, 0}, 4: {1, 2, 0, 2}, 7: {1, 2, 3, 4, 5, 0, 0}} {
		s := Read(&Ticket{}, &Rules{MaxPasses: 3})
		for i, ticked := range ticks {
			pass := s.Capped(Record{Stage: Build, Outcome: Partial, Detail: Scope{Ticked: ticked}})
			if parked := pass.Outcome == Parked; parked != (i+1 == parksAt) {
				t.Errorf("%v: pass %d is %s", ticks, i+1, pass.Outcome)
			}
			s.Add(pass)
		}
	}
}

func TestALaterAttemptSettlesAnEarlierOne(t *testing.T) {
	var h History
	for i, r := range (Records{
		{Stage: CodeReview, Outcome: Rework, To: InBuild, Title: "findings"},
		{Stage: Build, Outcome: Crashed, Title: "old crash"},
		{Stage: Build, Outcome: Partial, Title: "old pass"},
		{Stage: Build, Outcome: Parked, Cause: Question, Title: "question", Summary: "Why?"},
		{Stage: Build, Outcome: Partial, Title: "pass"},
		{Stage: Build, Outcome: Crashed, Title: "crash"},
		{Stage: Build, Outcome: Parked, Cause: OverBudget, Title: "money"},
	}) {
		r.ID = fmt.Sprint(i)
		h.Add(r)
	}
	var titles []string
	for _, r := range h.StillOpen(Build) {
		titles = append(titles, r.Title)
	}
	if got := fmt.Sprint(titles); got != "[findings pass crash]" {
		t.Errorf("still open: %s", got)
	}
}

func TestASizeSaysWhoGaveIt(t *testing.T) {
	spec := func(small bool) Record { return Record{Stage: Spec, Outcome: Finished, Detail: Scope{Small: small}} }
	for want, c := range map[string]struct {
		label   Label
		records Records
	}{
		"":                     {Lane, nil},
		"Small, by its label":  {Small, nil},
		"Small, by its flight": {Lane, Records{{Outcome: Admitted, Detail: Admission{Route: ShortRoute}}}},
		"Small, by its spec":   {Lane, Records{spec(true)}},
		"Split into 3 parts":   {Lane, Records{{Stage: Spec, Outcome: Finished, Detail: Split{Parts: 3}}}},
		"Normal size":          {Lane, Records{spec(false)}},

		"Normal size, though it was called small": {Small, Records{{Stage: Build, Outcome: Finished}}},
	} {
		s := Read(&Ticket{State: InBuild, Labels: []Label{c.label}}, &Rules{})
		for _, r := range c.records {
			s.Add(r)
		}
		if got := s.SizeInWords(); got != want {
			t.Errorf("the size is %q, want %q", got, want)
		}
	}
}
