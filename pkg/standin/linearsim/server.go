// Package linearsim is a small working Linear behind the real wire protocol.
//
// A Server holds a workspace as plain structs (model.go). Requests are
// validated against the schema and answered from those structs by one generic
// executor, with Linear's filters, paging, order, complexity limit and errors.
//
// Tests and the demo play the people through the Go methods. Those are safe
// for concurrent use, return copies, and panic on a name that does not exist.
package linearsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/vektah/gqlparser/v2/ast"

	"bureau/pkg/ticket"
)

// The team and the credentials of a new Server.
const (
	Team         = "EXP"
	Key          = "lin_api_standin0operator0key"  // the Operator's
	AppToken     = "lin_oauth_standin0app0token00" // the App's
	ClientID     = "standin-client"
	ClientSecret = "standin-client-secret"
)

// The users of a new Server. The zero Person acts as an integration.
var (
	Operator = ticket.Person{ID: "00000000-0000-4000-8000-000000000001", Name: "Operator", Email: "operator@example.com"}
	App      = ticket.Person{ID: "00000000-0000-4000-8000-000000000002", Name: "bureau", Email: "bureau@example.com", App: true}
	Member   = ticket.Person{ID: "00000000-0000-4000-8000-000000000003", Name: "Member", Email: "member@example.com"}
	Guest    = ticket.Person{ID: "00000000-0000-4000-8000-000000000004", Name: "Guest", Email: "guest@example.com", Guest: true}
)

// Server is one workspace. It serves /graphql, /oauth/* and /uploads/*.
type Server struct {
	mux *http.ServeMux

	mu      sync.Mutex
	root    root
	users   map[string]*user
	issues  map[string]*issue // by UUID and by key
	used    map[string]bool   // the ids that clients chose
	deleted map[string]bool   // the ids of comments deleted through the API
	uploads map[string][]byte
	tokens  map[string]*user  // by Authorization header
	grants  map[string]string // unspent codes and refresh tokens, to their PKCE challenge
	points  int
	queries int
	parsed  map[string]*ast.QueryDocument
	limited int
	quirks  Quirks
	clock   time.Time

	isFull    bool // it takes no more tickets
	installed bool // an admin has approved the App in a browser
}

// New makes a workspace with team EXP and all of bureau's states and labels.
func New() *Server {
	s := &Server{
		mux: http.NewServeMux(), users: map[string]*user{}, issues: map[string]*issue{}, used: map[string]bool{}, deleted: map[string]bool{},
		uploads: map[string][]byte{}, grants: map[string]string{}, parsed: map[string]*ast.QueryDocument{},
	}
	s.tokens = map[string]*user{Key: s.user(Operator), "Bearer " + AppToken: s.user(App)}
	s.user(Member)
	s.user(Guest)
	s.SetSessions(true)
	s.AddTeam(Team)
	s.AddState(State{Name: ticket.Triage.Name(), Type: "triage"})
	for _, state := range ticket.Route[1 : len(ticket.Route)-1] {
		s.AddState(State{Name: state.Name()})
	}
	for _, label := range []ticket.Label{
		ticket.Lane, ticket.Implementable, ticket.NeedsHuman, ticket.Blocked, ticket.WIP, ticket.NeedsUX,
		ticket.NeedsCopy, ticket.NeedsResearch, ticket.Small, ticket.NoCIFix, ticket.NoConflictFix, ticket.NoCommentFix,
		ticket.NeedsPlanApproval,
	} {
		s.DefineLabel(Label{Name: string(label)})
	}
	s.mux.HandleFunc("POST /graphql", s.graphql)
	s.mux.HandleFunc("GET /oauth/authorize", s.authorize)
	s.mux.HandleFunc("POST /oauth/token", s.token)
	s.mux.HandleFunc("GET /uploads/", s.download)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// now never repeats, so that the order of events is never in doubt.
func (s *Server) now() time.Time {
	now := time.Now().UTC().Round(0)
	if !now.After(s.clock) {
		now = s.clock.Add(time.Microsecond)
	}
	s.clock = now
	return now
}

// RateLimit refuses the next n GraphQL requests.
func (s *Server) RateLimit(n int) {
	defer s.lock()()
	s.limited = n
}

// Quirks are ways in which Linear may differ from what its documents suggest.
type Quirks struct {
	PageSize       int  // pages hold at most this many rows
	NewestVisit    bool // stateHistory runs newest first, like every other list
	RefuseSessions bool // asking for sessions or activities is an error
	Lag            Lag  // reads trail a move that is made through the API

	RepeatError   string     // the words for a comment's id that is in use, in place of the usual
	RepeatCopies  bool       // such a comment is stored again, under another id
	DeletedID     DeletedID  // what becomes of the id of a comment that is deleted through the API
	NoNewVisit    bool       // a move through the API opens no span in stateHistory
	NeedsPriority bool       // the API lets no ticket leave Triage without one
	TriageRule    TriageRule // acts on each ticket that the API moves to Triage

	// Rewrite changes each comment that is written or edited through the API. See rewrite.go.
	Rewrite func(body string) string
}

// SetQuirks replaces the quirks, of which a new Server has none.
func (s *Server) SetQuirks(quirks Quirks) {
	defer s.lock()()
	s.quirks = quirks
}

// AddUpload stores a file and gives its path on the server.
func (s *Server) AddUpload(data []byte) string {
	defer s.lock()()
	path := "/uploads/" + uuid.NewString()
	s.uploads[path] = append([]byte{}, data...)
	return path
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	unlock := s.lock()
	viewer, data := s.tokens[r.Header.Get("Authorization")], s.uploads[r.URL.Path]
	unlock()
	switch {
	case viewer == nil:
		http.Error(w, "unauthorized", http.StatusUnauthorized)
	case data == nil:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(data)
	}
}

// failure is an error as Linear sends it.
type failure struct {
	status              int
	kind, code, message string
}

func badInput(format string, args ...any) *failure {
	return &failure{http.StatusOK, "invalid input", "INPUT_ERROR", fmt.Sprintf(format, args...)}
}

func notFound(entity string) *failure { return badInput("Entity not found: %s", entity) }

var (
	badArgument = &failure{http.StatusOK, "invalid input", "INVALID_INPUT", "Argument Validation Error"}
	forbidden   = &failure{http.StatusOK, "forbidden", "FORBIDDEN", "not allowed to take action"}
)

// object is JSON of no fixed shape, such as the arguments of any field.
type object = map[string]any

func (s *Server) graphql(w http.ResponseWriter, r *http.Request) {
	var req request
	var body []byte
	failed := &failure{http.StatusBadRequest, "graphql error", "BAD_REQUEST", "the body is not JSON"}
	if json.NewDecoder(r.Body).Decode(&req) == nil {
		body, failed = s.answer(r.Header.Get("Authorization"), req)
	}
	w.Header().Set("Content-Type", "application/json")
	if failed != nil {
		w.WriteHeader(failed.status)
		body, _ = json.Marshal(object{"data": nil, "errors": []object{{
			"message": failed.message, "extensions": object{"type": failed.kind, "code": failed.code, "userError": true},
		}}})
	}
	_, _ = w.Write(body)
}

func (s *Server) answer(authorization string, req request) ([]byte, *failure) {
	defer s.lock()()
	s.root.Viewer = s.tokens[authorization]
	switch {
	case strings.HasPrefix(authorization, "Bearer lin_api_"):
		return nil, &failure{http.StatusBadRequest, "invalid input", "INPUT_ERROR", "An API key takes no Bearer prefix"}
	case s.root.Viewer == nil:
		return nil, &failure{http.StatusUnauthorized, "authentication error", "AUTHENTICATION_ERROR", "Authentication required, not authenticated"}
	case s.limited > 0:
		s.limited--
		return nil, &failure{http.StatusBadRequest, "ratelimited", "RATELIMITED", "Rate limit exceeded"}
	}
	return s.execute(req)
}
