// Package trigger files tickets for flights, at their scheduled times and for acts on GitHub.
//
// A poll finds events (cron.go, issues.go, pushes.go), enters them in the ledger,
// takes as many as each flight's daily limit allows, files those, and marks them
// as filed. The ledger (ledger.go) is a ref on the remote, so machines share it,
// and whichever polls next finishes a filing that was cut off.
//
// A watch is one GitHub trigger of one flight. Whatever its first look finds is
// history, and starts nothing.
//
// The cache under $BUREAU_HOME only saves requests. With it, a poll that finds
// nothing asks GitHub one conditional question for each feed, and runs no git.
package trigger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/github"
	"bureau/pkg/home"
	"bureau/pkg/repo"
)

// Poller polls one repository's triggers. One that is kept between polls asks Linear less often.
type Poller struct {
	Progress io.Writer

	seenOpen map[string]time.Time // when a schedule's last ticket was found open, by its id
}

// cache is what this machine knew after its last poll.
type cache struct {
	Triggers []string `json:"triggers"` // their keys
	Ledger   ledger   `json:"ledger"`
	Issues   cursor   `json:"issues"`
	Pushes   cursor   `json:"pushes"`
}

func cacheOf(r *repo.Repo) home.File[cache] {
	return home.File[cache](filepath.Join(r.Dir, "triggers.json"))
}

// poll is one run of Poller.Poll.
type poll struct {
	*Poller
	repo    *repo.Repo
	now     time.Time
	flights []*flight.Flight
	cache   cache

	hasBadFlight  bool                         // so a trigger that is missing may not have been removed
	overLimit     []string                     // flights whose due time the daily limit holds back
	defaultBranch string                       // once it has been read
	closedPRs     map[string][]github.Proposal // by base, as far as they have been read
}

// flightsIn lists the flights that file tickets in the repository.
func flightsIn(r *repo.Repo, set *flight.Set) []*flight.Flight {
	return slices.DeleteFunc(slices.Clone(set.Flights), func(f *flight.Flight) bool { return !f.FilesTicketsIn(r.Entry().Called) })
}

// IsNeeded reports whether a poll could have anything to do, by the flights' files as they are now. It sends no request.
func IsNeeded(r *repo.Repo) bool {
	known, _ := cacheOf(r).Read()
	return len(known.Triggers) > 0 || len(flightsIn(r, r.FlightsOf(r.Entry()))) > 0
}

// Poll files the tickets that are due, and reports whether there were any. It has alerted for its
// error, which need stop no other work. In a dry run it only says what it would file.
func (p *Poller) Poll(ctx context.Context, r *repo.Repo) (filed bool, err error) {
	set, flightsErr := r.Flights() // which the tick reports
	run := &poll{Poller: p, repo: r, now: time.Now(), flights: flightsIn(r, set), hasBadFlight: flightsErr != nil, closedPRs: map[string][]github.Proposal{}}
	run.cache, _ = cacheOf(r).Read() // a damaged one starts afresh
	if len(run.flights)+len(run.cache.Triggers) == 0 {
		return false, nil
	}
	findErr := run.find(ctx)
	if r.Config.DryRun {
		for _, e := range run.taken() {
			fmt.Fprintf(p.Progress, "would file a ticket for the flight %s: %s\n", e.Flight, e.cause())
		}
		return false, findErr
	}
	filed, fileErr := run.fileTaken(ctx)
	return filed, errors.Join(
		run.report(ctx, findingAlert, "A flight's trigger cannot be checked", findErr),
		run.report(ctx, filingAlert, "A flight's ticket cannot be filed", fileErr),
		run.reportLimits(ctx), run.saveCache(),
	)
}

// find enters new events in the ledger, and takes those that may be filed. One source's error does not hold up the others.
func (p *poll) find(ctx context.Context) error {
	keys := p.triggerKeys()
	removed := slices.DeleteFunc(slices.Clone(p.cache.Triggers), func(key string) bool { return slices.Contains(keys, key) || p.hasBadFlight })
	hasNewWatch := slices.ContainsFunc(p.watches(), func(w watch) bool { return w.isNew })
	haveChanged := hasNewWatch || !slices.Equal(keys, p.cache.Triggers)
	// What was left taken, another machine may have filed since.
	if haveChanged || len(p.taken()) > 0 {
		fresh, _, err := p.readLedger(ctx)
		if err != nil {
			return err
		}
		p.cache.Ledger = fresh
	}
	if haveChanged {
		p.cache.Issues, p.cache.Pushes = cursor{}, cursor{}
	}

	due, cronErr := p.findDue(ctx)
	issues, issuesErr := p.lookAtIssues(ctx)
	pushes, pushesErr := p.lookAtPushes(ctx)
	err := p.changeLedger(ctx, func(l *ledger) {
		l.unwatch(removed)
		l.enterLook(issues)
		l.enterLook(pushes)
		for _, d := range due {
			l.enterDue(d)
		}
		l.forget(p.now)
		for _, f := range p.flights {
			l.take(f.Name, f.MaxPerDay, p.now)
		}
	})
	if err == nil { // otherwise the next poll must find the same events
		p.cache.Triggers, p.cache.Issues, p.cache.Pushes = keys, issues.cursor, pushes.cursor
	}
	return errors.Join(cronErr, issuesErr, pushesErr, err)
}

// triggerKeys names the triggers that apply here.
func (p *poll) triggerKeys() (keys []string) {
	for _, w := range p.watches() {
		keys = append(keys, w.key)
	}
	for _, f := range p.flights {
		if len(f.Cron) > 0 {
			keys = append(keys, cronKey(f))
		}
	}
	return keys
}

func (p *poll) flight(name string) *flight.Flight {
	if i := slices.IndexFunc(p.flights, func(f *flight.Flight) bool { return f.Name == name }); i >= 0 {
		return p.flights[i]
	}
	return nil
}

func (p *poll) saveCache() error {
	return cacheOf(p.repo).Update(func(c *cache) error {
		*c = p.cache
		return nil
	})
}
