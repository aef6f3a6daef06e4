package stages

import (
	"slices"
	"strings"
	"testing"
)

func TestParseTasks(t *testing.T) {
	const content = "# Tasks\r\n- [X] one\r\n~~~\n- [ ] sample\n~~~\n````\n```\n````\n```not a fence```\n<details>\n1. [] two [Human]\n\n## Later\n    - [ ] three"
	want := []todo{{"one", 2, true, false}, {"two [Human]", 11, false, true}, {"three", 14, false, false}}
	if got := parseTasks(content); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPlannedFiles(t *testing.T) {
	for plan, want := range map[string]string{
		"Read `x.go`.\n## Files to change\n- `./b.go`, `Makefile`, `dir/`, `go vet`\n## Risks\n`y.go`": "Makefile b.go",
		"## Files\n```sh\n# a comment\n```\n- `a.go`":                                                  "a.go",
		"```\n## Files\n```\n`a.go` `a.go` `v1.2` `http.Client` `plan.md` `specs/1/design.md`":         "a.go",
	} {
		if got := strings.Join(plannedFiles(plan, "specs/1"), " "); got != want {
			t.Errorf("%q: %q, want %q", plan, got, want)
		}
	}
}

func TestDoneWhen(t *testing.T) {
	const criteria = "**Done when:**\n```sh\n# prints hello\n```\n#12 is closed\n---\n"
	if got := doneWhen("```\nDone when\n```\nWhy.\n" + criteria + "## Notes\n" + strings.Repeat("x", maxDescription)); got != criteria {
		t.Errorf("got %q, want %q", got, criteria)
	}
}
