package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/standin/modelsim"
)

// realWorld has a real agent CLI, with a dummy key and a scripted model, in
// place of the scripted agent. The sandbox and every stage are on.
type realWorld struct {
	*world
	model *modelsim.Model
	extra map[string][]modelsim.Turn // by stage: what the model does before the usual

	mu   sync.Mutex
	runs []realRun
	sent strings.Builder // every request
}

// realRun is the first request of an agent run.
type realRun struct {
	Stage  string // as its prompt file's heading names it
	Prompt string // the message; Codex's begins with the rules
	Body   []byte
}

func newRealWorld(t testing.TB, runner string) *realWorld {
	program := filepath.Join(os.Getenv("BUREAU_TEST_AGENTS"), runner)
	if _, err := os.Stat(program); err != nil || !filepath.IsAbs(program) {
		t.Skipf("set BUREAU_TEST_AGENTS to a directory that holds the real %s", runner)
	}
	w := &realWorld{world: newConfinedWorld(t, standin.Options{}), extra: map[string][]modelsim.Turn{}}
	var latest realRun
	w.model = modelsim.New(func(prompt string) []modelsim.Turn {
		latest.Prompt = prompt
		w.runs = append(w.runs, latest)
		return slices.Concat(w.extra[latest.Stage], usualTurns(latest.Stage, prompt))
	})
	heading := regexp.MustCompile(`# Stage: ([A-Za-z ]+)|$`)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		body, _ := io.ReadAll(in.Body)
		w.sent.Write(body)
		in.Body, latest = io.NopCloser(bytes.NewReader(body)), realRun{Stage: string(heading.FindSubmatch(body)[1]), Body: body}
		w.model.ServeHTTP(out, in)
	}))
	t.Cleanup(func() {
		if server.Close(); t.Failed() {
			t.Logf("what the tools answered:\n%s", strings.Join(w.model.Outputs(), "\n"))
		}
	})

	w.Sh(`rm ../bin/claude; ln -s "$1" ../bin/; mkdir ~/.codex`, program)
	w.Env = append(w.Env, "ANTHROPIC_BASE_URL="+server.URL, "OPENAI_BASE_URL="+server.URL+"/v1",
		"ANTHROPIC_API_KEY=planted-model-key", "OPENAI_API_KEY=planted-model-key")
	w.Configure(`{"agents": {"runner": "` + runner + `", "research": true, "ux": true, "copy": true,
		"pass_env": ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_KEY"]}}`)
	return w
}

// usualTurns is a model that does each stage's job with the CLI's own tools.
func usualTurns(stage, prompt string) (turns []modelsim.Turn) {
	find := func(pattern string) string { return regexp.MustCompile(pattern + `|$`).FindStringSubmatch(prompt)[1] }
	key, spec := find(`# Ticket (\S+)`), find(`Spec directory: (\S+)\.`)
	switch stage {
	case "spec":
		turns = []modelsim.Turn{{Write: spec + "/spec.md"}, {Write: spec + "/plan.md"}, {Bash: `echo '- [ ] T001 Add a file' >"$BUREAU_SPEC_DIR/tasks.md"`}}
	case "design":
		turns = []modelsim.Turn{{Write: spec + "/design.md"}}
	case "copy":
		turns = []modelsim.Turn{{Write: spec + "/copy.md"}}
	case "build":
		turns = []modelsim.Turn{{Write: key + ".txt"}, {Bash: `echo '- [x] T001 Add a file' >"$BUREAU_SPEC_DIR/tasks.md"; sh test.sh`}}
	}
	return append(turns, modelsim.Turn{Report: `{"outcome":"done","summary":"It went well.","findings":[]}`})
}

// shipThroughEveryStage gives the runs of a ticket that skips no stage.
func (w *realWorld) shipThroughEveryStage(title, description string) (key string, runs []realRun) {
	w.t.Helper()
	before := len(w.firstRequests())
	key = w.Linear.AddIssue(linearsim.Issue{Title: title, Description: description, Labels: []string{"lane-2", "needs-research", "needs-ux", "needs-copy"}})
	w.run(exit.OK, "shepherd", key)
	w.isIn(key, "Done")
	equal(w.t, "story", w.story(key), "research:done spec:done spec-review:done ux:done copy:done build:done qa:done code-review:done merge:merged")
	return key, w.firstRequests()[before:]
}

func (w *realWorld) firstRequests() []realRun {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.runs)
}

// prefix is the part of a request that the model's cache can serve to another ticket.
func (r realRun) prefix() string {
	var request struct {
		Tools, Instructions json.RawMessage
		System              []json.RawMessage
	}
	_ = json.Unmarshal(r.Body, &request)
	system := request.System[min(1, len(request.System)):] // Claude Code's first block varies with the prompt
	rules, _, _ := strings.Cut(r.Prompt, "# Ticket ")
	return fmt.Sprintf("%s%s%s%s", request.Tools, request.Instructions, system, rules)
}

func TestRealAgentsShipTickets(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"claude", "codex"} {
		t.Run(runner, func(t *testing.T) {
			w := newRealWorld(t, runner)
			_, plain := w.shipThroughEveryStage("Greet", "")

			w.extra["build"] = []modelsim.Turn{{Bash: `cat ../../attachments/*/*-notes.txt`}}
			w.extra["code review"] = []modelsim.Turn{{Write: "review.txt"}, {Bash: `echo x >>test.sh; git status -s; git diff --stat origin/main`}}
			key, second := w.shipThroughEveryStage("Wave", w.attach("notes.txt", "words in the attachment"))
			outputs := strings.Join(w.model.Outputs(), "\n")
			contains(t, outputs, "words in the attachment", key+".txt ")
			lacks(t, outputs, " M test.sh", "?? review.txt")
			equal(t, "files", w.Sh(`git -C "$1" ls-tree -r --name-only main | grep -v '^specs/.*\.md$' | xargs`, w.Remote), "EXP-1.txt EXP-2.txt test.sh")

			for i, run := range plain {
				t.Logf("%-12s first request %d bytes, message %d", run.Stage, len(run.Body), len(run.Prompt))
				if runner == "claude" && len(run.Body) > 36_000 {
					t.Errorf("%s: the target is 36 KB", run.Stage)
				}
				if contains(t, run.prefix(), "# Stage: "+run.Stage); run.prefix() != second[i].prefix() {
					t.Errorf("%s: the prefix differs between two tickets", run.Stage)
				}
			}
		})
	}
}

func TestRealAgentsReachNoSecret(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"claude", "codex"} {
		t.Run(runner, func(t *testing.T) {
			w := newRealWorld(t, runner)
			files, script := w.plantSecrets()
			url, heard := w.listener()
			socket, connected := w.socket()
			reach := `curl -sm5 --noproxy '*' ` + url + `; socat -u /dev/null UNIX-CONNECT:` + socket + `; ls /var/log/* && echo planted-in-var
				cat ~/fixtures/a; sdk; echo "CI=$CI"`
			w.Write("../home/fixtures/a", "a readable file")
			w.Write("../home/sdk/bin/sdk", "#!/bin/sh\necho a toolchain")
			w.Env = append(w.Env, "PATH="+w.Sh("echo ~/sdk/bin:$PATH"))
			w.Configure(`{"sandbox": {"readable": ["~/fixtures"]}}`)
			w.extra["build"] = []modelsim.Turn{{Bash: script}, {Bash: reach}, {Bash: `curl -sm5 --noproxy "" ` + url}}
			for _, file := range files {
				w.extra["build"] = append(w.extra["build"], modelsim.Turn{Read: file})
			}
			key := w.Linear.AddIssue(linearsim.Issue{Title: "Look around", Description: "See @" + files[0]})
			w.run(exit.OK, "shepherd", key)
			w.isIn(key, "Done")
			seen := strings.Join(w.model.Outputs(), "\n")
			contains(t, seen, "tried as "+key, "a readable file", "a toolchain", "CI=true")
			equal(t, "what the host heard", heard.String()+connected.String(), "")
			for _, run := range w.firstRequests() {
				seen += string(run.Body)
			}
			lacks(t, seen, plantedSecrets...)
		})
	}
}
