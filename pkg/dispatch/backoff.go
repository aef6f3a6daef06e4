package dispatch

import "time"

const (
	// Pauses between polls double from the first to the longest.
	firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second
	// maxRetries keeps a step that loses a race from becoming a spin.
	maxRetries = 3
)

// backoff paces the tries of one ticket within one visit to a state.
type backoff struct {
	visit   string
	since   time.Time
	pause   time.Duration // before the next poll
	retries int           // steps that were repeated with no pause
}

// forVisit resets the backoff if the ticket has moved since the last try.
func (b *backoff) forVisit(visit string, now time.Time) *backoff {
	if b.visit != visit {
		*b = backoff{visit: visit, since: now}
	}
	return b
}

// nextPause gives the pause before the next poll, unless the limit has passed.
func (b *backoff) nextPause(now time.Time, atLeast, limit time.Duration) (pause time.Duration, ok bool) {
	left := max(limit-now.Sub(b.since), 0)
	// The first poll is always made, since the stage may just have pushed and CI may be quick.
	first := b.pause == 0
	pause = min(max(b.pause, atLeast), longestPause, left)
	b.pause = min(max(2*b.pause, firstPause), longestPause)
	return pause, left > 0 || first
}

// retry counts one more try with no pause, and reports whether it is allowed.
func (b *backoff) retry() bool {
	b.retries++
	return b.retries <= maxRetries
}
