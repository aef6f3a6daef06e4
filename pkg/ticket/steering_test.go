package ticket

import (
	"slices"
	"testing"
)

func TestWhatLiftsAStop(t *testing.T) {
	stop, admission := Record{Outcome: Stopped}, Record{Outcome: Admitted}
	followUp, question := Record{Outcome: Noted}, Record{Outcome: Noted, Cause: Question}
	for name, c := range map[string]struct {
		history                  Records
		stopped, silenced, fully bool
	}{
		"never stopped":        {Records{admission, question}, false, false, false},
		"stopped":              {Records{question, stop}, true, true, true},
		"a run ends meanwhile": {Records{stop, {Stage: Build, Outcome: Interrupted}}, true, true, true},
		"a follow-up":          {Records{stop, followUp}, false, false, false},
		"a question":           {Records{stop, question}, true, false, false},
		"admitted again":       {Records{question, stop, admission}, false, true, false},
		"stopped again":        {Records{stop, followUp, stop}, true, true, true},
	} {
		s := &Snapshot{Records: c.history}
		if s.Stopped() != c.stopped || s.Silenced() != c.silenced || s.FullyStopped() != c.fully {
			t.Errorf("%s: stopped %v, silenced %v, fully stopped %v", name, s.Stopped(), s.Silenced(), s.FullyStopped())
		}
	}
}

func TestRecordsAfterOneThatMayBeGone(t *testing.T) {
	s := &Snapshot{Records: Records{{ID: "a"}, {ID: "b"}, {ID: "c"}}}
	for id, want := range map[string][]string{"": {"a", "b", "c"}, "a": {"b", "c"}, "c": nil, "deleted": {"c"}} {
		var got []string
		for r := range s.RecordsAfter(id) {
			got = append(got, r.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %q: got %v, want %v", id, got, want)
		}
	}
}
