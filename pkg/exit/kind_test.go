package exit

import "testing"

func TestEveryCodeSurvivesItsKind(t *testing.T) {
	for code := range kinds {
		if got := code.Kind().Code(); got != code {
			t.Errorf("code %d is %q, which is code %d", code, code.Kind(), got)
		}
	}
}

func TestCodesWithNoClass(t *testing.T) {
	for _, c := range []struct {
		code   Code
		kind   Kind
		class  string
		signal bool
	}{
		{143, KindTerminated, "error-143", true},
		{99, KindCrash, "error-99", false},
	} {
		if kind := c.code.Kind(); kind != c.kind || c.code.Class() != c.class || kind.CaughtSignal() != c.signal {
			t.Errorf("%+v: kind %q, class %q, signal %v", c, kind, c.code.Class(), kind.CaughtSignal())
		}
	}
	if got := KindKilled.Code(); got != Crash {
		t.Errorf("a kill has code %d, want that of a crash", got)
	}
}
