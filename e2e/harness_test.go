// Package e2e tests the built binary, with real git, against the stand-ins.
package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "bureau-e2e")
	if err != nil {
		panic(err)
	}
	binary = os.Getenv("BUREAU_TEST_BINARY")
	if binary == "" {
		binary = buildInto(dir)
	}
	code := m.Run()
	closeChromium()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func buildInto(dir string) (path string) {
	path = filepath.Join(dir, "bureau")
	build := exec.Command("go", "build", "-o", path, "../cmd/bureau")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if raceDetector {
		build = exec.Command("go", "build", "-race", "-o", path, "../cmd/bureau")
	}
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build bureau: %v\n%s", err, out)
		os.Exit(1)
	}
	return path
}

// world is a standin.World that fails its test.
type world struct {
	*standin.World
	t testing.TB
}

func newWorld(t testing.TB) *world { return newWorldWith(t, standin.Options{}) }

func newWorldWith(t testing.TB, opts standin.Options) *world {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	w := &world{standin.New(t.TempDir(), opts), t}
	w.Env = append(w.Env, "BUREAU_RETRY_SECONDS=0.3", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	t.Cleanup(w.Close)
	return w
}

// process is bureau, running or ended.
type process struct {
	*exec.Cmd
	w              *world
	stdout, stderr output
	wait           func() error
}

// output can be read while it is written.
type output struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.b.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.b.String()
}

func (w *world) start(args ...string) *process { return w.launch(w.Command(binary, args...)) }

func (w *world) launch(cmd *exec.Cmd) *process {
	w.t.Helper()
	p := &process{Cmd: cmd, w: w, wait: sync.OnceValue(cmd.Wait)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() {
		_ = p.Process.Signal(syscall.SIGTERM)
		if _ = p.wait(); w.t.Failed() {
			w.t.Logf("bureau %s: exit %d\n%s%s", strings.Join(p.Args[1:], " "), p.code(), &p.stderr, &p.stdout)
		}
	})
	return p
}

// code waits for the process to end.
func (p *process) code() exit.Code {
	_ = p.wait()
	return exit.Code(p.ProcessState.ExitCode())
}

func (p *process) exits(want exit.Code) *process {
	p.w.t.Helper()
	if got := p.code(); got != want {
		p.w.t.Fatalf("bureau %s: exit %d, want %d", strings.Join(p.Args[1:], " "), got, want)
	}
	return p
}

// run runs bureau to its end, and expects this exit code.
func (w *world) run(want exit.Code, args ...string) *process {
	w.t.Helper()
	return w.start(args...).exits(want)
}

func (w *world) tick() *process {
	w.t.Helper()
	return w.run(exit.OK, "tick")
}

// advance runs these stages, each of which must succeed.
func (w *world) advance(key string, stages ...ticket.Stage) {
	w.t.Helper()
	for _, stage := range stages {
		w.run(exit.OK, "run", string(stage), key)
	}
}

// approved files a ticket and takes it to the gate.
func (w *world) approved(title string) string {
	w.t.Helper()
	key := w.File(title)
	w.advance(key, ticket.Spec, ticket.ReviewSpec, ticket.Build, ticket.QA, ticket.CodeReview)
	return key
}

// history reads a ticket's records as bureau does.
func (w *world) history(key string) *ticket.Snapshot {
	rules := &ticket.Rules{Self: linearsim.Operator, Trusted: []string{linearsim.App.ID}}
	return ticket.Read(&ticket.Ticket{Comments: w.Linear.Issue(key).Comments}, rules)
}

// story is a ticket's records in short, such as "spec:done build:crashed".
func (w *world) story(key string) string {
	var words []string
	for _, r := range w.history(key).Records {
		words = append(words, strings.TrimPrefix(fmt.Sprintf("%s:%s", r.Stage, r.Outcome), ":"))
	}
	return strings.Join(words, " ")
}

// isIn expects a ticket's state, followed by ", parked" if it has the label.
func (w *world) isIn(key, want string) {
	w.t.Helper()
	issue := w.Linear.Issue(key)
	if strings.Contains(strings.Join(issue.Labels, " "), string(ticket.NeedsHuman)) {
		issue.State += ", parked"
	}
	if issue.State != want {
		w.t.Fatalf("%s is in %s, want %s, after: %s", key, issue.State, want, w.story(key))
	}
}

func (w *world) alerts() (texts []string) {
	for _, message := range w.Telegram.Messages() {
		texts = append(texts, message.Text)
	}
	return texts
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	if !standin.Eventually(holds) {
		w.t.Fatalf("it never happened: %s", what)
	}
}

// during runs bureau, and calls meanwhile when the agent reaches `pause here`.
func (w *world) during(meanwhile func(*process), args ...string) *process {
	w.t.Helper()
	p := w.start(args...)
	if !w.Reached("here") {
		w.t.Fatal("the agent never reached its pause")
	}
	meanwhile(p)
	w.Release("here")
	return p
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%s", part, text)
		}
	}
}
