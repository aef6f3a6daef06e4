package ticket

import (
	"slices"
	"testing"
	"time"
)

func TestUnreadRemarks(t *testing.T) {
	remark := func(second int64, body string) Comment { return Comment{Body: body, At: time.Unix(second, 0)} }
	read := []Comment{remark(1, "first"), remark(2, "second")}
	for name, c := range map[string]struct {
		now  []Comment
		want int
	}{
		"nothing new":       {read, 0},
		"during the review": {append(slices.Clone(read), remark(3, "wait")), 1},
		"a command":         {append(slices.Clone(read), remark(20, "merge")), 0},
		"an edit":           {[]Comment{remark(1, "wait"), read[1]}, 2},
	} {
		s := &Snapshot{Ticket: &Ticket{}, Feedback: c.now}
		s.Add(Record{Stage: CodeReview, Outcome: Finished, At: time.Unix(10, 0), Detail: Review{Read: cursorOver(read)}})
		if got := s.UnreadRemarks(); len(got) != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestWordingSeesEditsToCode(t *testing.T) {
	wording := func(description string) string {
		return (&Snapshot{Ticket: &Ticket{Description: description}}).Wording()
	}
	for before, after := range map[string]string{"`\\.`": "`.`", `\d+`: "d+", "```\n- a\n```": "```\n+ a\n```", "a < b": "a > b"} {
		if wording(before) == wording(after) {
			t.Errorf("%q reads as %q", before, after)
		}
	}
}

func TestANoteStandsForOneEarlierComment(t *testing.T) {
	s := &Snapshot{Feedback: []Comment{{Body: "Wait", At: time.Unix(1, 0)}, {Body: "Wait!!", At: time.Unix(3, 0)}}}
	s.Add(Record{Outcome: Noted, Summary: "Wait", At: time.Unix(2, 0)})
	if got := s.Remarks(); len(got) != 1 || got[0].Body != "Wait!!" {
		t.Errorf("got %v", got)
	}
}

func TestAClaimCanBringNoMergeNearer(t *testing.T) {
	for _, r := range []Record{
		{Stage: CodeReview, Outcome: Finished}, {Outcome: Asked}, {Outcome: Admitted}, {Stage: Build, Outcome: Finished, Step: "plan@approve"},
		{Stage: Screen, Outcome: Finished}, {Stage: Build, Outcome: Interrupted, Detail: Screening{Refs: []string{"1/0"}}},
	} {
		if r.IsHarmless() {
			t.Errorf("%+v", r)
		}
	}
}

func TestABlockerIsTheLastFindingToBeLeftOut(t *testing.T) {
	findings := append(slices.Repeat([]Finding{{Severity: "minor", File: "a.go", Text: "A small thing"}}, 400), Finding{Severity: "blocker", Text: "Data loss"})
	read, _ := ParseRecord(Comment{Body: Record{Outcome: Rework, Title: "x", Findings: findings}.Render()})
	if !slices.ContainsFunc(read.Findings, Finding.Blocks) {
		t.Errorf("%d findings, and no blocker", len(read.Findings))
	}
}
