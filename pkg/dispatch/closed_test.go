package dispatch

import (
	"testing"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/linear"
)

func TestAClosedTicketIsCheckedSeldom(t *testing.T) {
	closed := linear.Closed{UpdatedAt: time.Now()}
	for mayMerge, want := range map[bool]int{false: 1, true: 11} {
		var last journal.Check
		checks := 0
		for age := time.Minute; age < linear.ClosedWindow; age += time.Minute {
			if now := closed.UpdatedAt.Add(age); needsCheck(closed, last, now) {
				last = journal.Check{At: now, Covers: closed.UpdatedAt, MayMerge: mayMerge}
				checks++
			}
		}
		if checks != want {
			t.Errorf("with an open pull request %v: %d checks, want %d", mayMerge, checks, want)
		}
		if later := last.At.Add(time.Second); !needsCheck(linear.Closed{UpdatedAt: later}, last, later) {
			t.Error("a ticket that has changed is not checked")
		}
	}
}
