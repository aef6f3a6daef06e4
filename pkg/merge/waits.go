package merge

import (
	"maps"
	"os"
	"path/filepath"
	"sort"
	"sync"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// The longest that an unchanged fingerprint stands in for a full read. A few
// facts are in no fingerprint, such as who has write access.
const trustPendingFor, trustHeldFor = 5 * time.Minute, 6 * time.Hour

// wait is a poll's finding that there is nothing to do.
type wait struct {
	Fingerprint string      `json:"fingerprint"`
	From        time.Time   `json:"from"`
	Until       time.Time   `json:"until"`
	Status      Status      `json:"status"`
	Action      gate.Action `json:"action"` // of the verdict's step, which JSON leaves out
}

// holdsAt also distrusts a finding from the future, which a corrected clock can leave.
func (w wait) holdsAt(now time.Time) bool { return !now.Before(w.From) && now.Before(w.Until) }

// waits keeps findings from one tick to the next, by ticket id. It is only a
// cache, so a file that cannot be read or written costs requests and nothing else.
type waits struct {
	file     home.File[map[string]wait]
	readOnly bool

	mu    sync.Mutex
	known map[string]wait // nil until the file is read
}

func newWaits(r *repo.Repo) *waits {
	return &waits{file: home.File[map[string]wait](filepath.Join(r.Dir, "waits.json")), readOnly: r.Config.DryRun}
}

func (ws *waits) find(ticketID, fingerprint string) (Status, bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.known == nil {
		ws.known = map[string]wait{}
		if stored, err := ws.file.Read(); err == nil {
			maps.Copy(ws.known, stored)
		}
	}
	w, ok := ws.known[ticketID]
	if !ok || w.Fingerprint != fingerprint || !w.holdsAt(time.Now()) {
		return Status{}, false
	}
	if w.Status.Gate != nil {
		w.Status.Gate = new(*w.Status.Gate)
		w.Status.Gate.Step = gate.Step{Action: w.Action, Why: w.Status.Why, OutOfTurn: w.Status.OutOfTurn}
	}
	return w.Status, true
}

// keep follows a find, which has read the file.
func (ws *waits) keep(ticketID, fingerprint string, status Status) {
	now := time.Now().Round(0) // by the wall clock, which goes on while a laptop sleeps
	w := wait{Fingerprint: fingerprint, From: now, Until: now.Add(trustHeldFor), Status: status}
	if status.Gate != nil {
		w.Until, w.Action = status.steadyUntil, status.Gate.Step.Action
	}
	pr := status.PR // of which people's text is left out
	w.Status.PR = &gate.PR{ID: pr.ID, Number: pr.Number, URL: pr.URL, State: pr.State, Base: pr.Base, Branch: pr.Branch, Head: pr.Head}

	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.known[ticketID] = w
	if ws.readOnly {
		return
	}
	add := func(stored *map[string]wait) error {
		if *stored == nil {
			*stored = map[string]wait{}
		}
		maps.DeleteFunc(*stored, func(_ string, old wait) bool { return !old.holdsAt(time.Now()) })
		(*stored)[ticketID] = w
		return nil
	}
	if ws.file.Update(add) != nil && os.Remove(string(ws.file)) == nil { // it may be damaged
		_ = ws.file.Update(add)
	}
}

// onlyWaits reports whether the pull request with this number is open, and
// nothing but a change to it, or time, can give the merge stage work.
func (s Status) onlyWaits(number int) bool {
	isOpen := s.PR != nil && s.PR.Number == number && s.PRState == ticket.PROpenOrUnread
	// Only a full read makes GitHub work out a merge state that is unknown.
	return isOpen && !s.Acts && s.Settles == 0 && s.PR.MergeState != "UNKNOWN"
}

// steadyUntil is how long the judgement's step may be repeated if no fact
// changes. It asks the gate about the future, and so needs to know no deadline.
func steadyUntil(j Judgement, policy gate.Policy) time.Time {
	step, limit := j.Verdict.Step, trustPendingFor
	if step.Action == gate.Hold {
		limit = trustHeldFor
	}
	seconds := sort.Search(int(limit/time.Second), func(n int) bool {
		later, passed := j.Facts, time.Duration(n+1)*time.Second
		later.Now, later.HeadAge, later.BaseStill = later.Now.Add(passed), later.HeadAge+passed, later.BaseStill+passed
		return gate.Decide(later, policy).Step.Action != step.Action
	})
	return j.Facts.Now.Add(time.Duration(seconds) * time.Second).Round(0)
}
