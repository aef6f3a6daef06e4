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
