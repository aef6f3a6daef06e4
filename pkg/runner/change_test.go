package runner

import (
	"strings"
	"testing"

	"bureau/pkg/ticket"
)

func TestBranchNames(t *testing.T) {
	for title, want := range map[string]string{
		"Finish EXP-77_b (again)":   "7-finish-exp-b-again",
		"OAuth2 for ENG 12x":        "7-oauth2-for-eng-x",
		"検索を直す":                     "7-ticket",
		strings.Repeat("abc ", 100): "7" + strings.Repeat("-abc", 12),
	} {
		s := &ticket.Snapshot{Ticket: &ticket.Ticket{Key: "EXP-7", Title: title}, Rules: &ticket.Rules{}}
		if got := branchName(s, 1); got != want {
			t.Errorf("%q: %s, want %s", title, got, want)
		}
	}
}

func TestTheLongestRecordFitsAClaim(t *testing.T) {
	for _, filler := range []string{"<", `"`, "a\u2028"} {
		long := strings.Repeat(filler, 20_000)
		record := ticket.Record{Outcome: ticket.Rework, Summary: long, Evidence: long, Findings: []ticket.Finding{{Text: long}, {Text: long}}}
		if size := len(note{Record: record.Render()}.encode()); size > 64<<10 {
			t.Errorf("%q: %d bytes", filler, size)
		}
	}
}
