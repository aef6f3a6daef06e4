// Package board is bureau's web page: every ticket in its stage, a page for
// each, charts, and a few ways to steer.
//
// It shows what `status` and `stats` do. Open tickets come from a dispatcher's
// plans (state.go), and closed ones from the journal (closed.go). While someone
// looks, the board reads whatever is out of date (refresh.go, verdict.go), once
// for all viewers and within an allowance (reads.go). A card
// is one ticket as a page shows it. Forms steer through pkg/intake (attempt.go), and
// need the token (guard.go).
//
// Pages are whole HTML documents (page_*.go) that work without JavaScript. With
// it, a page fetches itself again and patches what changed (web/static/board.js).
package board

import (
	"context"
	"net"
	"net/http"
	"sync"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/text"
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

	receipts sync.Map // by id, until a page shows them
	turns    sync.Map // a *turn for each ticket that was steered

	following sync.Mutex // taken before mu

	mu                     sync.Mutex
	feeds                  map[string]*feed           // by repository
	verdicts               map[string]reading         // by ticket id
	reads                  map[string]*backgroundRead // those under way, by name
	readRepos              map[*repo.Repo]bool        // whose clients they have used
	linearReads, gateReads allowance
	banners                map[string]string // by topic
}

// New makes an empty board. It refuses to face a network without a token.
func New(opts Options) (*Board, error) {
	host, _, err := net.SplitHostPort(opts.Addr)
	if err != nil {
		return nil, fault.BadConfig.Errorf("the board's address: %w; give a host and a port, such as 127.0.0.1:3457", err)
	}
	openToNetwork := opts.OpenToView && !isLoopback(host)
	if openToNetwork || opts.Token == "" {
		return nil, fault.BadConfig.Errorf("the board would be open to the network at %s; set BUREAU_BOARD_TOKEN, or listen on 127.0.0.1", opts.Addr)
	}
	b := &Board{opts: opts, feeds: map[string]*feed{}, verdicts: map[string]reading{}, banners: map[string]string{}}
	b.reads, b.readRepos = map[string]*backgroundRead{}, map[*repo.Repo]bool{}
	b.linearReads, b.gateReads = linearAllowance, gateAllowance
	b.ctx, b.cancel = context.WithCancel(context.Background())
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", b.fresh(b.overview))
	mux.Handle("GET /ticket/{key}", b.fresh(b.detail))
	mux.Handle("GET /ticket/{key}/runs/{run}", b.fresh(b.wholeRun))
	mux.HandleFunc("POST /ticket/{key}", b.act)
	mux.Handle("GET /web/static/{file}", http.FileServerFS(files))
	b.routes = http.NewCrossOriginProtection().Handler(b.authenticate(mux))
	return b, nil
}

// SetBanner shows an error on every page, under a topic such as a repository's name. Nil takes it down.
func (b *Board) SetBanner(topic string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		delete(b.banners, topic)
		return
	}
	b.banners[topic] = errorLine(err)
}

// Close cuts short the reads that pages are waiting for.
func (b *Board) Close() { b.cancel() }
