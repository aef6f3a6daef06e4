package session

import (
	"slices"
	"time"
)

// threadTTL is how long a thread is kept after its ticket was last seen.
const threadTTL = 30 * 24 * time.Hour

// thread is bureau's side of a session. A ticket has at most one for its
// delegation, and one for each mention.
type thread struct {
	Session  string    `json:"session,omitempty"` // empty if the app has no sessions, and plain comments stand in
	Repo     string    `json:"repo,omitempty"`    // empty until a repository takes the ticket, and once it is finished
	Key      string    `json:"key"`
	Mention  bool      `json:"mention,omitempty"` // it is for questions and answers only
	Pending  string    `json:"held,omitempty"`    // guidance or a question, kept until a repository is chosen
	LastSeen time.Time `json:"touched"`           // the day on which its ticket was last read

	Undelegated bool      `json:"left,omitempty"`     // the delegate's removal has been dealt with
	Admitted    bool      `json:"admitted,omitempty"` // so a missing admission was deleted, and not declined
	LastEventAt time.Time `json:"heard,omitzero"`     // of those from people who may steer
	StoppedBy   string    `json:"stopper,omitempty"`  // empty unless that event was a stop

	// What the session has been shown.
	ShownRecord    string    `json:"shown,omitempty"` // the id of the last record shown or skipped
	ShownChecklist string    `json:"plan,omitempty"`  // a digest
	ShownPR        int       `json:"pr,omitempty"`
	ShownBoard     string    `json:"board,omitempty"` // the link to the ticket's page
	ShownWait      string    `json:"waits,omitempty"`
	Active         bool      `json:"active,omitempty"` // Linear expects more activities
	LastActivityAt time.Time `json:"spoke,omitzero"`

	status     string // what to repeat, so that the session does not go stale
	progress   string // what the agent was last shown to be doing
	progressAt time.Time
}

// live reports whether a repository serves the thread, which then mirrors the ticket.
func (t thread) live() bool { return t.Repo != "" }

func (t thread) expired() bool { return time.Since(t.LastSeen) > threadTTL }

// expire has the thread dropped when its worker finishes.
func (t *thread) expire() { t.Repo, t.LastSeen = "", time.Time{} }

// today is coarse, so that seeing a ticket again seldom rewrites its file.
func today() time.Time { return time.Now().UTC().Truncate(24 * time.Hour) }

// threads are those of one ticket. A pointer into them lasts until the next is added.
type threads []thread

func (ts threads) find(match func(thread) bool) *thread {
	if i := slices.IndexFunc(ts, match); i >= 0 {
		return &ts[i]
	}
	return nil
}

// delegation is the thread in which the ticket was delegated, or nil.
func (ts threads) delegation() *thread { return ts.find(func(t thread) bool { return !t.Mention }) }

func (ts threads) hasMention() bool { return ts.find(func(t thread) bool { return t.Mention }) != nil }

// add stores a thread. A new delegation replaces the one before.
func (ts *threads) add(t thread) *thread {
	if old := ts.delegation(); old != nil && !t.Mention {
		*old = t
		return old
	}
	*ts = append(*ts, t)
	return &(*ts)[len(*ts)-1]
}
