package life

import (
	"slices"
	"testing"
	"time"
)

// shrink drops steps, in ever smaller groups, for as long as the same check still fails.
func shrink(failed result, deadline time.Time, play func(plan) result) result {
	for size := max(len(failed.played)/3, 1); size > 0; size /= 2 {
		for end := len(failed.played); end > 0 && time.Now().Before(deadline); end -= size {
			end = min(end, len(failed.played))
			shorter := slices.Delete(slices.Clone(failed.played), max(end-size, 0), end)
			if got := play(shorter); got.check == failed.check {
				failed = got
			}
		}
	}
	return failed
}

func TestShrinkingKeepsOnlyTheStepsThatMatter(t *testing.T) {
	play := func(p plan) result {
		switch len(p.only([]int{3, 11})) {
		case 2:
			return result{check: "the fault", played: p}
		case 1:
			return result{check: "another fault", played: p}
		}
		return result{played: p}
	}
	whole := play(draw(1))
	if got := shrink(whole, time.Now().Add(time.Hour), play); len(got.played) != 2 || got.check != whole.check {
		t.Errorf("%d steps break %q, want 2 that break %q", len(got.played), got.check, whole.check)
	}
	if got := shrink(whole, time.Now(), play); len(got.played) != len(whole.played) {
		t.Error("it went on past its deadline")
	}
}
