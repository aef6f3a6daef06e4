package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/intake"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// worker makes one pass over a mailbox. It has a copy of the threads, so it
// holds no lock while it waits for Linear.
type worker struct {
	manager *Manager
	ctx     context.Context
	box     *mailbox
	threads threads
	view    *view        // nil until the ticket is read
	run     *journal.Run // the stage whose progress to show, if any
	handled int          // how many of the mailbox's events are done
}

// view is a ticket as one repository read it, with its next step.
type view struct {
	repo *repo.Repo
	ticket.Entry
	readAt time.Time
}

func withNextStep(s *ticket.Snapshot) ticket.Entry {
	return ticket.Entry{Snapshot: s, Step: ticket.Next(s, time.Now())}
}

// process handles the events in order, and then brings the sessions up to date.
func (w *worker) process(events []event, needsRead bool) error {
	for _, e := range events {
		e.acknowledge()
		if err := w.handle(e); isPermanent(err) {
			w.manager.report("", fmt.Errorf("an event of a session is dropped: %w", err))
		} else if err != nil {
			return err
		}
		w.handled++
	}
	err := w.updateThreads(needsRead)
	w.threads = slices.DeleteFunc(w.threads, thread.expired)
	return err
}

func (w *worker) updateThreads(needsRead bool) error {
	if needsRead && w.view == nil && len(w.threads) > 0 {
		if err := w.read(time.Time{}); errors.Is(err, linear.ErrNotFound) {
			w.threads = nil // the ticket was deleted
		} else if err != nil {
			return err
		}
	}
	if w.view != nil {
		if err := w.reconcile(); err != nil {
			return err
		}
	}
	for i := range w.threads {
		if t := &w.threads[i]; t.live() {
			if err := w.mirror(t); err != nil {
				return err
			}
		}
	}
	return nil
}

// isPermanent reports whether a retry would fail in the same way.
func isPermanent(err error) bool {
	return errors.Is(err, linear.ErrNotFound) || errors.Is(err, fault.ErrRefused)
}

// read reads the ticket, with a configuration no older than asOf. States and
// trusted authors differ between repositories, so the one that the ticket is
// routed to reads it, if that one is served here.
func (w *worker) read(asOf time.Time) error {
	repos := w.manager.reposAsOf(asOf)
	err := fault.BadConfig.Errorf("no repository signs in as the app: run `bureau auth linear`")
	for _, r := range repos {
		if len(w.threads) > 0 {
			r = cmp.Or(findRepo(repos, w.threads[0].Repo), r)
		}
		err = w.readWith(r)
		if anotherMayWork := fault.Is(err, fault.BadConfig) && !isPermanent(err); !anotherMayWork {
			break
		}
	}
	if err != nil {
		return err
	}
	if choices := w.routing().Choices; len(choices) > 0 {
		if owner := findRepo(repos, choices[0].Name); owner != nil && owner != w.view.repo {
			return w.readWith(owner)
		}
	}
	return nil
}

func (w *worker) readWith(r *repo.Repo) error {
	began := time.Now()
	s, err := r.Ticket(w.ctx, w.box.ticketID)
	if err == nil {
		w.view = &view{r, withNextStep(s), began}
	}
	return err
}

func (w *worker) routing() intake.Routing { return intake.Route(w.view.repo, w.view.Snapshot) }

// switchRepo makes the named repository the one that reads and writes the ticket.
// If it is not served here, an error says that it should be, and no error that another process serves it.
func (w *worker) switchRepo(name string) (served bool, err error) {
	r := findRepo(w.manager.servedRepos(), name)
	if r == nil {
		registered, _ := repo.Registry(w.view.repo.Config.Home).Read()
		if w.manager.opts.All && slices.ContainsFunc(registered, func(e repo.Registered) bool { return strings.EqualFold(e.Name, name) }) {
			return false, fault.BadConfig.Errorf("%s waits until %s can be served with the app's login", w.view.Key, name)
		}
		return false, nil
	}
	if r.Name == w.view.repo.Name {
		return true, nil
	}
	return true, w.readWith(r)
}

// afterRecord follows each record that the worker posts. It makes the thread
// live, discards any plan from before the record, and wakes the dispatcher.
func (w *worker) afterRecord(t *thread, actID string) {
	v := w.view
	v.Entry = withNextStep(v.Snapshot)
	t.Repo, t.Pending, t.ShownWait = v.repo.Name, "", ""

	w.manager.mu.Lock()
	w.box.Threads = slices.Clone(w.threads) // the woken dispatcher calls Watched, which must list this ticket
	w.box.view, w.box.postedID, w.box.postedAt = nil, intake.RecordID(v.Snapshot, actID), time.Now()
	w.manager.mu.Unlock()

	w.manager.opts.Wake(v.repo.Name, v.ID)
}
