// Package githubsim is a small working model of one GitHub repository, behind
// GitHub's REST and GraphQL protocols and over a real bare git repository.
//
// It keeps the habits that catch clients out. A pull request reads CLEAN
// although it is behind or untested, baseRefOid is stale, lists come in pages,
// a merge without a sha takes any head, and the owner's token passes branch
// protection unasked.
//
// Tests play the people through the Server's methods, which are safe for
// concurrent use and panic on a pull request that does not exist.
package githubsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Viewer is the account that the token belongs to. It owns the repository.
const Viewer = "operator"

// Options configures a Server.
type Options struct {
	Bare        string // the path of the bare repository
	Owner, Name string
	Token       string // if empty, any token will do
	CI          CI     // if nil, no checks report
}

// Server is the model, and its http.Handler.
type Server struct {
	opts Options
	mux  *http.ServeMux

	mu          sync.Mutex
	repo        repo
	prs         []*PR
	issues      []*PR
	pushers     map[string]string // by commit
	notModified int
	lastID      int64
	permissions map[string]string
	quirks      Quirks
	protection  Protection
	results     map[string]*results // by commit
	held        bool
	reruns      int
	points      int
	merges      []Merge
	queue       []*PR
	pullRefusal *refusal
	app         App
	appTokens   []AppToken
}

// PR is a pull request.
type PR struct {
	Number       int
	User         string // who opened it
	Title, Body  string
	Branch, Base string
	Draft, Fork  bool
	State        string // OPEN, CLOSED or MERGED
	Head         string
	Heads        []string // every head it has had
	MergeCommit  string
	Queued       bool
	Labels       []string
	Reviews      []Comment
	Comments     []Comment
	Threads      []Thread
	CreatedAt    time.Time
	Edits        int      // of its title or body, through the API
	Requested    []string // users, and teams as org/team, each time that they were asked to review

	baseOid    string // as of the last push, like GitHub's
	mergeState string // if set, overrides the true one
	timeline   []object

	updatedAt     time.Time
	editedAt      time.Time // of its body, by its author
	pushedAt      time.Time // since it was opened
	labelings     []labeling
	mergedByQueue bool
}

// Comment is a comment or a review. One whose State is PENDING is not submitted
// yet, and only its author sees it. A User that ends in [bot] is a bot.
type Comment struct {
	ID                int64
	User, Body, State string

	commit string // that a review was of
	at     time.Time
}

// Thread is a review thread. Its ID is that of its first comment.
type Thread struct {
	ID       int64
	Path     string
	Line     int
	Resolved bool
	Comments []Comment
}

// Protection is what the default branch demands.
type Protection struct {
	Checks     []string
	Strict     bool // branches must be up to date
	Reviews    int
	CodeOwners bool     // one must approve
	Methods    []string // allowed merge methods; all if empty
	Queue      bool
	Ruleset    bool // stated as a ruleset; otherwise as classic protection and repository settings
	Enforced   bool // binds the owner's token too
}

// New makes a Server over an existing bare repository.
func New(o Options) *Server {
	s := &Server{
		opts: o, mux: http.NewServeMux(), repo: openRepo(o.Bare),
		lastID:      1 << 33, // real ids overflow 32 bits
		permissions: map[string]string{Viewer: "admin"},
		results:     map[string]*results{},
		pushers:     map[string]string{},
	}
	s.route()
	return s
}

// object is a JSON or GraphQL object on its way out.
type object = map[string]any

// refusal is an answer other than success.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

var errNotFound = &refusal{http.StatusNotFound, "Not Found"}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	needsNoToken := strings.HasPrefix(r.URL.Path, "/signed/") || takesJWT(r.URL.Path)
	isOperator := token != "" && token == cmp.Or(s.opts.Token, token)
	if !needsNoToken && !isOperator && !s.IsAppToken(token) {
		write(w, &refusal{http.StatusUnauthorized, "Bad credentials"})
		return
	}
	s.mux.ServeHTTP(w, r)
}

func write(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	switch a := answer.(type) {
	case nil:
		return
	case created:
		w.WriteHeader(http.StatusCreated)
	case *refusal:
		w.WriteHeader(a.status)
		if answer = (object{"message": a.message}); a.status == http.StatusUnprocessableEntity {
			answer = object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": a.message}}}
		}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// lock takes the model, and catches up with pushes, of which it is not told.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	s.sync()
	return s.mu.Unlock
}

func (s *Server) sync() {
	s.repo.tips = nil
	for _, pr := range s.prs {
		if pr.State != "OPEN" {
			continue
		}
		if tip := s.repo.tip(pr.Branch); tip == "" {
			pr.State = "CLOSED"
			s.leaveQueue(pr, removedByPush)
		} else if tip != pr.Head {
			pr.Heads = append(pr.Heads, s.repo.pushesSince(pr.Branch, pr.Head)...)
			pr.Head, pr.baseOid, pr.pushedAt = tip, s.repo.tip(pr.Base), now()
			s.leaveQueue(pr, removedByPush) // GitHub would refuse the push instead
		}
	}
}

func (s *Server) id() int64 {
	s.lastID++
	return s.lastID
}

func (pr *PR) clone() PR {
	c := *pr
	c.Heads, c.Labels = slices.Clone(c.Heads), slices.Clone(c.Labels)
	c.Reviews, c.Comments, c.Threads = slices.Clone(c.Reviews), slices.Clone(c.Comments), slices.Clone(c.Threads)
	for i := range c.Threads {
		c.Threads[i].Comments = slices.Clone(c.Threads[i].Comments)
	}
	return c
}

func (pr *PR) thread(id int64) *Thread {
	if i := slices.IndexFunc(pr.Threads, func(t Thread) bool { return t.ID == id }); i >= 0 {
		return &pr.Threads[i]
	}
	return nil
}

// PRs gives every pull request, oldest first.
func (s *Server) PRs() []PR {
	defer s.lock()()
	return each(s.prs, (*PR).clone)
}

// PR gives pull request n.
func (s *Server) PR(n int) PR {
	defer s.lock()()
	return s.prs[n-1].clone()
}

// OpenPR opens a pull request from a pushed Branch, and gives its number. It
// also takes User, Base, Title, Body, Draft, Fork and Labels from pr.
func (s *Server) OpenPR(pr PR) (int, error) {
	defer s.lock()()
	opened, refused := s.open(pr.clone())
	if refused != nil {
		return 0, refused
	}
	return opened.Number, nil
}

func (s *Server) open(pr PR) (*PR, *refusal) {
	pr.Base, pr.User = cmp.Or(pr.Base, s.repo.trunk), cmp.Or(pr.User, Viewer)
	pr.Head, pr.baseOid = s.repo.tip(pr.Branch), s.repo.tip(pr.Base)
	switch {
	case pr.Head == "" || pr.baseOid == "":
		return nil, &refusal{422, "PullRequest.head or PullRequest.base is invalid"}
	case slices.ContainsFunc(s.prs, func(o *PR) bool {
		return o.State == "OPEN" && o.Branch == pr.Branch && o.Base == pr.Base && o.Fork == pr.Fork
	}):
		return nil, &refusal{422, fmt.Sprintf("A pull request already exists for %s:%s.", s.opts.Owner, pr.Branch)}
	case s.repo.contains(pr.baseOid, pr.Head):
		return nil, &refusal{422, fmt.Sprintf("No commits between %s and %s", pr.Base, pr.Branch)}
	case len([]rune(pr.Title)) > 256 || len([]rune(pr.Body)) > 65536:
		return nil, &refusal{422, "title or body is too long"}
	}
	pr.Number, pr.State, pr.Heads = len(s.prs)+1, "OPEN", []string{pr.Head}
	pr.CreatedAt = cmp.Or(pr.CreatedAt, now())
	s.noteOpening(&pr)
	s.prs = append(s.prs, &pr)
	return &pr, nil
}

// Close closes a pull request without merging it.
func (s *Server) Close(n int) {
	defer s.lock()()
	s.close(s.prs[n-1])
}

func (s *Server) close(pr *PR) {
	if pr.State == "OPEN" {
		pr.State, pr.updatedAt = "CLOSED", now()
		s.leaveQueue(pr, removedByHand)
	}
}

// RefusePRs answers every request to open a pull request with this status and message.
func (s *Server) RefusePRs(status int, message string) {
	defer s.lock()()
	s.pullRefusal = &refusal{status, message}
}

// Age moves the opening of a pull request into the past.
func (s *Server) Age(n int, d time.Duration) {
	defer s.lock()()
	s.prs[n-1].CreatedAt = s.prs[n-1].CreatedAt.Add(-d)
}

// Label replaces a pull request's labels.
func (s *Server) Label(n int, labels ...string) {
	defer s.lock()()
	s.prs[n-1].Labels = slices.Clone(labels)
}

// Edit replaces a pull request's title and body.
func (s *Server) Edit(n int, title, body string) {
	defer s.lock()()
	s.prs[n-1].Title, s.prs[n-1].Body = title, body
}

// SetDraft converts a pull request to a draft, or marks it ready for review.
func (s *Server) SetDraft(n int, draft bool) {
	defer s.lock()()
	s.prs[n-1].setDraft(draft)
}

func (pr *PR) setDraft(draft bool) {
	event := object{"__typename": "ReadyForReviewEvent", "createdAt": time.Now()}
	if draft {
		event["__typename"] = "ConvertToDraftEvent"
	}
	pr.Draft, pr.timeline = draft, append(pr.timeline, event)
}

func (s *Server) comment(user, body string) Comment {
	return Comment{ID: s.id(), User: user, Body: body, at: time.Now()}
}

// Review adds a review, such as APPROVED or CHANGES_REQUESTED. It submits the
// user's PENDING review, if there is one, with its threads.
func (s *Server) Review(n int, user, state, body string) {
	defer s.lock()()
	pr, review := s.prs[n-1], s.comment(user, body)
	review.State, review.commit = state, pr.Head
	pr.Reviews = append(slices.DeleteFunc(pr.Reviews, pendingBy(user)), review)
	for _, t := range pr.Threads {
		if state != pending && pendingBy(user)(t.Comments[0]) {
			t.Comments[0].State = ""
		}
	}
}

const pending = "PENDING"

func pendingBy(user string) func(Comment) bool {
	return func(c Comment) bool { return c.State == pending && c.User == user }
}

func (c Comment) hidden() bool { return c.State == pending && c.User != Viewer }

// AddPendingThread starts a thread in a review that the user has yet to submit.
func (s *Server) AddPendingThread(n int, user, path string, line int, body string) {
	s.Review(n, user, pending, "")
	id := s.AddThread(n, user, path, line, body)
	defer s.lock()()
	s.prs[n-1].thread(id).Comments[0].State = pending
}

// Say adds a comment to the conversation of a pull request or an issue.
func (s *Server) Say(n int, user, body string) {
	defer s.lock()()
	issue := s.findIssue(int64(n))
	issue.Comments = append(issue.Comments, s.comment(user, body))
}

// AddThread starts a review thread, and gives its id.
func (s *Server) AddThread(n int, user, path string, line int, body string) int64 {
	defer s.lock()()
	first := s.comment(user, body)
	s.prs[n-1].Threads = append(s.prs[n-1].Threads, Thread{ID: first.ID, Path: path, Line: line, Comments: []Comment{first}})
	return first.ID
}

// Reply adds a comment to a thread.
func (s *Server) Reply(n int, thread int64, user, body string) {
	defer s.lock()()
	t := s.prs[n-1].thread(thread)
	t.Comments = append(t.Comments, s.comment(user, body))
}

// Resolve resolves a thread.
func (s *Server) Resolve(n int, thread int64) {
	defer s.lock()()
	s.prs[n-1].thread(thread).Resolved = true
}

// SetPermission gives a user admin, write, read or none. Strangers can read.
func (s *Server) SetPermission(user, permission string) {
	defer s.lock()()
	s.permissions[user] = permission
}

// Protect sets the rules of the default branch.
func (s *Server) Protect(p Protection) {
	defer s.lock()()
	s.protection = p
}

// SetMergeState fixes a pull request's mergeStateStatus. An empty state frees it.
func (s *Server) SetMergeState(n int, state string) {
	defer s.lock()()
	s.prs[n-1].mergeState = state
}

// each never gives nil, which JSON would show as null.
func each[A, B any](items []A, convert func(A) B) []B {
	converted := make([]B, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// orNull shows an empty string as GitHub does.
func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
