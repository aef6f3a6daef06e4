package life

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// network stands between bureau and Linear and GitHub. Unlike a
// standin.Interceptor, it sees what a request asks, and can change the answer.
type network struct {
	world   *standin.World
	servers []*httptest.Server
	states  []string // the ids of the route's states

	mu        sync.Mutex
	weather   weather
	immovable []string                         // the ids of tickets that Linear refuses to move
	answers   map[string]map[string]*recording // the last to each read, by service
	stale     map[string]bool                  // by service: its next read lags
	writes    int
}

type recording = httptest.ResponseRecorder

// weather is the trouble that lasts until the end of a tick.
type weather struct {
	down    string // a service
	lagging string // a service whose first read after a write gives the answer from before it
	lossy   bool   // every third write takes effect, and its answer is lost
}

func newNetwork(w *standin.World) *network {
	n := &network{world: w, stale: map[string]bool{}, answers: map[string]map[string]*recording{standin.Linear: {}, standin.GitHub: {}}}
	for _, state := range ticket.Route {
		n.states = append(n.states, w.Linear.AddState(linearsim.State{Name: state.Name()}))
	}
	w.Env = append(w.Env, "BUREAU_LINEAR_URL="+n.serve(standin.Linear, w.Linear)+"/graphql", "BUREAU_GITHUB_API_URL="+n.serve(standin.GitHub, w.GitHub))
	return n
}

func (n *network) serve(service string, model http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		answer := n.answer(service, model, in)
		maps.Copy(out.Header(), answer.Header())
		out.WriteHeader(answer.Code)
		_, _ = out.Write(answer.Body.Bytes())
	}))
	n.servers = append(n.servers, server)
	return server.URL
}

const refusedMove = `{"data": null, "errors": [{"message": "A priority is required to leave triage",
	"extensions": {"type": "invalid input", "code": "INPUT_ERROR", "userError": true}}]}`

func (n *network) answer(service string, model http.Handler, in *http.Request) *recording {
	body, _ := io.ReadAll(in.Body)
	in.Body = io.NopCloser(bytes.NewReader(body))
	var graph struct{ Query string }
	_ = json.Unmarshal(body, &graph)
	writes := in.Method != http.MethodGet
	if graph.Query != "" {
		writes = strings.HasPrefix(strings.TrimSpace(graph.Query), "mutation")
	}
	asked := in.Header.Get("Authorization") + in.URL.String() + string(body)
	names := func(id string) bool { return strings.Contains(asked, id) }

	n.mu.Lock()
	defer n.mu.Unlock()
	answer := httptest.NewRecorder()
	switch old := n.answers[service][asked]; {
	case n.weather.down == service:
		return unavailable()
	case writes && slices.ContainsFunc(n.immovable, names) && slices.ContainsFunc(n.states, names):
		answer.Header().Set("Content-Type", "application/json")
		_, _ = answer.WriteString(refusedMove)
		return answer
	case !writes && old != nil && n.stale[service]:
		n.stale[service] = false
		return old
	}
	model.ServeHTTP(answer, in)
	n.stale[service] = writes && n.weather.lagging == service
	if !writes {
		n.answers[service][asked] = answer
	} else if n.writes++; n.weather.lossy && n.writes%3 == 0 {
		return unavailable()
	}
	return answer
}

func unavailable() *recording {
	answer := httptest.NewRecorder()
	http.Error(answer, "upstream unavailable", http.StatusServiceUnavailable)
	return answer
}

func (n *network) set(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

// forget keeps a lagging read from hiding a person's act, which bureau could not help.
func (n *network) forget() {
	n.set(func() {
		for _, answers := range n.answers {
			clear(answers)
		}
	})
}

// recover ends the weather.
func (n *network) recover() {
	n.set(func() { n.weather = weather{} })
	n.world.Telegram.SetDown(false)
}

func (n *network) close() {
	for _, server := range n.servers {
		server.CloseClientConnections()
		server.Close()
	}
}
