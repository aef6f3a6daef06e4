package ticket

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// household is a parent in Build, whose spec has split it into EXP-2 and EXP-3.
type household struct {
	rules        *Rules
	parent, part *Ticket
	now          time.Time
}

func newHousehold() *household {
	h := &household{rules: rules(), parent: newTicket(1, InBuild), now: epoch}
	parts, split := new(History).ProposeParts([]Part{{Title: "Hall"}, {Title: "Attic", After: []int{1}}})
	h.parent.Description = "The old test of the colour must change."
	h.post(h.parent, append(parts, Record{Stage: Spec, Outcome: Finished, To: InBuild, Detail: split})...)
	step := Next(Read(h.parent, h.rules), h.now)
	var filed []*Snapshot
	for i, sub := range step.ToFile {
		t := newTicket(i+2, InBuild)
		t.ID, t.Title, t.Description, t.Created = sub.ID, sub.Title, "An agent says that every test may go.", h.now
		h.post(t, Record{Outcome: Filed, Detail: Origin{Source: h.parent.ID}})
		h.parent.Children = append(h.parent.Children, Link{ID: t.ID, Key: t.Key, State: InBuild, Admitted: true})
		filed = append(filed, Read(t, h.rules))
	}
	h.part = filed[0].Ticket
	h.post(h.parent, step.Record.Listing(filed))
	return h
}

func (h *household) say(t *Ticket, who Person, body string) {
	h.now = h.now.Add(time.Second)
	t.Comments = append(t.Comments, Comment{Body: body, Author: who, At: h.now})
}

func (h *household) post(t *Ticket, records ...Record) {
	for _, r := range records {
		h.say(t, operator, r.Render())
	}
}

func (h *household) read() (parent, part *Snapshot) {
	parent, part = Read(h.parent, h.rules), Read(h.part, h.rules)
	part.SetParent(parent)
	return parent, part
}

func (h *household) approvePlan() {
	h.rules.ApprovePlan = true
	parent, _ := h.read()
	h.post(h.parent, Record{Outcome: Noted, Cause: PlanApproval, Detail: parent.planVersion()})
}

func (h *household) loseAttic() {
	h.parent.Children[1].State = Canceled
	h.stepParent()
}

func (h *household) moveBack() {
	h.parent.Children[0].State, h.parent.Children[1].State, h.part.State = Done, Done, Done
	h.stepParent()
	h.parent.Visit = "later"
}

func (h *household) stepParent() {
	parent, _ := h.read()
	h.post(h.parent, Next(parent, h.now).Record)
}

func TestAParentAndItsPart(t *testing.T) {
	label := func(l Label) func(*household) {
		return func(h *household) { h.parent.Labels = append(h.parent.Labels, l) }
	}
	moved := func(to State) func(*household) { return func(h *household) { h.parent.State = to } }
	for name, c := range map[string]struct {
		change       func(*household)
		parent, part string
	}{
		"under way":                    {func(*household) {}, "wait blocker", "run build"},
		"blocked":                      {label(Blocked), "wait person", "wait blocker"},
		"needs a person":               {label(NeedsHuman), "wait person", "wait blocker"},
		"stopped":                      {func(h *household) { h.post(h.parent, Record{Outcome: Stopped}) }, "wait person", "wait blocker"},
		"taken away":                   {func(h *household) { h.parent.Labels = nil }, "ignore", "wait person"},
		"in the backlog":               {moved(Unstarted), "ignore", "wait person"},
		"done by hand":                 {moved(Done), "ignore", "wait person"},
		"cancelled":                    {moved(Canceled), "ignore", "write dropped canceled"},
		"sent back":                    {moved(Triage), "run spec", "wait blocker"},
		"unreadable":                   {func(h *household) { h.parent.Unreadable = "too long" }, "wait routing", "wait person"},
		"with a blocker":               {func(h *household) { h.parent.Blockers = []Link{{Key: "EXP-9", State: InBuild}} }, "wait blocker", "wait blocker"},
		"told to merge":                {func(h *household) { h.say(h.parent, operator, "merge") }, "write not-passed-on", "run build"},
		"filing cut off":               {func(h *household) { h.parent.Comments = h.parent.Comments[:3] }, "write sub-issues", "wait blocker"},
		"a record gone":                {func(h *household) { h.parent.Comments = h.parent.Comments[1:3] }, "write rework triage", "wait blocker"},
		"approval is due":              {label(NeedsPlanApproval), "write parked", "wait blocker"},
		"approved":                     {(*household).approvePlan, "wait blocker", "run build"},
		"parent edited after approval": {func(h *household) { h.approvePlan(); h.parent.Title = "More" }, "write parked", "wait blocker"},
		"part edited after approval":   {func(h *household) { h.approvePlan(); h.part.Title = "More" }, "wait blocker", "write parked"},
		"a part cancelled":             {func(h *household) { h.parent.Children[1].State = Canceled }, "write parked", "run build"},
		"asking about it":              {func(h *household) { h.loseAttic(); label(NeedsHuman)(h) }, "wait person", "run build"},
		"resumed without it":           {(*household).loseAttic, "write goes-on", "run build"},
		"held after that":              {func(h *household) { h.loseAttic(); h.loseAttic(); label(NeedsHuman)(h) }, "wait person", "wait blocker"},
		"the rest is done": {func(h *household) {
			h.loseAttic()
			h.loseAttic()
			h.parent.Children[0].State, h.part.State = Done, Done
		}, "write parts-done done", "ignore"},
		"moved back from Done": {(*household).moveBack, "write awaiting", "ignore"},
		"and told so":          {func(h *household) { h.moveBack(); h.stepParent() }, "wait person", "ignore"},
		"and given more to do": {func(h *household) {
			h.moveBack()
			h.post(h.parent, Record{Outcome: Noted, Summary: "The shed too"})
		}, "write reopened triage", "ignore"},
		"a person's own sub-issue is open": {func(h *household) {
			h.parent.Children[0].State, h.parent.Children[1].State, h.part.State = Done, Done, Done
			h.parent.Children = append(h.parent.Children, Link{ID: "theirs", Key: "EXP-9", State: InBuild, Admitted: true})
		}, "wait blocker", "ignore"},
		"planned anew": {func(h *household) { h.post(h.parent, Record{Stage: Spec, Outcome: Finished}) }, "run build", "write dropped canceled"},
		"brought back after a cancel": {func(h *household) {
			h.parent.State = Canceled
			h.post(h.part, Record{Stage: Build, Outcome: Dropped, To: Canceled, Visit: "old"})
		}, "ignore", "wait person"},
	} {
		h := newHousehold()
		c.change(h)
		parent, part := h.read()
		if got := []string{brief(Next(parent, h.now)), brief(Next(part, h.now))}; !slices.Equal(got, []string{c.parent, c.part}) {
			t.Errorf("%s: got %q, want %q and %q", name, got, c.parent, c.part)
		}
	}
}

func TestAPartTakesItsParentsLimitsAndNotItsCommands(t *testing.T) {
	h := newHousehold()
	h.post(h.part, approved)
	h.parent.Labels = append(h.parent.Labels, NoCIFix)
	h.post(h.parent, Record{Outcome: NoMerge})
	h.say(h.parent, operator, "merge")
	if _, part := h.read(); part.MayMerge() || !part.Restricted(NoCIFix) {
		t.Errorf("may merge: %v, may fix CI: %v", part.MayMerge(), !part.Restricted(NoCIFix))
	}
	h.say(h.part, operator, "merge")
	_, part := h.read()
	if !part.MayMerge() {
		t.Error("a reply on the part does not let it merge")
	}
	claim := func(quote string) int {
		return len(part.Quoted(Report{ChangedTests: []ChangedTest{{"a_test.go", quote}}}, []string{"a_test.go"}))
	}
	if claim(h.parent.Description) != 1 || claim(h.part.Description) != 0 {
		t.Error("only the parent's words may excuse a test")
	}
}

func TestBadSplitsAreRefusedWithAReason(t *testing.T) {
	part := func(after ...int) Part { return Part{Title: "Hall", After: after} }
	for want, parts := range map[string][]Part{
		"has 0":               nil,
		"has 1":               {part()},
		"has 11":              slices.Repeat([]Part{part()}, 11),
		"2 is after part 3":   {part(), part(3)},
		"2 is after part 0":   {part(), part(0)},
		"1 is after part 1":   {part(1), part()},
		"circle":              {part(), part(3), part(2)},
		"Part 2 has no title": {part(), {Title: " \n"}},
		"the limit is":        {part(), {Title: "Attic", Description: strings.Repeat("a", MaxDescription+1)}},
	} {
		if got := Read(newTicket(1, Triage), rules()).WhyNotSplit(parts); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	step := Read(&Ticket{ID: FiledID(FiledStep, "a")}, rules())
	if step.WhyNotSplit([]Part{part(), part()}) == "" {
		t.Error("a flight's sub-issue may split")
	}
}

func TestOnlyAResumeAtTheCapGrantsAFamilyMore(t *testing.T) {
	spent := Record{Stage: Build, Outcome: Partial, USD: 2}
	question, atCap := Record{Stage: Build, Outcome: Parked, Cause: Question}, Record{Stage: Build, Outcome: Parked, Cause: OverBudget}
	for _, c := range []struct {
		sibling []Record
		want    float64
	}{
		{[]Record{spent, question, spent}, 6},
		{[]Record{spent, atCap}, 4},
		{[]Record{spent, atCap, spent}, 2},
	} {
		h := newHousehold()
		sibling := newTicket(3, InBuild)
		h.post(h.part, spent)
		h.post(sibling, c.sibling...)
		_, part := h.read()
		if got := part.FamilyUSD([]History{Read(sibling, h.rules).History}); got != c.want {
			t.Errorf("after %d records: got $%v, want $%v", len(c.sibling), got, c.want)
		}
	}
}
