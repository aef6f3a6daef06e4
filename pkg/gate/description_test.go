package gate

import (
	"slices"
	"strings"
	"testing"
)

var (
	firstDraft = Revision{"feat: sort", "Do not merge\n\n```\nLegal must see this.\n```\n\n- [ ] Docs\n\n---", "---\n\n- **Cost:** $1\n\nskip EXP-1"}
	laterDraft = Revision{"feat: sort by name", "By name.", "---\n\n- **Cost:** $2\n\nskip EXP-1"}
)

const fencedExample = "<!-- bureau-pr -->\n````text\nSorted.\n```\nx\n```\n````\n\n---\nOpened by bureau for [EXP-1](https://linear.app/example/issue/EXP-1).\n\nskip EXP-1"

func TestOnlyPeoplesWordsInTheDescriptionAreRead(t *testing.T) {
	own := firstDraft.New().Body
	for body, want := range map[string][]string{
		own:                                              nil,
		strings.ReplaceAll(own, "\n", "\r\n"):            nil,
		fencedExample:                                    nil,
		"Ask legal.\n\n" + fencedExample:                 {"Ask legal."},
		"Do not merge\n\n" + own:                         {"Do not merge"},
		own + "\nLegal must see this.":                   {"Legal must see this."},
		"> Wait.\n\n" + own:                              {"> Wait."},
		own + "\n<!-- a tool's note -->":                 nil,
		strings.Replace(own, "Legal", "Wait.\nLegal", 1): {"Wait."},
		strings.Replace(own, "[ ]", "[x]", 1):            {"- [x] Docs"},
	} {
		if got := (Text{Body: body}).addedLines(); !slices.Equal(got, want) {
			t.Errorf("%q: %q, want %q", body, got, want)
		}
	}
}

func TestOnlyAPersonsMarkHoldsTheMerge(t *testing.T) {
	own := firstDraft.New().Body
	for body, want := range map[string]bool{
		own: false, "> DNM\n\n" + own: false, own + "\nDo not merge": true, "```\nlog\n```\nDNM\n" + own: true,
		strings.Replace(own, "Legal", "DNM\nLegal", 1): true,
	} {
		if got := slices.ContainsFunc(Text{Body: body}.peoplesLines(), marksHold); got != want {
			t.Errorf("%q: %v", body, got)
		}
	}
}

func TestAPersonsEditWins(t *testing.T) {
	own := firstDraft.New()
	if again := own.Revised(firstDraft, ""); again != own {
		t.Errorf("the same draft changes %q to %q", own, again)
	}
	for name, c := range map[string]struct {
		text               Text
		title, description string
		briefIsFresh       bool
	}{
		"no edit":           {own, laterDraft.Title, laterDraft.Description, true},
		"title":             {Text{"Mine", own.Body}, "Mine", laterDraft.Description, true},
		"words above":       {Text{own.Title, "Mine\n\n" + own.Body}, laterDraft.Title, "Mine\n\n" + firstDraft.Description, true},
		"words below":       {Text{own.Title, own.Body + "\nMine"}, laterDraft.Title, firstDraft.Description + "\nMine", true},
		"a line deleted":    {Text{own.Title, strings.TrimPrefix(own.Body, "Do not merge\n\n")}, laterDraft.Title, strings.TrimPrefix(firstDraft.Description, "Do not merge\n\n"), true},
		"the brief":         {Text{own.Title, strings.Replace(own.Body, "$1", "low", 1)}, laterDraft.Title, firstDraft.Description + "\n\n\n- **Cost:** low", false},
		"all of it":         {Text{"Mine", "Mine too"}, "Mine", "Mine too", false},
		"all of the body":   {Text{"EXP-1: Sort", "Mine"}, "EXP-1: Sort", "Mine", false},
		"the first release": {Text{"EXP-1: Sort", fencedExample}, laterDraft.Title, laterDraft.Description, true},
	} {
		got := c.text.Revised(laterDraft, "EXP-1: Sort").Revised(laterDraft, "EXP-1: Sort")
		if got.Title != c.title || got.Description() != c.description || strings.Contains(got.Body, "$2") != c.briefIsFresh {
			t.Errorf("%s: %q, described as %q", name, got, got.Description())
		}
	}
}

func TestANewDescriptionAloneKeepsTheBrief(t *testing.T) {
	got := firstDraft.New().Revised(Revision{Description: laterDraft.Description}, "")
	if want := (Revision{firstDraft.Title, laterDraft.Description, firstDraft.Brief}).New(); got != want {
		t.Errorf("%q, want %q", got, want)
	}
}
