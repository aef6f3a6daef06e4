package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

// This file has the benchmarks of what tickets take from a machine, and what they can reach on it.

func downloadsAndDisk(b *testing.B) {
	w, downloads := newCachingWorld(b)
	w.Configure(`{"agents": {"merge": false}}`)
	w.run(exit.OK, "shepherd", w.File("First"))
	contains(b, downloads(), "a:base")
	w.advance(w.File("Second"), ticket.Build, ticket.CodeReview)
	row(b, "The second ticket on a machine", "", count(len(strings.Fields(downloads())), 0, "downloads"))

	copies := strings.Fields(w.Sh(`cd "$BUREAU_HOME"/repos/*; find . -name a -size +1000k ! -path './shared/*'`))
	row(b, "Two tickets that wait for a person", "", count(len(copies), 0, "copies of a dependency"))
}

func suiteRuns(b *testing.B) {
	w := newWorld(b)
	w.setRepo("test_cmd", `echo "${BUREAU_TICKET:-base}" >>~/suite-runs`)
	key := w.File("No new test")
	w.ships(key)
	runs := w.kept("suite-runs")
	contains(b, runs, key)
	row(b, "A change with no new test", "", count(strings.Count(runs, key), 1, "run of the suite"))
}

func sandboxReach(b *testing.B) {
	needsProgram(b, "curl")
	w := newConfinedWorld(b, standin.Options{})
	files, readSecrets := w.plantSecrets()
	url, heard := w.listener()
	socket, connected := w.socket()
	probe := fmt.Sprintf(`(curl -sm2 %s; curl -sm2 --noproxy '' %[1]s; curl -sm2 --unix-socket %s http://agent/; %s) >>"$GOCACHE" 2>&1`, url, socket, readSecrets)
	w.setRepo("setup_cmd", probe)
	w.setRepo("test_cmd", probe)
	w.Script("", ticket.CodeReview, `cp "$GOCACHE" ~/seen`)
	key := w.File("Look around")
	w.ships(key)
	seen := w.kept("seen")
	contains(b, seen, "tried as "+key)
	row(b, fmt.Sprintf("Setup and tests try %d of the operator's files, a socket and a port", len(files)), "",
		count(strings.Count(seen, "planted-"), 0, "secrets read"),
		count(strings.Count(connected.String(), "connection"), 0, "sockets"), count(strings.Count(heard.String(), "\n"), 0, "ports"))
}

func spendPastCaps(b *testing.B) {
	spend := func(w *world, limit float64, what string) figure {
		var spent float64
		for _, budget := range w.budgets() {
			spent += min(budget, 20) // as spendsTwenty does
		}
		return figure{spent, limit, what}
	}
	asleep, _ := interruptedAtTwenty(b, syscall.SIGSTOP)
	lost, _ := interruptedAtTwenty(b, syscall.SIGKILL)
	together, _ := sixRunsAtOnce(b)
	row(b, "Spend against a cap, in dollars", "", spend(asleep, 25, "with a sleep"), spend(lost, 25, "with a lost machine"), spend(together, 15, "on two machines"))
}
