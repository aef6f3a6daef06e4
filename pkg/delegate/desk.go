// Package delegate connects Linear's agent sessions to the pipeline, which
// knows nothing of them.
//
// What people do arrives as events, by webhook (webhook.go) or by polling
// (poll.go), and becomes records on the ticket (admit.go, steer.go). So does
// what only the ticket shows (infer.go). What the pipeline does is read back
// from its plans, and shown in the session (mirror.go, words.go).
//
// A Desk keeps a folder for each ticket that has a session: the events still
// to be handled, and how much each session has been shown. One clerk at a time
// works on a folder, so a ticket's events keep their order and a slow ticket
// holds up no other. Folders are saved under $BUREAU_HOME, but only to spare
// requests: every write has an id that derives from what caused it, so doing
// anything again writes nothing.
package delegate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Options says whom a Desk works for.
type Options struct {
	Dir string // where its folders are kept

	// Repos loads the repositories as they are now.
	Repos func() []*repo.Repo
	// All says that they are every registered one that can be loaded, so no
	// other process will take the tickets of the rest.
	All bool

	// Wake asks for a ticket to be looked at now, or with no names for all. It must not block.
	Wake func(repoName, ticketID string)
	// Trouble is told what goes wrong under a name, and nil once it is over.
	// The repository is one that can alert, and is nil if no alert is due.
	Trouble func(r *repo.Repo, name string, err error)
}

// Desk takes events in and keeps sessions up to date. It is safe for concurrent use.
type Desk struct {
	opts         Options
	ctx          context.Context
	clerks, acks chan struct{} // bound the requests under way
	polling      sync.Mutex
	loading      sync.Mutex

	mu      sync.Mutex
	settled *sync.Cond
	working int // folders that have a clerk
	waiting int // events in folders
	folders map[string]*folder
	ledger  ledger
	repos   []*repo.Repo
	loaded  time.Time
	polled  time.Time            // when the last good poll began
	shown   map[string]time.Time // when each repository's board was last seen
}

// Open reads what an earlier process left. It sends and writes nothing. The
// desk works until ctx ends.
func Open(ctx context.Context, opts Options) *Desk {
	d := &Desk{
		opts: opts, ctx: ctx, clerks: make(chan struct{}, 4), acks: make(chan struct{}, 8),
		folders: map[string]*folder{}, shown: map[string]time.Time{},
	}
	d.settled = sync.NewCond(&d.mu)
	d.restore()
	d.reload(time.Now())
	return d
}

// reload gives the repositories that sign in as the app, as of that time or later.
func (d *Desk) reload(asOf time.Time) []*repo.Repo {
	d.loading.Lock()
	defer d.loading.Unlock()
	if now := time.Now(); d.loaded.Before(asOf) {
		var repos []*repo.Repo
		var others []string
		for _, r := range d.opts.Repos() {
			if r.Tickets.IsApp() && (repos == nil || r.Config.LinearAccessToken == repos[0].Config.LinearAccessToken) {
				repos = append(repos, r)
			} else {
				others = append(others, r.Name)
			}
		}
		var apart error
		if repos != nil && others != nil {
			apart = fmt.Errorf("no ticket can be delegated to %s: give it the LINEAR_ACCESS_TOKEN of %s, or its own serve", strings.Join(others, " or "), repos[0].Name)
		}
		d.opts.Trouble(nil, "another Linear login", apart)
		d.mu.Lock()
		d.repos, d.loaded = repos, now
		d.mu.Unlock()
	}
	return d.current()
}

func (d *Desk) current() []*repo.Repo {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.repos
}

// Lacks says what keeps delegation from working in full, if anything does.
func (d *Desk) Lacks() string {
	switch repos := d.current(); {
	case len(repos) == 0:
		return "There is no app token, so no ticket can be delegated. `bureau auth linear` gets one."
	case !slices.ContainsFunc(repos, hooked):
		return "LINEAR_WEBHOOK_SECRET is not set, so every webhook is refused, and sessions are polled."
	}
	return ""
}

func hooked(r *repo.Repo) bool { return r.Config.LinearWebhookSecret != "" }

// warn makes an outage one trouble, however many tickets meet it.
func (d *Desk) warn(ticketID string, err error) {
	name := "Linear sessions"
	if ticketID != "" && !fault.Is(err, fault.LinearDown) {
		name = "the session of ticket " + ticketID
	}
	if repos := d.current(); len(repos) > 0 && d.ctx.Err() == nil {
		d.opts.Trouble(repos[0], name, err)
	}
}

func named(repos []*repo.Repo, name string) *repo.Repo {
	if i := slices.IndexFunc(repos, func(r *repo.Repo) bool { return strings.EqualFold(r.Name, name) }); i >= 0 {
		return repos[i]
	}
	return nil
}

// Show is for dispatch.Options.OnPlan. It does not block.
func (d *Desk) Show(r *repo.Repo, plan []ticket.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.shown[r.Name] = now
	for _, e := range plan {
		f := d.folders[e.ID]
		switch {
		case named(d.repos, r.Name) == nil || e.Repo != "" && !strings.EqualFold(e.Repo, r.Name):
			continue
		case f == nil && (!e.Delegated || e.State.Closed()):
			continue
		case f == nil:
			f = d.folder(e.ID)
		case now.Sub(f.postedAt) < time.Minute && !e.Posted(f.posted):
			continue // it was read before the clerk's last record
		}
		f.view = &view{r, e, now}
		d.call(f)
	}
}

// Watched is for dispatch.Options.Also. A ticket that merges leaves the board,
// and one with only a question never was on it.
func (d *Desk) Watched(repoName string) (ids []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, f := range d.folders {
		if slices.ContainsFunc(f.Threads, func(t thread) bool { return t.live() && t.Repo == repoName }) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Busy reports whether a clerk is at work.
func (d *Desk) Busy() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.working > 0
}

// Settle waits for the clerks, and saves what the desk has seen.
func (d *Desk) Settle() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.working > 0 {
		d.settled.Wait()
	}
	return d.saveLedger()
}

// call sees that a clerk looks at the folder. It needs d.mu.
func (d *Desk) call(f *folder) {
	f.called = true
	if f.working || time.Now().Before(f.retryAt) || d.ctx.Err() != nil {
		return
	}
	f.working = true
	d.working++
	go func() {
		d.clerks <- struct{}{}
		defer func() { <-d.clerks }()
		for d.attend(f) {
		}
	}()
}

// attend works through the folder once, and reports whether more has come meanwhile.
func (d *Desk) attend(f *folder) (again bool) {
	d.mu.Lock()
	c := &clerk{Desk: d, folder: f, threads: slices.Clone(f.Threads), view: f.view, doing: f.doing}
	events, unread := slices.Clone(f.Events), f.unread
	f.called, f.view, f.doing, f.unread = false, nil, nil, false
	d.mu.Unlock()

	err := c.work(events, unread)

	d.mu.Lock()
	f.Threads, f.Events, d.waiting = c.threads, slices.Delete(f.Events, 0, c.handled), d.waiting-c.handled
	failedBefore := f.pause > 0
	if err = errors.Join(err, d.save(f)); err == nil {
		f.pause = 0
	} else {
		f.pause = min(max(2*f.pause, 200*time.Millisecond), time.Minute)
		f.retryAt, f.called, f.unread = time.Now().Add(f.pause), true, true
	}
	d.mu.Unlock()
	if (err != nil || failedBefore) && !errors.Is(err, errEarly) {
		d.warn(f.id, err)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if f.working = f.called && err == nil && d.ctx.Err() == nil; !f.working {
		if !f.called && f.empty() {
			delete(d.folders, f.id)
		}
		d.working--
		d.settled.Broadcast()
	}
	return f.working
}
