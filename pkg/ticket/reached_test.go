package ticket

import "testing"

func TestTheStageThatATicketReached(t *testing.T) {
	built := Record{Stage: Build, Outcome: Finished, To: InQA}
	crash := Record{Stage: QA, Outcome: Crashed, To: Triage, Visit: "before"}
	for name, c := range map[string]struct {
		state   State
		records []Record
		want    Stage
	}{
		"new":                         {Triage, nil, Spec},
		"under way":                   {InQA, []Record{built}, QA},
		"dragged back":                {Triage, []Record{built}, Spec},
		"crashed":                     {Triage, []Record{built, crash}, QA},
		"crashed, and then cancelled": {Canceled, []Record{built, crash}, QA},
		"cancelled between stages":    {Canceled, []Record{built}, QA},
		"cancelled in a stage":        {Canceled, []Record{{Stage: Build, Outcome: Interrupted}}, Build},
		"cancelled before any":        {Canceled, nil, ""},
		"closed without a merge":      {Done, []Record{built}, QA},
		"off the route":               {Elsewhere, []Record{built, {Stage: Merge, Outcome: Awaiting, Cause: OffRoute}}, QA},
		"merged":                      {Done, []Record{built, {Stage: Merge, Outcome: Merged, To: Done}}, Merge},
	} {
		s := Read(&Ticket{State: c.state, Visit: "now", LastVisit: "before"}, rules())
		for _, r := range c.records {
			s.Add(r)
		}
		if got := s.Reached(); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
