package gate

import (
	"strings"
	"testing"

	"bureau/pkg/text"
)

func TestOnlyPeoplesWordsInTheDescriptionAreARemark(t *testing.T) {
	own := Description(text.Fence("text", "Sorted the cart.\n```\n<!-- x -->\n```"), "EXP-1", "https://linear.app/example/issue/EXP-1")
	unsealed, _, _ := strings.Cut(own, sealPrefix)
	for _, body := range []string{own, strings.ReplaceAll(own, "\n", "\r\n"), unsealed, own + "\n<!-- a tool's note -->"} {
		if got := (Facts{PR: &PR{Body: body}}).addedToDescription(); len(got) != 0 {
			t.Errorf("%q: %+v", body, got)
		}
	}
	for _, body := range []string{
		"Ask legal.\n\n" + own, "> Ask legal.\n\n" + own, "```text\nAsk legal.\n```\n" + own, unsealed + "```\nAsk legal.\n```",
		strings.Replace(own, "the cart.", "the cart. Ask legal.", 1),
	} {
		if got := (Facts{PR: &PR{Body: body}}).addedToDescription(); len(got) != 1 || !strings.Contains(got[0].Body, "Ask legal.") {
			t.Errorf("%q: %+v", body, got)
		}
	}
}
