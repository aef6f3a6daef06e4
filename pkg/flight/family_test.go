package flight

import (
	"fmt"
	"testing"

	"bureau/pkg/ticket"
)

// parentWith is a ticket in Build that has filed a sub-issue for each of these groups of steps.
func parentWith(groups ...string) *ticket.Snapshot {
	s := ticket.Read(&ticket.Ticket{ID: "parent", State: ticket.InBuild, Labels: []ticket.Label{ticket.Lane}}, &ticket.Rules{})
	s.Add(ticket.Record{Outcome: ticket.Admitted, Detail: ticket.Admission{Flight: "f", Route: ticket.StepRoute}})
	for _, steps := range groups {
		sub := &ticket.Ticket{ID: s.StepIssueID(ticket.StepNames(steps), 0), Key: steps}
		s.Add(ticket.Record{Stage: ticket.Build, Step: steps}.Listing([]*ticket.Snapshot{{Ticket: sub}}))
	}
	return s
}

func passGates(s *ticket.Snapshot) {
	for _, issue := range s.StepIssues() {
		s.Add(ticket.Record{Stage: ticket.Build, Outcome: ticket.Finished, Step: issue.Gate.String()})
	}
}

func movesOf(f *Flight, s *ticket.Snapshot) (all string) {
	moves := ReadFamily(f, s).Next()
	for _, batch := range moves.Batches {
		all += fmt.Sprint("file", batch.Names(), batch.Items)
	}
	for _, job := range moves.Jobs {
		all += "run " + job.ID
	}
	return all
}

func TestAnEditedFlightFilesNoStepTwice(t *testing.T) {
	for _, c := range []struct {
		whileOpen, onceMerged string
		steps                 []string
	}{
		{"", "file[c] []", []string{"a", "b; needs: a; gate: merge", "c; needs: b"}},
		{"", "file[c] []", []string{"a", "b; needs: a", "c; needs: b"}},
		{"", "", []string{"a; each: files; branch: x", "b; branch: y"}},
		{"", "run late", []string{"a; branch: x", "late; needs: a; out: respond; gate: merge"}},
		{"file[new] []", "file[new] []", []string{"new", "a; needs: new; branch: x"}},
	} {
		f, s := parse(t, stepsOf(c.steps...)), parentWith("a,b")
		equal(t, f.Leads(s), true)
		equal(t, movesOf(f, s), c.whileOpen)
		passGates(s)
		equal(t, movesOf(f, s), c.onceMerged)
	}
}

func TestACollectionIsListedAndThenFiled(t *testing.T) {
	f := parse(t, stepsOf("a; each: services; gate: ci, merge", "b; needs: a"))
	for want, items := range map[string][]string{"file[a] [cart search]": {"cart", "search"}, "file[b] []": nil} {
		s := parentWith()
		equal(t, movesOf(f, s), "run a#list")
		s.Add(ticket.Record{Stage: ticket.Build, Outcome: ticket.Finished, Step: "a#list", Detail: ticket.Listing{Items: items}})
		equal(t, movesOf(f, s), want)
	}
}

func TestASubIssueRunsOnlyItsOwnSteps(t *testing.T) {
	f := parse(t, stepsOf("a; gate: merge", "b; needs: a; each: services; gate: review, merge", "c; needs: b"))
	s := ticket.Read(&ticket.Ticket{ID: parentWith().StepIssueID("b", 0)}, &ticket.Rules{})
	s.Add(ticket.Record{Outcome: ticket.Filed, Detail: ticket.Origin{Route: ticket.StepRoute, Steps: "b", IsCopy: true, Item: "cart"}})
	jobs, _ := ReadProgress(nil).Next(f.On(s))
	equal(t, len(jobs), 1)
	equal(t, []string{jobs[0].ID, jobs[0].Prompt, fmt.Sprint(jobs[0].Gates)}, []string{"b", "Do cart.", "[review]"})
	equal(t, f.Leads(s), false)
}
