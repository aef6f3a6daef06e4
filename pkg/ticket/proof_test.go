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
