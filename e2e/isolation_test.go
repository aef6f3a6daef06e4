package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// One ticket's trouble stays with that ticket, and everyone's trouble is told once.

func (w *world) alertedOnce(parts ...string) {
	w.t.Helper()
	if alerts := w.alerts(); len(alerts) != 1 {
		w.t.Fatalf("%d alerts, want 1: %q", len(alerts), alerts)
	}
	contains(w.t, w.alerts()[0], parts...)
}

// declines has the remote decline each update of a ref for which the shell test holds.
func (w *world) declines(test string) {
	w.Sh(`mkdir -p "$1/hooks"; printf '%s' "$2" >"$1/hooks/pre-receive"; chmod +x "$1/hooks/pre-receive"`, w.Remote,
		"#!/bin/sh\nwhile read -r old new ref; do if "+test+"; then echo declined; exit 1; fi; done")
}

// failWhere answers 503 to the requests that match.
func (w *world) failWhere(match func(standin.Request) bool) {
	w.Intercept(func(req standin.Request, serve func()) bool {
		fails := match(req)
		if !fails {
			serve()
		}
		return !fails
	})
}

// aDayLater ticks once the watchdog believes that its tickets could have run for 25 hours.
func (w *world) aDayLater() {
	w.Sh(`sed -i.old "s/\"total\":[0-9]*/\"total\":$2/" "$1"/repos/*/watchdog.json`, w.Home, fmt.Sprint(int64(25*time.Hour)))
	w.tick()
}

func TestOneTicketsTroubleStopsNobody(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(w *world) (key string)
		state string
	}{
		"its move is refused": {func(w *world) string {
			key := w.File("No priority")
			w.Linear.Pin(key, true)
			return key
		}, "Triage, parked"},
		"Linear cannot load it": {func(w *world) string {
			key := w.File("Poisoned")
			w.Linear.Poison(key, true)
			return key
		}, "Triage"},
		"GitHub cannot load its checks": {func(w *world) string {
			key := w.reviewed("Huge")
			head := w.GitHub.PR(1).Head
			w.failWhere(func(req standin.Request) bool { return strings.Contains(req.Name, head) })
			return key
		}, "Merge"},
		"its claim is declined": {func(w *world) string {
			key := w.File("Unclaimable")
			w.declines("[ $ref = refs/bureau/claims/" + w.Linear.Issue(key).ID + " ]")
			return key
		}, "Triage"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			bad := c.spoil(w)
			healthy := w.File("Healthy")
			w.tick()
			w.isIn(healthy, "Done")
			w.tick()
			w.isIn(bad, c.state)
			w.alertedOnce("Issue: " + bad)
			contains(t, w.run(exit.OK, "status").stdout.String(), bad)
		})
	}
}

func TestAParkByAnotherTrustedAuthorAlertsOnce(t *testing.T) {
	w := newShortWorld(t)
	w.Configure(`{"linear": {"trusted_authors": ["` + linearsim.Operator.Email + `"]}}`)
	parked := w.File("Asks")
	w.Script(parked, ticket.Build, "outcome="+string(ticket.AsksPerson), "usual")
	quiet := w.Command(binary, "tick")
	quiet.Env = append(quiet.Env, "TELEGRAM_BOT_TOKEN=", "TELEGRAM_ALERT_CHAT_ID=")
	w.launch(quiet).exits(exit.OK)
	spent := w.history(parked).Records.USD()

	w.asApp()
	for range 2 {
		w.tick()
		w.Sh(`rm -rf "$1"`, w.Home)
	}
	w.alertedOnce(parked, "needs-human")
	equal(t, "spend", w.history(parked).Records.USD(), spent)
	w.Linear.RemoveLabel(parked, "needs-human")
	w.tick()
	w.isIn(parked, "Done")
}

func TestWorkResumesWhileAnotherAgentStillRuns(t *testing.T) {
	w := newShortWorld(t)
	slow, quick := w.File("Slow"), w.File("Quick")
	w.Script(slow, ticket.Build, "pause slow; usual")
	w.Script(quick, ticket.Build, "usual; pause quick")
	p := w.start("tick")
	w.Reached("slow")
	w.Reached("quick")
	w.failWhere(func(req standin.Request) bool { return req.Service == standin.Linear })
	w.Release("quick")
	w.eventually("the outage is told", func() bool { return len(w.alerts()) > 0 })
	w.Intercept(nil)
	w.reaches(quick, "Done")
	w.isIn(slow, "Build")
	w.Release("slow")
	p.exits(exit.OK)
	w.alertedOnce("linear-down")
	equal(t, "builds", len(w.Runs("", ticket.Build)), 2)
}

func TestServeResumesAsSoonAsGitHubAnswers(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("Waits")
	w.failWhere(func(req standin.Request) bool { return req.Service == standin.GitHub })
	s := w.serve()
	w.eventually("the outage is told", func() bool { return len(w.alerts()) > 0 })
	s.idle()
	w.Intercept(nil)
	w.reaches(key, "Done")
	w.alertedOnce("gh-failed")
}

func TestWhatStopsEveryTicketAlertsOnce(t *testing.T) {
	t.Parallel()
	const zero = "0000000000000000000000000000000000000000"
	for name, c := range map[string]struct {
		spoil func(*world)
		code  exit.Code
		says  string
	}{
		"custom refs are declined": {func(w *world) { w.declines(`[ "${ref#refs/heads/}" = $ref ]`) }, exit.GitHubFailed, "cannot hold claims"},
		"deletions are declined":   {func(w *world) { w.declines("[ $new = " + zero + " ]") }, exit.GitHubFailed, "cannot hold claims"},
		"Linear takes no write": {func(w *world) {
			w.failWhere(func(req standin.Request) bool { return req.Service == standin.Linear && req.Write })
		}, exit.LinearDown, "Linear"},
		"the home cannot be made": {func(w *world) {
			w.Env = append(w.Env, "BUREAU_HOME="+filepath.Join(w.Checkout, ".bureau.json", "home"), "TMPDIR="+w.t.TempDir())
		}, exit.BadConfig, "BUREAU_HOME"},
		"the pauses are damaged":       {func(w *world) { w.Sh(`mkdir -p "$1"; echo { >"$1/pauses.json"`, w.Home) }, exit.BadConfig, "pauses.json"},
		"the configuration is damaged": {func(w *world) { w.Write(".bureau.json", "{\n,") }, exit.BadConfig, ".bureau.json"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			keys := w.fileMany(2)
			w.Linear.Move(keys[0], "Build")
			c.spoil(w)
			for range 2 {
				w.run(c.code, "tick")
			}
			w.alertedOnce(c.says)
			lacks(t, w.alerts()[0], "Issue:")
		})
	}
}

func TestDamagedStateFilesStartAfresh(t *testing.T) {
	w := newShortWorld(t)
	w.tick()
	w.Sh(`cd "$1"/repos/*; for file in alerts watchdog runs base; do printf '{"cut' >$file.json; done`, w.Home)
	key := w.File("Goes on")
	w.run(exit.BadConfig, "tick")
	w.isIn(key, "Done")
	w.tick()
	w.alertedOnce("alerts.json", "runs.json")
}

func TestAStuckTickAlertsOnce(t *testing.T) {
	w := newShortWorld(t)
	w.tick()
	file := w.Sh(`ls "$1"/repos/*/tick-*.lock`, w.Home)
	lock := flock.New(file)
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	w.run(exit.Waiting, "tick")
	equal(t, "alerts while it may be working", len(w.alerts()), 0)
	if err := os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		w.run(exit.Waiting, "tick")
	}
	w.alertedOnce(file)
}

func TestTheWatchdogParksATicketThatCannotBeClaimed(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("Unclaimable")
	w.declines("[ $ref = refs/bureau/claims/" + w.Linear.Issue(key).ID + " ]")
	w.tick()
	w.aDayLater()
	w.isIn(key, "Triage, parked")
	equal(t, "alerts", len(w.alerts()), 2)
	contains(t, w.alerts()[1], "needs-human", "declined")

	w.declines("false")
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Done")
}

func TestTheWatchdogEndsATugOfWarWithAnAutomation(t *testing.T) {
	w := newShortWorld(t)
	key := w.File("Sent back")
	var moves atomic.Int32
	w.Intercept(func(req standin.Request, serve func()) bool {
		serve()
		if w.Linear.Issue(key).State == "Build" && req.Write {
			w.Linear.Move(key, "Triage")
			moves.Add(1)
		}
		return true
	})
	w.tick()
	w.isIn(key, "Triage, parked")
	equal(t, "moves", moves.Load(), 15)
	w.alertedOnce(key, "15 steps")
}

func TestARefusedMoveToDoneParksOnce(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	w.Linear.Pin(key, true)
	w.tick()
	w.tick()
	w.isIn(key, "Merge, parked")
	equal(t, "story", w.story(key), "build:done code-review:done merge:merged merge:parked")
	w.alertedOnce(key, "refused a write")
}
