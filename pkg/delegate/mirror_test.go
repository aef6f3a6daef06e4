package delegate

import (
	"testing"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/ticket"
)

func TestPulseIsSparseAndKeepsASessionAlive(t *testing.T) {
	ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
	testingIt := &journal.Run{Stage: ticket.Build, Doing: "go test"}
	for name, c := range map[string]struct {
		thread thread
		run    *journal.Run
		want   string
	}{
		"something new":         {thread{Active: true, Spoke: ago(0)}, testingIt, "go test"},
		"new, but too soon":     {thread{Active: true, Spoke: ago(0), doingAt: ago(0)}, testingIt, ""},
		"nothing new":           {thread{Active: true, Spoke: ago(time.Minute), doing: "go test"}, testingIt, ""},
		"a long, silent stage":  {thread{Active: true, Spoke: ago(15 * time.Minute)}, &journal.Run{Stage: ticket.Build}, "running"},
		"a long wait":           {thread{Active: true, Spoke: ago(15 * time.Minute), status: "CI is pending"}, nil, "CI is pending"},
		"stopped, or asking":    {thread{Spoke: ago(time.Hour)}, testingIt, ""},
		"a mention, in a build": {thread{Active: true, Mention: true, Spoke: ago(0)}, testingIt, ""},
	} {
		c.thread.Session, c.thread.Repo = "session", "example/shop"
		a, due := c.thread.pulse(c.run)
		if due != (c.want != "") || due && (a.Body+a.Parameter != c.want || !a.Ephemeral) {
			t.Errorf("%s: got %+v, due %v", name, a, due)
		}
	}
}
