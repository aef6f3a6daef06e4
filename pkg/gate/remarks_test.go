package gate

import (
	"testing"

	"bureau/pkg/text"
)

func TestOnlyPeoplesWordsInTheDescriptionAreARemark(t *testing.T) {
	own := Marker("pr") + "\n" + text.Fence("text", "Sorted the cart.\n```\nx\n```") + "\n\n" + Footer("EXP-1", "https://linear.app/example/issue/EXP-1")
	for body, want := range map[string]int{own: 0, own + "\r\n": 0, "Ask legal first.\n\n" + own: 1} {
		if got := (Facts{PR: &PR{Body: body}}).addedToDescription(); len(got) != want {
			t.Errorf("%q: %+v", body, got)
		}
	}
}
