package exit

import (
	"testing"

	"bureau/pkg/fault"
)

func TestNoTwoKindsShareACode(t *testing.T) {
	for kind, code := range codes {
		if got := code.Kind(); got != kind {
			t.Errorf("%q is code %d, which is %q", kind, code, got)
		}
	}
}

func TestClasses(t *testing.T) {
	for code, want := range map[Code]string{OK: "ok", Crash: "error", Waiting: "waiting", 143: "error-143", 99: "error-99"} {
		if got := code.Class(); got != want {
			t.Errorf("code %d has class %q, want %q", code, got, want)
		}
	}
	if got := For(fault.Killed); got != Crash {
		t.Errorf("a kill has code %d, want that of a crash", got)
	}
}
