package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Options says which repositories a Manager serves, and how it reaches their dispatchers.
type Options struct {
	Dir string // where its mailboxes are saved

	// Repos loads the repositories as they are now.
	Repos func() []*repo.Repo
	// All says that Repos covers the whole registry. A registered repository that
	// is missing is then broken, and no other process will take its tickets.
	All bool

	// Wake asks for a ticket to be looked at now, or with empty names for all. It must not block.
	Wake func(repoName, ticketID string)
	// Report is called with an error under a topic, and with nil once that is over.
	// The repository can send an alert about it, and is nil if none is due.
	Report func(r *repo.Repo, topic string, err error)
}

// Limits on the requests under way at once.
const (
	maxWorkers = 4
	maxAcks    = 8
)

// Manager takes events in and keeps sessions up to date. It is safe for concurrent use.
type Manager struct {
	opts                  Options
	ctx                   context.Context
	workerSlots, ackSlots chan struct{}

	loading  sync.Mutex // held while the repositories load
	loadedAt time.Time

	polling  sync.Mutex // held during a poll
	polledAt time.Time  // when the last successful poll began

	mu            sync.Mutex
	workerDone    *sync.Cond
	activeWorkers int
	queuedEvents  int
	mailboxes     map[string]*mailbox // by ticket id
	checkpoint    checkpoint
	repos         []*repo.Repo
	shown         map[string]shownPlan // by repository
}

// shownPlan is the last plan that Show had, and when.
type shownPlan struct {
	plan []ticket.Entry
	at   time.Time
}

// Open reads what an earlier process saved. It sends and writes nothing. The
// manager works until ctx ends.
func Open(ctx context.Context, opts Options) *Manager {
	m := &Manager{
		opts: opts, ctx: ctx, workerSlots: make(chan struct{}, maxWorkers), ackSlots: make(chan struct{}, maxAcks),
		mailboxes: map[string]*mailbox{}, shown: map[string]shownPlan{},
	}
	m.workerDone = sync.NewCond(&m.mu)
	m.restore()
	m.reposAsOf(time.Now())
	return m
}

// reposAsOf is servedRepos, loaded again if they were last loaded before that time.
func (m *Manager) reposAsOf(asOf time.Time) []*repo.Repo {
	m.loading.Lock()
	defer m.loading.Unlock()
	if m.loadedAt.Before(asOf) {
		m.loadedAt = time.Now()
		repos, err := sameApp(m.opts.Repos())
		m.opts.Report(nil, "another Linear login", err)
		m.mu.Lock()
		m.repos = repos
		m.mu.Unlock()
	}
	return m.servedRepos()
}

// sameApp keeps the repositories that sign in as the first app among them. The error names the rest.
func sameApp(all []*repo.Repo) (repos []*repo.Repo, err error) {
	var others []string
	for _, r := range all {
		sameLogin := len(repos) == 0 || r.Config.LinearAccessToken == repos[0].Config.LinearAccessToken
		if r.Tickets.IsApp() && sameLogin {
			repos = append(repos, r)
		} else {
			others = append(others, r.Name)
		}
	}
	if len(repos) > 0 && len(others) > 0 {
		err = fmt.Errorf("no ticket can be delegated to %s: give it the LINEAR_ACCESS_TOKEN of %s, or its own serve", strings.Join(others, " or "), repos[0].Name)
	}
	return repos, err
}

// servedRepos gives the repositories that sign in as the app. Any of them can speak in any session.
func (m *Manager) servedRepos() []*repo.Repo {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.repos
}

func findRepo(repos []*repo.Repo, name string) *repo.Repo {
	if i := slices.IndexFunc(repos, func(r *repo.Repo) bool { return strings.EqualFold(r.Name, name) }); i >= 0 {
		return repos[i]
	}
	return nil
}

// SetupWarning says which missing setting keeps delegation from working in full, if any does.
func (m *Manager) SetupWarning() string {
	switch repos := m.servedRepos(); {
	case len(repos) == 0:
		return "There is no app token, so no ticket can be delegated. `bureau auth linear` gets one."
	case !slices.ContainsFunc(repos, hasWebhookSecret):
		return "LINEAR_WEBHOOK_SECRET is not set, so every webhook is refused, and sessions are polled."
	}
	return ""
}

func hasWebhookSecret(r *repo.Repo) bool { return r.Config.LinearWebhookSecret != "" }

// report passes an error, or its end, to Options.Report. An outage has one topic, however many tickets meet it.
func (m *Manager) report(ticketID string, err error) {
	topic := "Linear sessions"
	if ticketID != "" && !fault.Is(err, fault.LinearDown) {
		topic = "the session of ticket " + ticketID
	}
	if repos := m.servedRepos(); len(repos) > 0 && m.ctx.Err() == nil {
		m.opts.Report(repos[0], topic, err)
	}
}

// Show has the sessions catch up with a repository's plan. It is for dispatch.Options.OnPlan, and does not block.
func (m *Manager) Show(r *repo.Repo, plan []ticket.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.shown[r.Name] = shownPlan{plan, now}
	if findRepo(m.repos, r.Name) == nil {
		return
	}
	for _, e := range plan {
		ownedElsewhere := e.Repo != "" && !strings.EqualFold(e.Repo, r.Name)
		concernsSessions := m.mailboxes[e.ID] != nil || (e.Delegated && !e.State.Closed())
		if ownedElsewhere || !concernsSessions || e.Unreadable != "" {
			continue
		}
		box := m.mailbox(e.ID)
		predatesOwnRecord := now.Sub(box.postedAt) < time.Minute && !e.Posted(box.postedID)
		if !predatesOwnRecord {
			box.view = &view{r, e, now}
			m.schedule(box)
		}
	}
}

// Watched lists the tickets that a repository has sessions on, for dispatch.Options.Also.
// Linear's list of open tickets lacks those that have merged, or have only a question.
func (m *Manager) Watched(repoName string) (ticketIDs []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, box := range m.mailboxes {
		if slices.ContainsFunc(box.Threads, func(t thread) bool { return t.live() && t.Repo == repoName }) {
			ticketIDs = append(ticketIDs, id)
		}
	}
	slices.Sort(ticketIDs)
	return ticketIDs
}

// Busy reports whether any mailbox is being processed.
func (m *Manager) Busy() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.activeWorkers > 0
}

// Flush waits for the workers, and saves which events have been seen.
func (m *Manager) Flush() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.activeWorkers > 0 {
		m.workerDone.Wait()
	}
	return m.saveCheckpoint()
}
