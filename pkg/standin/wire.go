package standin

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// The services of a World.
const (
	Linear   = "linear"
	GitHub   = "github"
	Telegram = "telegram"
)

// Request is one that reached a stand-in.
type Request struct {
	Service string
	Name    string // a GraphQL operation's name, or the method and the path
	Write   bool
	Body    string // only an Interceptor is given it
}

// Interceptor stands between bureau and a stand-in. It calls serve to let the
// request take effect, and returns whether its answer gets through. If not,
// bureau sees a 503.
type Interceptor func(req Request, serve func()) (answered bool)

type wire struct {
	mu        sync.Mutex
	requests  []Request
	intercept Interceptor
}

// Intercept puts faults, delays or kills in the way of every request. Nil removes them.
func (w *wire) Intercept(i Interceptor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.intercept = i
}

// Requests lists the requests that a service has had, or all if it is "".
func (w *wire) Requests(service string) (requests []Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, req := range w.requests {
		if service == "" || req.Service == service {
			requests = append(requests, req)
		}
	}
	return requests
}

func (w *wire) tap(service string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		in.Body = io.NopCloser(bytes.NewReader(body))
		req := Request{Service: service, Name: in.Method + " " + in.URL.Path, Write: in.Method != http.MethodGet}
		var graph struct{ Query, OperationName string }
		if json.Unmarshal(body, &graph) == nil && graph.Query != "" {
			req.Name, req.Write = strings.TrimSpace("graphql "+graph.OperationName), strings.HasPrefix(strings.TrimSpace(graph.Query), "mutation")
		}
		if service == Telegram {
			req.Name = in.URL.Path[strings.LastIndex(in.URL.Path, "/")+1:]
			req.Write = !strings.HasPrefix(req.Name, "get")
		}
		w.mu.Lock()
		w.requests = append(w.requests, req)
		intercept := w.intercept
		w.mu.Unlock()
		if intercept == nil {
			next.ServeHTTP(out, in)
			return
		}
		req.Body = string(body)
		answer := httptest.NewRecorder()
		if !intercept(req, func() { next.ServeHTTP(answer, in) }) {
			http.Error(out, "upstream unavailable", http.StatusServiceUnavailable)
			return
		}
		maps.Copy(out.Header(), answer.Header())
		out.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(out)
	})
}
