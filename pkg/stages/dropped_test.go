package stages

import (
	"strings"
	"testing"
)

func TestWhatWasDroppedFromASpec(t *testing.T) {
	const reviewed = "## Must\nCents are whole.\n- [ ] T001 Round up\n"
	for current, want := range map[string]string{
		"## Must\r\n**Cents** are whole\r\n* [x] T001 Round up\r\n- [x] T002 More": "",
		"## Must\n- [x] T001 Round up\n":                                           "Cents are whole.",
		"## Must\nCents are whole.\n- [x] ~~T001 Round up~~\n":                     "T001 Round up",
		"## Must\nCents are whole.\n- [x] T001 Round up (not needed)\n":            "kept with a note or under another heading: T001 Round up (not needed)",
		"## Must\n- [x] T001 Round up\n## Out of scope\nCents are whole.":          "kept with a note or under another heading: Cents are whole.",
	} {
		if got := strings.Join(droppedFrom(reviewed, current), "\n"); got != want {
			t.Errorf("%q gave %q, want %q", current, got, want)
		}
	}
}
