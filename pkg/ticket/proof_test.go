package ticket

import (
	"reflect"
	"slices"
	"testing"
)

func TestAProofReadsBackBesideADetail(t *testing.T) {
	sent := Record{Stage: Build, Outcome: Finished, Title: "Built", Detail: Scope{Files: []string{"a.go"}}, Proof: Proof{
		Verdict: Unproven, Doubt: Survivors, Commit: "c0ffee", Digest: "12ab", Mutants: 3,
		Unnoticed: []string{"a.go:3: `x` == y → `x` != y"}, Planned: []string{"p_test.go"},
		Broken: []string{"a_test.go", "b_test.go"}, Quoted: []string{"a_test.go"}, Dropped: []string{"T002 **Guard** it"},
	}}
	got, _ := ParseRecord(Comment{Body: sent.Render()})
	if !reflect.DeepEqual(got.decisive(), sent.decisive()) {
		t.Errorf("got %+v\nwant %+v", got, sent)
	}
	if left := got.Proof.Unexcused(); !slices.Equal(left, []string{"b_test.go"}) {
		t.Errorf("unexcused: %v", left)
	}
}

func TestOnlyThePlanBeforeTheFirstBuildCounts(t *testing.T) {
	var h History
	for _, r := range []Record{
		{Stage: Spec, Outcome: Finished, Commit: "1"}, {Stage: ReviewSpec, Outcome: Finished, Commit: "2"},
		{Stage: Build, Outcome: Crashed, Commit: "3"}, {Stage: Spec, Outcome: Finished, Commit: "4"},
	} {
		h.Add(r)
	}
	if first, last := h.PlanningBeforeBuild().Commit, h.LastPlanning().Commit; first != "2" || last != "4" {
		t.Errorf("before the build %s, last %s", first, last)
	}
}

func TestAQuoteMustBeAPersonsWords(t *testing.T) {
	s := &Snapshot{Ticket: &Ticket{Title: "Fix it", Description: "Totals must **round up**, always. See `pkg/sum_test.go`."}}
	s.Feedback = []Comment{{Body: "Drop the legacy discount too"}, {Body: "> The old assertion was wrong\n\nIt was not."}}
	s.Add(Record{Stage: Build, Outcome: Finished, Summary: "The old assertion was wrong"})
	const file = "pkg/sum_test.go"
	for _, c := range []struct {
		report Report
		counts bool
	}{
		{Report{ChangedTests: []ChangedTest{{file, "totals must round up"}}}, true},
		{Report{Findings: []Finding{{Severity: "minor", File: file, Text: `Asked for: “drop the legacy discount”`}}}, true},
		{Report{Summary: file + ` changes, since "Totals must round up".`}, true},
		{Report{Summary: file + " looks fine. Totals must round up."}, false},
		{Report{Summary: "x" + file + `: "Totals must round up"`}, false},
		{Report{Summary: file + ` is fine.` + "\n" + `b_test.go: "Totals must round up"`}, false},
		{Report{Summary: "`" + file + "` is fine"}, false},
		{Report{ChangedTests: []ChangedTest{{file, "Fix it"}, {file, "Totals must round down"}, {file, "The old assertion was wrong"}}}, false},
	} {
		if got := s.Quoted(c.report, []string{file}); (len(got) == 1) != c.counts {
			t.Errorf("%+v gave %v", c.report, got)
		}
	}
}
