package merge

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// Poller is Poll for many tickets that wait. It asks GitHub for the fingerprints
// of their pull requests in one go, and reads the gate only of those where
// something has changed. It can only ever repeat "wait": the merge stage reads
// every fact itself. It is safe for concurrent use.
type Poller struct {
	repo  *repo.Repo
	waits *waits

	mu      sync.Mutex // held during a read, so that polls which begin together share it
	batches map[int]*batch
}

// batch is one read of fingerprints.
type batch struct {
	began        time.Time
	fingerprints map[int]string // by pull request
}

// NewPoller makes a Poller. It sends and reads nothing.
func NewPoller(r *repo.Repo) *Poller {
	return &Poller{repo: r, waits: newWaits(r), batches: map[int]*batch{}}
}

// Poll gives the status of the ticket's pull request, as of since or later.
// Peers are the numbers of the pull requests that are about to be polled too.
func (p *Poller) Poll(ctx context.Context, s *ticket.Snapshot, since time.Time, peers []int) (Status, error) {
	// Taken before the full read, so that a change between the two shows next time.
	fingerprint := p.fingerprint(ctx, s, since, peers)
	if status, ok := p.waits.find(s.ID, fingerprint); ok {
		return status, nil
	}
	status, err := Poll(ctx, p.repo, s)
	if err == nil && fingerprint != "" && status.onlyWaits(s.PR) {
		p.waits.keep(s.ID, fingerprint, status)
	}
	return status, err
}

// fingerprint covers the pull request, the ticket, its parent and the configuration. It is empty if there is none to be had.
func (p *Poller) fingerprint(ctx context.Context, s *ticket.Snapshot, since time.Time, peers []int) string {
	if s.PR == 0 {
		return ""
	}
	onGitHub := p.batchWith(ctx, s.PR, since, peers).fingerprints[s.PR]
	covered := []any{onGitHub, s.Ticket, p.repo.Config.File, p.repo.Config.Commands()}
	if s.Parent != nil {
		covered = append(covered, s.Parent.Ticket)
	}
	data, err := json.Marshal(covered)
	if onGitHub == "" || err != nil {
		return ""
	}
	rules := *s.Rules
	rules.MatchFlight, rules.HasReadyStep = nil, nil // they would print as addresses
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(data, rules)))
}

func (p *Poller) batchWith(ctx context.Context, number int, since time.Time, peers []int) *batch {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.batches[number]; last != nil && !last.began.Before(since) {
		return last
	}
	numbers := slices.Compact(slices.Sorted(slices.Values(append([]int{number}, peers...))))
	read := &batch{began: time.Now()}
	if p.repo.Connect() == nil {
		// After a failure each pull request is read in full, and that read reports the cause.
		read.fingerprints, _ = p.repo.GitHub.Fingerprints(ctx, p.repo.Config.Repo.BaseBranch, numbers)
	}
	if ctx.Err() == nil {
		for _, n := range numbers {
			p.batches[n] = read
		}
	}
	return read
}
