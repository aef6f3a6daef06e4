package delegate

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"bureau/pkg/home"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// kind is what a person did.
type kind string

const (
	opened      kind = "opened" // a delegation or a mention
	prompted    kind = "prompted"
	stopped     kind = "stopped"
	dismissed   kind = "dismissed"
	undelegated kind = "undelegated"
	regranted   kind = "regranted" // the app's access changed, or was revoked
)

// event is something that a person did. A webhook and a poll give it the same ID.
type event struct {
	ID      string    `json:"id"`
	Kind    kind      `json:"kind"`
	Ticket  string    `json:"ticket"`
	Session string    `json:"session,omitempty"`
	User    string    `json:"user,omitempty"`
	At      time.Time `json:"at"`
	Opening string    `json:"opening,omitempty"` // the comment that opened the session
	Source  string    `json:"source,omitempty"`  // the id of that comment, if it is in another thread
	Words   string    `json:"words,omitempty"`   // a prompt, or the workspace's guidance

	came  time.Time
	acked func() // acknowledges it, or waits until that is done
}

// thread is a session, and how much it has been shown.
type thread struct {
	Session string    `json:"session,omitempty"` // empty if the app has no sessions
	Repo    string    `json:"repo,omitempty"`    // empty until the ticket is taken up, and after
	Key     string    `json:"key"`
	Mention bool      `json:"mention,omitempty"` // it is for answers only
	Held    string    `json:"held,omitempty"`    // guidance or a question, until a repository is chosen
	Left    bool      `json:"left,omitempty"`    // the delegate was removed
	Touched time.Time `json:"touched"`           // the day on which its ticket was last seen

	Heard   time.Time `json:"heard,omitzero"`    // when its latest event happened
	Stopper string    `json:"stopper,omitempty"` // who asked, if that was a stop

	Shown  string `json:"shown,omitempty"` // the last record dealt with
	Plan   string `json:"plan,omitempty"`  // a digest of the last plan
	PR     int    `json:"pr,omitempty"`
	Waits  string `json:"waits,omitempty"`
	Active bool   `json:"active,omitempty"` // Linear expects to hear more

	Spoke time.Time `json:"spoke,omitzero"`

	status  string // what to repeat, so that the session does not go stale
	doing   string
	doingAt time.Time
}

func (t thread) live() bool { return t.Repo != "" }

// view is a ticket as a dispatcher or a clerk last read it.
type view struct {
	repo *repo.Repo
	ticket.Entry
	at time.Time
}

// folder is everything about one ticket. Desk.mu guards it.
type folder struct {
	Events  []event  `json:"events,omitempty"`
	Threads []thread `json:"threads,omitempty"`

	id    string
	saved []byte

	// What the next clerk is to deal with, besides the events.
	view   *view
	doing  *journal.Run
	unread bool // the ticket must be read again

	called, working bool
	pause           time.Duration
	retryAt         time.Time

	posted   string // the clerk's last record
	postedAt time.Time
	vetted   string // how the ticket looked when it was last vetted without a session
}

func (f *folder) empty() bool { return len(f.Events)+len(f.Threads) == 0 }

// ledger is what the desk knows beyond single tickets.
type ledger struct {
	Born    time.Time `json:"born"`    // it knows nothing of what was handled before this
	Since   time.Time `json:"since"`   // where the next poll begins
	Stirred int64     `json:"stirred"` // see linear.Client.Stirred
	Seen    []string  `json:"seen"`    // the latest events

	unsaved bool
}

const (
	maxWaiting = 1000 // events; Linear sends a refused one again, and a poll finds it too
	maxSeen    = 1000
	forgetting = 30 * 24 * time.Hour // a thread whose ticket has not been seen for this long
	maxWords   = ticket.MaxSummary - 100
)

var errFull = errors.New("too many events are waiting")

func (d *Desk) folder(id string) *folder {
	if d.folders[id] == nil {
		d.folders[id] = &folder{id: id}
	}
	return d.folders[id]
}

// take stores an event unless it has been seen, and has it handled.
func (d *Desk) take(e event) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	// The id names a file. A session outside any ticket has none.
	if uuid.Validate(e.Ticket) != nil || slices.Contains(d.ledger.Seen, e.ID) {
		return nil
	}
	f := d.folder(e.Ticket)
	if slices.ContainsFunc(f.Events, func(other event) bool { return other.ID == e.ID }) {
		return nil
	}
	e.Words, e.Opening = text.Head(text.Redact(e.Words), maxWords), text.Head(text.Redact(e.Opening), maxWords)
	f.Events = append(f.Events, e)
	if err := d.save(f); err != nil {
		f.Events = f.Events[:len(f.Events)-1]
		return err
	}
	d.ledger.Seen, d.ledger.unsaved = append(d.ledger.Seen[max(len(d.ledger.Seen)-maxSeen+1, 0):], e.ID), true
	d.expect(&f.Events[len(f.Events)-1])
	go f.Events[len(f.Events)-1].acked()
	d.call(f)
	return nil
}

// expect counts an event in. A new session's acknowledgement does not queue
// behind the clerks, since Linear gives it ten seconds.
func (d *Desk) expect(e *event) {
	d.waiting++
	session, isNew := e.Session, e.Kind == opened
	e.came, e.acked = time.Now(), sync.OnceFunc(func() {
		if repos := d.current(); isNew && len(repos) > 0 {
			d.acks <- struct{}{}
			defer func() { <-d.acks }()
			// If this fails, the clerk's first words do as well.
			_ = repos[0].Tickets.Activity(d.ctx, session, linear.ID(session, "ack"), thought("Reading the ticket."))
		}
	})
}

func (d *Desk) save(f *folder) error {
	path := filepath.Join(d.opts.Dir, f.id+".json")
	if f.empty() {
		f.saved = nil
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.Marshal(f)
	if err != nil || bytes.Equal(data, f.saved) {
		return err
	}
	if err = d.write(path, data); err == nil {
		f.saved = data
	}
	return err
}

func (d *Desk) saveLedger() error {
	if !d.ledger.unsaved {
		return nil
	}
	data, err := json.Marshal(d.ledger)
	if err == nil {
		err = d.write(filepath.Join(d.opts.Dir, "ledger"), data)
	}
	d.ledger.unsaved = err != nil
	return err
}

func (d *Desk) write(path string, data []byte) error {
	if err := os.MkdirAll(d.opts.Dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600)
}

// restore passes over a damaged file, and then polls as if it knew nothing.
func (d *Desk) restore() {
	d.ledger, _ = home.File[ledger](filepath.Join(d.opts.Dir, "ledger")).Read()
	files, _ := os.ReadDir(d.opts.Dir)
	for _, file := range files {
		id := strings.TrimSuffix(file.Name(), ".json")
		if uuid.Validate(id) != nil {
			continue
		}
		f, err := home.File[folder](filepath.Join(d.opts.Dir, file.Name())).Read()
		if err != nil {
			d.ledger = ledger{}
			continue
		}
		f.id, f.called, d.folders[id] = id, len(f.Events) > 0, &f
		for i := range f.Events {
			d.expect(&f.Events[i])
		}
	}
	if d.ledger.Born.IsZero() {
		d.ledger.Born = time.Now()
	}
}
