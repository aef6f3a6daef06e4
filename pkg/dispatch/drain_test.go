package dispatch

import (
	"testing"
	"time"

	"bureau/pkg/ticket"
)

func TestPollsBackOff(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	w := wait{since: time.Now()}
	for i, c := range []struct{ settles, want time.Duration }{{0, 0}, {0, 100 * ms}, {29 * s, 29 * s}, {0, 400 * ms}, {time.Hour, lastPause}} {
		if pause, ok := w.next(c.settles, time.Hour); pause != c.want || !ok {
			t.Errorf("poll %d: %v, %v, want %v", i, pause, ok, c.want)
		}
	}
	w = wait{since: time.Now()}
	for i, want := range []bool{true, false} {
		if pause, ok := w.next(time.Minute, 0); pause != 0 || ok != want {
			t.Errorf("look %d with no time to wait: %v, %v", i, pause, ok)
		}
	}
}

func TestALongDrainCountsAsTheNextTick(t *testing.T) {
	for _, c := range []struct {
		age           time.Duration
		working, want bool
	}{{time.Minute, true, false}, {renewEvery, false, false}, {renewEvery, true, true}} {
		crashed, givenUp := &track{resting: "it crashed"}, &track{waiting: "CI"}
		d := drain{
			began: time.Now().Add(-c.age), down: map[ticket.Stage]string{ticket.Build: "logged out"},
			tracks: map[string]*track{"a": crashed, "b": givenUp, "c": {running: c.working}},
		}
		d.renew()
		if got := [3]bool{crashed.resting == "", givenUp.waiting == "", len(d.down) == 0}; got != [3]bool{c.want, c.want, c.want} {
			t.Errorf("%+v: renewed %v", c, got)
		}
	}
}
