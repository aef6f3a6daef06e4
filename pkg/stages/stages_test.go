package stages

import (
	"testing"

	"bureau/pkg/ticket"
)

func TestEveryStageHasItsRowAndPrompt(t *testing.T) {
	for _, row := range ticket.Stages {
		if Of(row.Stage).Run == nil {
			t.Errorf("%s has no row in this package's table", row.Stage)
		}
		if mayEdit := Of(row.Stage).MayEdit != nil; mayEdit != row.Commits {
			t.Errorf("%s: MayEdit and Commits disagree", row.Stage)
		}
		if _, err := prompts.ReadFile("prompts/" + string(row.Stage) + ".md"); row.Agent && err != nil {
			t.Error(err)
		}
	}
	if len(table) != len(ticket.Stages) {
		t.Errorf("%d rows here, and %d in ticket.Stages", len(table), len(ticket.Stages))
	}
}
