package serve

import (
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"bureau/pkg/board"
	"bureau/pkg/fault"
	"bureau/pkg/text"
)

const webhookPath = "/linear/webhook"

// listen serves one of the two addresses, and prints the URL of path on it. The name is that of its flag.
func (s *server) listen(name, addr, path string, handler http.Handler) (*http.Server, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fault.BadConfig.Errorf("%w; stop what uses it, or choose another --%s-addr", err, name)
	}
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = web.Serve(listener) }()
	fmt.Fprintf(s.opts.Progress, "%s: http://%s%s\n", name, listener.Addr(), path)
	return web, nil
}

// openBoard makes the board, and gives the path at which the operator opens it.
// If they set no token, anyone on the machine may look, and the path holds bureau's own token for steering.
func (s *server) openBoard(operatorsToken text.Secret) (path string, err error) {
	opts, path := board.Options{Addr: s.opts.BoardAddr, Token: operatorsToken, Wake: s.wake}, "/"
	if operatorsToken == "" {
		token, err := board.OwnToken(s.home)
		if err != nil {
			return "", err
		}
		opts.Token, opts.OpenToView, path = text.NewSecret(token), true, "/?token="+token
	}
	s.board, err = board.New(opts)
	return path, err
}

// freeMemoryAfter gives memory back once the last viewer has left. Go would take minutes to.
func freeMemoryAfter(pages http.Handler) http.Handler {
	const quiet = 15 * time.Second // an open page asks far more often
	timer := time.AfterFunc(quiet, debug.FreeOSMemory)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pages.ServeHTTP(w, r)
		timer.Reset(quiet)
	})
}

// webhookRoutes is all that a tunnel from the internet can reach.
func (s *server) webhookRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST "+webhookPath, s.sessions)
	routes.HandleFunc("GET /status", s.serveStatus)
	return routes
}

func (s *server) serveStatus(w http.ResponseWriter, _ *http.Request) {
	status, workers := "idle", s.sortedWorkers()
	starting := len(workers) == 0
	if s.sessions.Busy() || starting || slices.ContainsFunc(workers, (*worker).busy) {
		status = "busy"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"status":%q}`, status)
}
