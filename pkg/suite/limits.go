package suite

import (
	"context"
	"fmt"
	"io"
	"time"
)

// limits say when a command counts as hung.
type limits struct{ total, silence time.Duration }

// hang is why a command was stopped.
type hang string

func (h hang) Error() string { return string(h) }

// limits give a command at most a third of the stage's time, which leaves enough
// to test the base too, and to report. Once the
// rehearsal has shown how long a command takes, they follow that.
func (s *Suite) limits(step Step) limits {
	most := time.Duration(s.cfg.Agents.StageTimeoutSeconds) * time.Second / 3
	usual, known := s.lastPass().Took[step]
	if !known || step == Setup { // a branch may have much more to download
		return limits{most, most}
	}
	return limits{total: min(most, max(10*usual, 10*time.Minute)), silence: max(5*usual, 90*time.Second)}
}

// enforce gives a context that ends with a hang, and a writer for the command's output.
func (l limits) enforce(ctx context.Context) (limited context.Context, heartbeat io.Writer, stop func()) {
	limited, cancel := context.WithCancelCause(ctx)
	after := func(limit time.Duration, what string) *time.Timer {
		return time.AfterFunc(limit, func() { cancel(hang(fmt.Sprintf("it was stopped after %s %s", limit.Round(time.Second), what))) })
	}
	total, silence := after(l.total, "without ending"), after(l.silence, "without output")
	return limited, onWrite(func() { silence.Reset(l.silence) }), func() {
		total.Stop()
		silence.Stop()
		cancel(nil)
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}
