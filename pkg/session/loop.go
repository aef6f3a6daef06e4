package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

const (
	checkEvery  = 2 * time.Second  // for retries and progress
	reloadEvery = 30 * time.Second // the repositories' configuration

	pollEvery             = 5 * time.Second
	pollEveryWithWebhooks = 30 * time.Second

	// Reading all tickets costs Linear far more than a poll. The shorter of these holds.
	sweepEvery    = 2 * time.Minute
	pollsPerSweep = 24
)

// Run polls, retries and shows progress until ctx ends. If interval is zero, it
// polls every 5 s, or every 30 s where webhooks come too.
func (m *Manager) Run(ctx context.Context, interval time.Duration) {
	lastPoll := time.Now()
	ticker := time.NewTicker(min(cmp.Or(interval, checkEvery), checkEvery))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		repos := m.reposAsOf(time.Now().Add(-reloadEvery))
		if len(repos) == 0 {
			continue
		}
		m.scheduleDue(repos)
		every := cmp.Or(interval, defaultPollInterval(repos))
		if passed := time.Since(lastPoll); passed >= every {
			lastPoll = lastPoll.Add(passed.Truncate(every)) // so that the ticker's coarse steps even out
			m.Poll()
			for _, r := range repos {
				m.sweep(r, min(pollsPerSweep*every, sweepEvery))
			}
		}
	}
}

func defaultPollInterval(repos []*repo.Repo) time.Duration {
	if slices.ContainsFunc(repos, hasWebhookSecret) {
		return pollEveryWithWebhooks
	}
	return pollEvery
}

// scheduleDue schedules each mailbox that has a retry due, progress to show or a thread to drop.
func (m *Manager) scheduleDue(repos []*repo.Repo) {
	running := map[string]*journal.Run{} // by ticket key
	for _, r := range repos {
		runs, _ := r.Live.List() // if this fails, only a line of progress is lost
		for _, run := range runs {
			running[run.Ticket] = &run
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, box := range m.mailboxes {
		for _, t := range box.Threads {
			if _, due := t.progressUpdate(running[t.Key]); due || t.expired() {
				box.run, box.due = running[t.Key], true
			}
		}
		if box.due {
			m.schedule(box)
		}
	}
}

// sweep reads a repository's tickets, unless a dispatcher has shown them within maxAge. It finds
// what brings no event: a new or removed delegate, a plain comment, a blocker that closed.
func (m *Manager) sweep(r *repo.Repo, maxAge time.Duration) {
	m.mu.Lock()
	last := m.shown[r.Name]
	m.mu.Unlock()
	if time.Since(last.at) < maxAge {
		return
	}
	var known []*ticket.Snapshot
	for _, e := range last.plan {
		known = append(known, e.Snapshot)
	}
	board, err := r.Board(m.ctx, known...)
	var plan []ticket.Entry
	for _, s := range board {
		plan = append(plan, withNextStep(s))
	}
	m.Show(r, plan) // also after a failure, so that the next try waits for maxAge
	if err != nil {
		return // the tick fails in the same way, and reports it
	}
	for _, id := range m.Watched(r.Name) {
		if slices.ContainsFunc(plan, func(e ticket.Entry) bool { return e.ID == id }) {
			continue
		}
		m.mu.Lock()
		if box := m.mailboxes[id]; box != nil {
			box.needsRead = true
			m.schedule(box)
		}
		m.mu.Unlock()
	}
}
