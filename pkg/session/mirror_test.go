package session

import (
	"testing"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/ticket"
)

func TestProgressIsSparseAndKeepsASessionAlive(t *testing.T) {
	ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
	testingIt := &journal.Run{Stage: ticket.Build, Doing: "go test"}
	for name, c := range map[string]struct {
		thread thread
		run    *journal.Run
		want   string
	}{
		"something new":         {thread{Active: true, LastActivityAt: ago(0)}, testingIt, "go test"},
		"new, but too soon":     {thread{Active: true, LastActivityAt: ago(0), progressAt: ago(0)}, testingIt, ""},
		"nothing new":           {thread{Active: true, LastActivityAt: ago(time.Minute), progress: "go test"}, testingIt, ""},
		"a long, silent stage":  {thread{Active: true, LastActivityAt: ago(15 * time.Minute)}, &journal.Run{Stage: ticket.Build}, "running"},
		"a long wait":           {thread{Active: true, LastActivityAt: ago(15 * time.Minute), status: "CI is pending"}, nil, "CI is pending"},
		"stopped, or asking":    {thread{LastActivityAt: ago(time.Hour)}, testingIt, ""},
		"a mention, in a build": {thread{Active: true, Mention: true, LastActivityAt: ago(0)}, testingIt, ""},
	} {
		c.thread.Session, c.thread.Repo = "session", "example/shop"
		a, due := c.thread.progressUpdate(c.run)
		if due != (c.want != "") || due && (a.Body+a.Parameter != c.want || !a.Ephemeral) {
			t.Errorf("%s: got %+v, due %v", name, a, due)
		}
	}
}
