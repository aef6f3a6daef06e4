package github_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/merge"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/workspace"
)

// world is a client and the stand-in, with room for faults between them.
type world struct {
	*github.Client
	t         *testing.T
	sim       *githubsim.Server
	bare, url string
	reader    *merge.Reader

	mu       sync.Mutex
	requests []string
	faults   []*failure
}

// failure answers the next few requests whose "METHOD path" contains match.
type failure struct {
	match  string
	times  int
	lands  bool // the request takes effect all the same
	status int
	body   string
	header http.Header
}

const always = 1 << 20

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, bare: t.TempDir()}
	w.git("init", "--bare", "--template=", "-b", "trunk")
	w.sim = githubsim.New(githubsim.Options{Bare: w.bare, Owner: "acme", Name: "shop", Token: "the-test-token", CI: func(string) (string, bool) { return "", true }})
	server := httptest.NewServer(http.StripPrefix("/api", w))
	t.Cleanup(server.Close)
	w.url = server.URL + "/api/"
	w.Client = must(github.New(github.Options{Repo: github.Repo{Owner: "acme", Name: "shop"}, Token: "the-test-token", APIURL: w.url, Patience: 2 * time.Second}))
	dir := t.TempDir()
	w.reader = &merge.Reader{
		GitHub: w.Client, Policy: gate.Policy{RequireGreen: true, RequireCurrent: true, MinChecks: 1}, LastMerge: merge.LastMergeFile(dir),
		Git:     must(workspace.Open(t.Context(), workspace.Options{Dir: dir, Checkout: workspace.Checkout{Remote: w.bare, AuthorName: "a", AuthorEmail: "a@example.com"}})),
		Protect: merge.ProtectedFiles{Checkout: dir, Scripts: func(...string) []string { return nil }},
	}
	return w
}

func (w *world) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	line := r.Method + " " + r.URL.Path
	var hit *failure
	w.mu.Lock()
	w.requests = append(w.requests, line)
	for _, f := range w.faults {
		if hit == nil && f.times > 0 && strings.Contains(line, f.match) {
			hit = f
			f.times--
		}
	}
	w.mu.Unlock()
	if hit == nil {
		w.sim.ServeHTTP(rw, r)
		return
	}
	if hit.lands {
		w.sim.ServeHTTP(httptest.NewRecorder(), r)
	}
	maps.Copy(rw.Header(), hit.header)
	rw.Header().Set("Content-Type", "application/json")
	rw.WriteHeader(hit.status)
	fmt.Fprint(rw, hit.body)
}

// inject replaces the faults, and forgets the requests so far.
func (w *world) inject(faults ...*failure) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults, w.requests = faults, nil
}

func (w *world) count(match string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Count(strings.Join(w.requests, "\n"), match)
}

func (w *world) git(args ...string) string { return w.gitAt(time.Now(), args...) }

func (w *world) gitAt(date time.Time, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = w.bare, []string{"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com"}
	cmd.Env = append(cmd.Env, "GIT_COMMITTER_DATE="+date.Format(time.RFC3339))
	return strings.TrimSpace(string(must(cmd.Output())))
}

// push adds an empty commit to a branch.
func (w *world) push(branch, message string) string {
	sha := w.git("commit-tree", branch+"^{tree}", "-p", branch, "-m", message)
	w.git("update-ref", "refs/heads/"+branch, sha)
	return sha
}

// open gives a new pull request whose head has not been tested yet.
func (w *world) open() *gate.PR {
	id := fmt.Sprint(len(w.sim.PRs()))
	n := must(w.sim.Load(githubsim.Case{ID: id}))
	w.sim.SetMergeState(n, "")
	head := w.push("case/"+id, "Work")
	return &gate.PR{ID: fmt.Sprint("PR_", n), Number: n, Branch: "case/" + id, Head: head}
}

// judge gives the gate's verdict, through the reader that merges.
func (w *world) judge(n int) gate.Verdict {
	return w.reader.Explain(w.t.Context(), must(w.PR(w.t.Context(), n)), nil)
}

func (w *world) want(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
