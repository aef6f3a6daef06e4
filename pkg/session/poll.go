package session

import (
	"cmp"
	"slices"
	"time"

	"bureau/pkg/linear"
	"bureau/pkg/repo"
)

const (
	firstPollLookBack = 7 * 24 * time.Hour
	pollOverlap       = time.Minute // for clocks that differ, and events that Linear lists late
)

// HasNewEvents reports whether r's last read of its tickets showed an event that no poll has covered.
func (m *Manager) HasNewEvents(r *repo.Repo) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return newestEvent(r) > m.checkpoint.Newest
}

// newestEvent is when a session last opened or got a prompt, in Unix
// milliseconds. Linear says so with each read of r's tickets.
func newestEvent(r *repo.Repo) int64 { return r.Tickets.LastSessionEvent() }

// HasOpenSessions reports whether any session is live, or has an event to be handled.
func (m *Manager) HasOpenSessions() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, box := range m.mailboxes {
		if len(box.Events) > 0 || slices.ContainsFunc(box.Threads, thread.live) {
			return true
		}
	}
	return false
}

// Poll asks Linear for the events that no webhook brought.
func (m *Manager) Poll() {
	if repos := m.servedRepos(); len(repos) > 0 {
		m.report("", m.poll(repos[0], time.Now()))
	}
}

// poll does nothing if another has begun since asOf.
func (m *Manager) poll(r *repo.Repo, asOf time.Time) error {
	m.polling.Lock()
	defer m.polling.Unlock()
	if m.polledAt.After(asOf) {
		return nil
	}
	began, newest := time.Now(), newestEvent(r)
	m.mu.Lock()
	created, since := m.checkpoint.Created, cmp.Or(m.checkpoint.PollFrom, began.Add(-firstPollLookBack))
	m.mu.Unlock()
	sessions, prompts, err := r.Tickets.Inbox(m.ctx, since)
	if err != nil {
		return err
	}
	for _, e := range polledEvents(sessions, prompts, since, created) {
		if err := m.enqueue(e); err != nil {
			return err
		}
		newest = max(newest, e.At.UnixMilli())
	}
	m.polledAt = began

	m.mu.Lock()
	defer m.mu.Unlock()
	m.checkpoint.advance(began, newest)
	for _, box := range m.mailboxes {
		if box.due {
			m.schedule(box)
		}
	}
	return m.saveCheckpoint()
}

// advance moves the checkpoint to a poll's start. Finding nothing is worth a write only now and then.
func (c *checkpoint) advance(pollBegan time.Time, newest int64) {
	if c.unsaved || newest > c.Newest || pollBegan.Sub(c.PollFrom) > 10*pollOverlap {
		c.PollFrom, c.Newest, c.unsaved = pollBegan.Add(-pollOverlap), max(c.Newest, newest), true
	}
}

// polledEvents gives what people did since that time, oldest first.
func polledEvents(sessions []linear.Session, prompts []linear.Prompt, since, checkpointCreated time.Time) (events []event) {
	openings := map[string]string{}
	for _, s := range sessions {
		openings[s.ID] = s.Body
		e := event{ID: s.ID, Kind: opened, Ticket: s.TicketID, Session: s.ID, User: s.Creator.ID, At: s.Created, Opening: s.Body}
		isNew := s.Dismissed.IsZero() && !s.Created.Before(since)
		finishedEarlier := s.Created.Before(checkpointCreated) && s.Status == "complete"
		switch {
		case s.Dismissed.After(since):
			e.ID, e.Kind, e.User, e.At = s.ID+" dismissed", dismissed, "", s.Dismissed
			events = append(events, e)
		case isNew && !finishedEarlier && !s.Creator.App:
			events = append(events, e)
		}
	}
	for _, p := range prompts {
		if !p.User.App {
			events = append(events, event{
				ID: p.ID, Kind: promptKind(p.Signal), Ticket: p.TicketID, Session: p.SessionID, User: p.User.ID, At: p.At,
				Opening: openings[p.SessionID], Words: p.Body,
			})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	return events
}
