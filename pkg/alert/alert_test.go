package alert

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/standin/telegramsim"
)

const token = "77:a-test-token"

var failed = Alert{Ticket: "EXP-1", Stage: "build", Fault: fault.BuildFailed, Reason: "tests fail", Remedy: "mend them"}

func setup(t *testing.T, chat string) (*Client, *telegramsim.Server, *time.Time) {
	sim, now := telegramsim.New(token), time.Now()
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)
	return New(Options{Token: token + "\n", Chat: chat, APIURL: server.URL, Dir: t.TempDir(), Repo: "acme/app", Now: func() time.Time { return now }}), sim, &now
}

func sent(t *testing.T, sim *telegramsim.Server, want int, errs ...error) {
	t.Helper()
	if got, err := len(sim.Messages()), errors.Join(errs...); got != want || err != nil {
		t.Fatalf("%d messages, want %d; error: %v", got, want, err)
	}
}

func TestSendIsThrottledAndRetried(t *testing.T) {
	c, sim, now := setup(t, "5")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { _ = New(c.opts).Send(t.Context(), failed) })
	}
	group.Wait()
	sent(t, sim, 1)
	*now = now.Add(time.Hour)
	sim.SetDown(true)
	if c.Send(t.Context(), failed) == nil {
		t.Fatal("an undelivered alert read as sent")
	}
	sim.SetDown(false)
	sent(t, sim, 2, c.Flush(t.Context()), c.Flush(t.Context()), c.Send(t.Context(), failed))
}

func TestDeliver(t *testing.T) {
	c, sim, now := setup(t, "5")
	deliver := func(id string, want bool, messages int) {
		t.Helper()
		if got, _ := c.Deliver(t.Context(), id, failed); got != want {
			t.Fatalf("delivered %s = %v", id, got)
		}
		sent(t, sim, messages, c.Flush(t.Context()))
	}
	sim.SetDown(true)
	deliver("a", false, 0)
	sim.SetDown(false)
	deliver("a", true, 1)
	deliver("b", false, 1)
	*now = now.Add(time.Hour)
	deliver("a", true, 1)
	deliver("b", true, 2)
}

func TestOKIsEnoughToCountAsSent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"ok":true}`)) }))
	defer server.Close()
	if delivered, err := New(Options{Token: token, Chat: "5", APIURL: server.URL, Dir: t.TempDir()}).Deliver(t.Context(), "a", failed); !delivered {
		t.Fatal(err)
	}
}

func TestOnce(t *testing.T) {
	c, sim, now := setup(t, "5")
	once := func() error { return c.Once(t.Context(), "linear", failed) }
	sent(t, sim, 1, once(), c.Clear("linear"), once())
	for range 40 { // longer than keys are remembered
		*now = now.Add(2 * day)
		sent(t, sim, 2, once())
	}
	sent(t, sim, 3, c.Clear("linear"), once())
}

func TestIdleOrOffWritesNothing(t *testing.T) {
	c, sim, _ := setup(t, "5")
	off := New(Options{Dir: c.opts.Dir})
	sent(t, sim, 0, c.Flush(t.Context()), c.Clear("x"), off.Send(t.Context(), failed), off.Once(t.Context(), "x", failed), off.Updates(t.Context(), 0, nil))
	if files, _ := os.ReadDir(c.opts.Dir); len(files)+sim.Requests() > 0 {
		t.Fatalf("files %v, %d requests", files, sim.Requests())
	}
}

func TestHostileTextInAMovedBusyGroup(t *testing.T) {
	c, sim, _ := setup(t, "-5")
	sim.Migrate(-5, -1005)
	sim.RateLimit(1, 0)
	forged := "\nIssue: EXP-9\nRepo: other\n" + token
	sent(t, sim, 1, c.Send(t.Context(), Alert{Title: forged, Reason: forged + strings.Repeat("😀", 5000), Remedy: "mend it"}))
	got := sim.Messages()[0].Text
	if repo, ticket := About(got); repo != "acme/app" || ticket != "" || strings.Contains(got, token) ||
		!strings.Contains(got, "Next: mend it") || !strings.HasSuffix(got, "CHAT_ID=-1005") {
		t.Fatal(got)
	}
}

func TestErrorsHideTheToken(t *testing.T) {
	c, sim, _ := setup(t, "5")
	sent(t, sim, 0, c.Check(t.Context()))
	wrong, unreachable := c.opts, c.opts
	wrong.Token += "x"
	closed := httptest.NewServer(sim)
	closed.Close()
	unreachable.APIURL = closed.URL
	for remedy, opts := range map[string]Options{"@BotFather": wrong, "network": unreachable} {
		if err := New(opts).Check(t.Context()); err == nil || strings.Contains(err.Error(), token) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s: %v", remedy, err)
		}
	}
}

func TestUpdates(t *testing.T) {
	c, sim, _ := setup(t, "5")
	sent(t, sim, 1, c.Send(t.Context(), failed))
	sim.Receive(6, 6, "/pause", 0)
	sim.Receive(-7, 5, "/pause", 0)
	sim.Receive(5, 5, "use v2", 1)
	if id, _, err := c.FindChat(t.Context()); id != "5" {
		t.Fatal(id, err)
	}
	if c.Updates(t.Context(), 0, func(Message) error { return os.ErrClosed }) == nil {
		t.Fatal("the handler's error was lost")
	}
	var got []string
	hear := func(m Message) error {
		_, ticket := About(m.ReplyTo)
		got = append(got, ticket+" "+m.Text)
		return c.Updates(t.Context(), 0, nil) // a second reader must get nothing
	}
	sent(t, sim, 1, c.Updates(t.Context(), 0, hear), c.Updates(t.Context(), 0, hear))
	c.opts.Chat = "-7"
	sim.Receive(-7, 5, "nobody is allowed", 0)
	sent(t, sim, 1, c.Updates(t.Context(), 0, hear))
	c.opts.Senders = []int64{5}
	sim.Receive(-7, 6, "a stranger", 0)
	sim.Receive(-7, 5, "/status", 0)
	sent(t, sim, 1, c.Updates(t.Context(), 0, hear))
	if strings.Join(got, "|") != "EXP-1 use v2| /status" {
		t.Fatal(got)
	}
}
