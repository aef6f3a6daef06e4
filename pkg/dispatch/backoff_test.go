package dispatch

import (
	"testing"
	"time"
)

func TestPollsBackOff(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	b := backoff{since: epoch}
	for i, c := range []struct{ settles, want time.Duration }{{0, 0}, {0, 100 * ms}, {29 * s, 29 * s}, {0, 400 * ms}, {time.Hour, longestPause}} {
		if pause, ok := b.nextPause(epoch, c.settles, time.Hour); pause != c.want || !ok {
			t.Errorf("poll %d: %v, %v, want %v", i, pause, ok, c.want)
		}
	}
	b = backoff{since: epoch}
	for i, want := range []bool{true, false} {
		if pause, ok := b.nextPause(epoch, time.Minute, 0); pause != 0 || ok != want {
			t.Errorf("poll %d with no time to wait: %v, %v", i, pause, ok)
		}
	}
}
