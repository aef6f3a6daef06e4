// Package board is bureau's web page: every ticket in its stage, a page for
// each, charts, and a few ways to steer.
//
// A dispatcher shows the board each plan that it makes. Pages are drawn from
// the last one, the live runs and the journal, so a viewer costs no request to
// Linear. The little that those lack is read once and shared (cache.go).
//
// Pages are whole HTML documents that work without JavaScript. With it, a page
// fetches itself again and patches what changed (web/static/board.js).
package board

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Options says where the board is served, and how it reaches the dispatcher.
type Options struct {
	Addr  string      // what it listens on
	Token text.Secret // what a visitor needs

	// OpenToView lets anyone on this machine look. Steering still needs the token.
	OpenToView bool

	// Wake asks for a ticket to be looked at now. It must not block.
	Wake func(repoName, ticketID string)
}

// Board is an http.Handler. Its methods are safe for concurrent use.
type Board struct {
	opts   Options
	routes http.Handler
	ctx    context.Context // of reads that viewers share
	cancel context.CancelFunc
	cache  cache

	mu       sync.Mutex
	shelves  map[string]shelf         // by repository
	verdicts map[string]*gate.Verdict // by ticket id
	troubles map[string]string
}

// maxDone bounds the tickets that are kept after they leave the plan, and the Done column.
const maxDone = 12

// shelf is what is known of one repository. It is replaced and never changed,
// so pages are drawn without the lock.
type shelf struct {
	Repo *repo.Repo
	plan []ticket.Entry
	left []departure // newest first

	cards func() []card // of the plan, made when the first viewer asks
}

func newShelf(r *repo.Repo, plan []ticket.Entry, left []departure) shelf {
	return shelf{r, plan, left, sync.OnceValue(func() (cards []card) {
		for _, e := range plan {
			if shown(e) {
				cards = append(cards, newCard(r, e))
			}
		}
		return cards
	})}
}

// shown leaves out what is not this repository's, or not bureau's.
func shown(e ticket.Entry) bool {
	return e.Do != ticket.Ignore || e.State == ticket.Done && strings.EqualFold(e.Repo, e.Rules.Repo)
}

// departure is a ticket as it was last seen. Whether it merged is for the journal to say.
type departure struct {
	ticket.Entry
	at time.Time
}

// New makes an empty board. It refuses to face a network without a token.
func New(opts Options) (*Board, error) {
	host, _, err := net.SplitHostPort(opts.Addr)
	if err != nil {
		return nil, fault.BadConfig.Errorf("the board's address: %w; give a host and a port, such as 127.0.0.1:3457", err)
	}
	if !isLoopback(host) && opts.OpenToView || opts.Token == "" {
		return nil, fault.BadConfig.Errorf("the board would be open to the network at %s; set BUREAU_BOARD_TOKEN, or listen on 127.0.0.1", opts.Addr)
	}
	b := &Board{opts: opts, shelves: map[string]shelf{}, verdicts: map[string]*gate.Verdict{}, troubles: map[string]string{}}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", page(b.overview))
	mux.Handle("GET /ticket/{key}", page(b.detail))
	mux.Handle("POST /ticket/{key}", page(b.act))
	mux.Handle("GET /web/static/{file}", http.FileServerFS(files))
	b.routes = http.NewCrossOriginProtection().Handler(b.admit(mux))
	return b, nil
}

// Show replaces a repository's plan. Nil, unlike an empty plan, takes the repository off the board.
func (b *Board) Show(r *repo.Repo, plan []ticket.Entry) {
	now := make(map[string]*ticket.Snapshot, len(plan))
	for _, e := range plan {
		now[e.ID] = e.Snapshot
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.shelves[r.Name]
	var left []departure
	for _, e := range old.plan {
		still, stays := now[e.ID]
		if !stays || !still.AtGate() {
			delete(b.verdicts, e.ID)
		}
		if !stays && e.Branch != "" && shown(e) && len(left) < maxDone {
			left = append(left, departure{e, time.Now()})
		}
	}
	left = slices.DeleteFunc(append(left, old.left...), func(d departure) bool { return now[d.ID] != nil })
	if b.shelves[r.Name] = newShelf(r, plan, slices.Clone(left[:min(len(left), maxDone)])); plan == nil {
		delete(b.shelves, r.Name)
	}
}

// News keeps the gate's last verdict on a ticket.
func (b *Board) News(repoName, ticketID string, news merge.Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	onBoard := slices.ContainsFunc(b.shelves[repoName].plan, func(e ticket.Entry) bool { return e.ID == ticketID })
	switch {
	case news.Gate == nil || !onBoard:
	case news.Gate.Step.Action == gate.ReadBase: // it lacks the base's health, so the board looks for itself
		delete(b.verdicts, ticketID)
	default:
		b.verdicts[ticketID] = news.Gate
	}
}

// Trouble puts up a banner for a broken repository or an outage. Nil takes it down.
func (b *Board) Trouble(name string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.troubles, name); err != nil {
		b.troubles[name] = text.Line(text.Redact(err.Error()), 500)
	}
}

// Close cuts short the reads that pages are waiting for.
func (b *Board) Close() { b.cancel() }

// repositories gives every shelf, by name.
func (b *Board) repositories() (all []shelf) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(b.shelves)) {
		all = append(all, b.shelves[name])
	}
	return all
}
