package delegate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// clerk works on one folder, with a copy of its threads and without the desk's lock.
type clerk struct {
	*Desk
	folder  *folder
	threads []thread
	view    *view
	doing   *journal.Run
	handled int // of the folder's events
}

// work handles the events in order, and then brings the sessions up to date.
func (c *clerk) work(events []event, unread bool) (err error) {
	for _, e := range events {
		e.acked()
		if err := c.handle(e); final(err) {
			c.warn("", fmt.Errorf("an event of a session is dropped: %w", err))
		} else if err != nil {
			return err
		}
		c.handled++
	}
	if unread && c.view == nil && len(c.threads) > 0 {
		if err = c.read(time.Time{}); errors.Is(err, linear.ErrNotFound) {
			c.threads, err = nil, nil
		}
	}
	if err == nil && c.view != nil {
		err = c.infer()
	}
	for i := range c.threads {
		if err == nil && c.threads[i].live() {
			err = c.mirror(&c.threads[i])
		}
	}
	c.threads = slices.DeleteFunc(c.threads, func(t thread) bool { return time.Since(t.Touched) > forgetting })
	return err
}

// final tells a failure that no retry can mend.
func final(err error) bool {
	return errors.Is(err, linear.ErrNotFound) || errors.Is(err, fault.ErrRefused)
}

// read reads the ticket, with a configuration no older than asOf. States and
// trust differ between repositories, so its own reads it if that is served here.
func (c *clerk) read(asOf time.Time) (err error) {
	repos := c.reload(asOf)
	err = fault.BadConfig.Errorf("no repository signs in as the app: run `bureau auth linear`")
	for _, r := range repos {
		if len(c.threads) > 0 {
			r = cmp.Or(named(repos, c.threads[0].Repo), r)
		}
		// A bad setting may be this repository's alone.
		if err = c.readWith(r); !fault.Is(err, fault.BadConfig) || final(err) {
			break
		}
	}
	if err != nil {
		return err
	}
	if choices, _ := c.view.repo.Route(c.view.Snapshot); len(choices) > 0 {
		if own := named(repos, choices[0].Name); own != nil && own != c.view.repo {
			return c.readWith(own)
		}
	}
	return nil
}

func (c *clerk) readWith(r *repo.Repo) error {
	began := time.Now()
	s, err := r.Ticket(c.ctx, c.folder.id)
	if err == nil {
		c.view = &view{r, entry(s), began}
	}
	return err
}

// own makes the named repository the one that reads and writes the ticket. It
// reports false if that is another process's job.
func (c *clerk) own(name string) (bool, error) {
	r := named(c.current(), name)
	if r == nil {
		registered, _ := repo.Registry(c.view.repo.Config.Home).Read()
		if c.opts.All && slices.ContainsFunc(registered, func(e repo.Registered) bool { return strings.EqualFold(e.Name, name) }) {
			return false, fault.BadConfig.Errorf("%s waits until %s can be served with the app's login", c.view.Key, name)
		}
		return false, nil
	}
	if r.Name == c.view.repo.Name {
		return true, nil
	}
	return true, c.readWith(r)
}

// wrote follows each record of the clerk's: it has the pipeline look, and
// keeps plans from before the record away from the sessions.
func (c *clerk) wrote(t *thread, id string) {
	v := c.view
	v.Entry = entry(v.Snapshot)
	t.Repo, t.Held, t.Waits = v.repo.Name, "", ""
	c.mu.Lock()
	c.folder.Threads, c.folder.view = slices.Clone(c.threads), nil // for Watched
	c.folder.posted, c.folder.postedAt = linear.ID(v.ID, id), time.Now()
	c.mu.Unlock()
	c.opts.Wake(v.repo.Name, v.ID)
}

// delegation is the thread in which the ticket was delegated, or nil.
func (c *clerk) delegation() *thread {
	return c.find(func(t thread) bool { return !t.Mention })
}

func (c *clerk) find(match func(thread) bool) *thread {
	if i := slices.IndexFunc(c.threads, match); i >= 0 {
		return &c.threads[i]
	}
	return nil
}

// delegationOpening begins the comment that Linear writes for a delegation.
const delegationOpening = "This thread is for an agent session"

// threadOf finds the event's thread, or starts one that will show what follows the event.
func (c *clerk) threadOf(e event) *thread {
	if t := c.find(func(t thread) bool { return t.Session == e.Session }); t != nil {
		return t
	}
	s := c.view.Snapshot
	// No field tells a mention from a delegation, and Linear's wording may change.
	byPerson := e.Opening != "" && !strings.HasPrefix(e.Opening, delegationOpening)
	t := thread{
		Session: e.Session, Key: s.Key, Touched: today(), Left: !s.Delegated,
		Mention: byPerson && (!s.Delegated || taken(s)), Active: e.Kind == opened && !c.old(e),
		Shown: s.Records.Last(func(r ticket.Record) bool { return r.At.Before(e.At) }).ID,
	}
	if old := c.delegation(); old != nil && !t.Mention {
		*old = t
		return old
	}
	c.threads = append(c.threads, t)
	return &c.threads[len(c.threads)-1]
}

func today() time.Time { return time.Now().UTC().Truncate(24 * time.Hour) }

// forget has work drop the thread.
func (t *thread) forget() { t.Repo, t.Touched = "", time.Time{} }

// say posts to the session under an id that derives from cause.
func (c *clerk) say(t *thread, cause string, a linear.Activity) error {
	if t.Session == "" {
		return nil
	}
	r := c.current()
	if len(r) == 0 {
		return nil
	}
	// A session that is gone, or refuses these words, must not hold up the rest.
	if err := r[0].Tickets.Activity(c.ctx, t.Session, linear.ID(t.Session, cause), a); err != nil && !final(err) {
		return err
	}
	t.Spoke, t.Active = time.Now(), a.Type == linear.Thought || a.Type == linear.Action || a.Continue
	if a.Type == linear.Error {
		t.Plan = "" // Linear clears it
	}
	return nil
}

// tell is say for what a person must see even if there is no session.
func (c *clerk) tell(t *thread, cause string, a linear.Activity) error {
	if t.Session != "" {
		return c.say(t, cause, a)
	}
	_, err := c.view.repo.Tickets.Comment(c.ctx, c.view.ID, linear.ID(c.view.ID, cause, a.Body), a.Body)
	return err
}
