package ticket

import (
	"fmt"
	"strconv"
	"testing"
	"time"
)

func TestWhichFindingsAreFiledForLater(t *testing.T) {
	reading := func(stage Stage, commit string, texts ...string) Record {
		r := Record{Stage: stage, Outcome: Finished, Commit: commit}
		for _, words := range texts {
			r.Findings = append(r.Findings, Finding{Severity: Later, File: "a.go", Text: words})
		}
		return r
	}
	filed := func(texts ...string) Record {
		r := reading("", "", texts...)
		r.Outcome = Deferred
		return r
	}
	build := func(commit string, to State) Record {
		return Record{Stage: Build, Outcome: Finished, Commit: commit, To: to}
	}
	reopened := Record{Outcome: Reopened}
	for name, test := range map[string]struct {
		records Records
		want    string
	}{
		"only the last wording":        {Records{reading(CodeReview, "1", "slow"), reading(CodeReview, "2", "sluggish")}, "[sluggish]"},
		"QA's and the reviewer's":      {Records{reading(QA, "1", "One, two", "three"), reading(CodeReview, "1", "one two")}, "[one two three]"},
		"QA read an older commit":      {Records{reading(QA, "1", "slow"), reading(CodeReview, "2")}, "[]"},
		"merged after an unread build": {Records{reading(CodeReview, "1", "slow"), build("2", InQA)}, "[]"},
		"a build that only answered":   {Records{reading(CodeReview, "1", "slow"), build("2", InMerge)}, "[slow]"},
		"filed already":                {Records{reading(CodeReview, "1", "slow"), filed("slow")}, "[]"},
		"a second round":               {Records{filed("a", "b"), reopened, reading(CodeReview, "1", "a", "c", "d")}, "[c]"},
		"no room left":                 {Records{filed("a", "b", "c"), reopened, reading(CodeReview, "1", "d")}, "[]"},
	} {
		now := time.Now()
		s := &Snapshot{Ticket: &Ticket{Place: Place{State: Done, Since: now}}, Rules: &Rules{FilesFindings: true}}
		for i, r := range test.records {
			r.ID = strconv.Itoa(i)
			s.Add(r)
		}
		var got []string
		for _, finding := range (decider{s, now}).fileLater().Record.Findings {
			got = append(got, finding.Text)
		}
		if fmt.Sprint(got) != test.want {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}
