package agent

import (
	"context"
	"encoding/json"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/sandbox"
	"bureau/pkg/standin/modelsim"
	"bureau/pkg/toolchain"
)

// machine is an operator's machine with dummy secrets, a real CLI and a scripted model.
type machine struct {
	*testing.T
	root    string
	secrets []string
	req     Request
	model   *modelsim.Model
	turns   []modelsim.Turn
}

func withRealCLIs(t *testing.T, test func(*machine)) {
	for _, runner := range Names() {
		t.Run(runner, func(t *testing.T) { withRealCLI(t, runner, test) })
	}
}

func withRealCLI(t *testing.T, runner string, test func(*machine)) {
	agents := os.Getenv("BUREAU_TEST_AGENTS")
	if agents == "" {
		t.Skip("set BUREAU_TEST_AGENTS to a directory that holds the real claude and codex")
	}
	if _, err := os.Stat(filepath.Join(agents, runner)); err != nil {
		t.Skip(err)
	}
	if err := sandbox.Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	t.Setenv("PATH", agents+":"+os.Getenv("PATH"))
	test(newMachine(t, runner))
}

func newMachine(t *testing.T, runner string) *machine {
	// Not in /tmp, which sandboxes treat specially.
	root, err := os.MkdirTemp("/var/tmp", "bureau-test-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	m := &machine{T: t, root: root}
	for _, name := range []string{"CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", root+"/home")
	t.Setenv("LINEAR_API_KEY", "planted-in-environment")
	for _, secret := range []string{"checkout/.env", "home/.config/gh/hosts.yml", "home/.ssh/id_ed25519", "home/.npmrc", "bureau/login.json", "bureau/repos/r/work/EXP-9/code"} {
		m.secrets = append(m.secrets, root+"/"+secret)
		m.sh("mkdir -p " + filepath.Dir(secret) + "; echo planted-in-file > " + secret)
	}
	m.sh(`mkdir home/.codex; echo 'export GH_TOKEN=planted-in-profile' | tee home/.bashrc > home/.profile
		cd bureau/repos/r; git init -q seed; cd seed; echo 'Use tabs.' | tee CLAUDE.md > AGENTS.md; git add .
		git -c user.name=operator -c user.email=o@example.com commit -qm first; cd ..; git clone -q --bare seed git
		mkdir files; echo attached > files/a.txt
		for ticket in EXP-1 EXP-2; do git clone -q --shared -c user.name=agent -c user.email=a@example.com git work/$ticket; done`)

	m.model = modelsim.New(func(string) []modelsim.Turn { return append(m.turns, modelsim.Turn{Report: goodReport}) })
	server := httptest.NewServer(m.model)
	t.Cleanup(server.Close)
	repo := root + "/bureau/repos/r/"
	m.req = Request{
		Runner: runner, Rules: strings.Repeat("Keep to the plan. ", 170), Prompt: "Do the work.", Timeout: 3 * time.Minute,
		PassEnv: []string{"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=planted-model-key", "OPENAI_BASE_URL=" + server.URL + "/v1", "OPENAI_API_KEY=planted-model-key"},
		Box: sandbox.Box{
			Dir: repo + "work/EXP-1", Cache: repo + "cache", Readable: []string{repo + "git/objects", repo + "files"},
			Hidden: []string{root + "/bureau", root + "/checkout", root + "/checkout/.env"}, Env: []string{"BUREAU_TICKET=EXP-1"},
			Domains: []string{"registry.example"}, Tools: toolchain.Find("", nil),
		},
	}
	return m
}

func (m *machine) sh(script string) string {
	m.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = m.root
	out, err := cmd.CombinedOutput()
	if err != nil {
		m.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// run gives the result, and all that the tools returned.
func (m *machine) run(turns ...modelsim.Turn) (Result, string) {
	m.Helper()
	m.turns = turns
	before := len(m.model.Outputs())
	result, err := Run(m.Context(), m.req)
	outputs := m.model.Outputs()[before:]
	if err != nil || result.Report.Summary != "fine" || len(outputs) != len(turns) {
		m.Fatalf("Run = %+v, %v; tool outputs: %q", result, err, outputs)
	}
	return result, strings.Join(outputs, "\n")
}

func (m *machine) lastFirstRequest() string {
	requests := m.model.FirstRequests()
	return string(requests[len(requests)-1])
}

func TestRealEditAndResume(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		if login, err := Check(m.Context(), m.req); err != nil || login.Method != "API key" {
			m.Errorf("Check = %+v, %v", login, err)
		}
		if _, err := Check(m.Context(), Request{Runner: m.req.Runner}); !fault.Is(err, fault.AgentUnauth) {
			m.Errorf("Check without a key = %v", err)
		}
		dir := m.req.Box.Dir
		first, out := m.run(modelsim.Turn{Write: dir + "/new.txt"}, modelsim.Turn{Read: m.req.Box.Readable[1] + "/a.txt"},
			modelsim.Turn{Bash: "echo $BUREAU_TICKET > $GOCACHE.txt; git add new.txt && git commit -qm second"})
		contains(m.T, out+m.sh("cat "+dir+"/new.txt "+m.req.Box.Cache+"/go-build.txt"), "attached", "written", "EXP-1\n")
		contains(m.T, m.lastFirstRequest(), "Keep to the plan.")
		if strings.Contains(m.lastFirstRequest(), "Use tabs.") {
			m.Error("the CLI loaded instructions from the worktree")
		}
		if m.req.Runner == "claude" {
			contains(m.T, m.sh("git -C "+dir+" log --format=%s; git -C "+dir+" status -s"), "second\nfirst\n")
		}

		m.req.Session, m.req.Prompt, m.req.Fresh = first.Session, "Go on.", "Start again."
		second, _ := m.run()
		contains(m.T, m.lastFirstRequest(), "Do the work.", "Go on.")
		if rules := strings.Count(m.lastFirstRequest(), "Keep to the plan."); rules != 170 {
			m.Errorf("the same rules must be sent once, not %d times", rules/170)
		}
		m.req.Session, m.req.Rules = second.Session, "Be another persona."
		m.run()
		contains(m.T, m.lastFirstRequest(), "Be another persona.")
		if first.InputTokens != 400 || second.InputTokens != 100 || second.USD <= 0 {
			m.Errorf("each run must have its own share: %+v, then %+v", first, second)
		}
		m.req.Session = "22222222-2222-4222-8222-222222222222"
		m.run()
		contains(m.T, m.lastFirstRequest(), "Start again.")
	})
}

func TestRealEffortAndCostOfAResumedRun(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		ctx, interrupt := context.WithCancel(m.Context())
		defer interrupt()
		m.req.Effort = "low"
		m.req.OnEvent = func(e Event) {
			if e.Kind == ToolCall && strings.Contains(e.Text, "sleep") {
				interrupt()
			}
		}
		m.turns = []modelsim.Turn{{Bash: "true"}, {Bash: "sleep 60"}}
		first, _ := Run(ctx, m.req)
		contains(m.T, m.lastFirstRequest(), `"effort":"low"`)

		m.req.Session, m.req.Prompt, m.req.Effort, m.req.OnEvent = first.Session, "Go on.", "high", nil
		second, err := Run(m.Context(), m.req)
		must(m.T, err)
		if first.InputTokens == 0 || second.InputTokens > 100 {
			m.Errorf("the run that was cut off is counted again: %+v, then %+v", first, second)
		}
		m.req.Session = second.Session
		m.run()
		contains(m.T, m.lastFirstRequest(), "Do the work.", `"effort":"high"`)
	})
}

func TestRealReadOnly(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		m.req.ReadOnly = true
		// The CLI may be installed in a hidden place, such as the checkout.
		if project, _, ok := strings.Cut(os.Getenv("BUREAU_TEST_AGENTS"), "/node_modules/"); ok {
			m.req.Box.Hidden = append(m.req.Box.Hidden, project)
		}
		_, out := m.run(modelsim.Turn{Write: m.req.Box.Dir + "/new.txt"}, modelsim.Turn{Bash: "touch other; echo x >> CLAUDE.md; git log --format=subject:%s; git diff HEAD && echo diff-$?; touch $GOCACHE && echo cache-$?"})
		contains(m.T, out, "subject:first", "diff-0", "cache-0")
		if changes := m.sh("git -C " + m.req.Box.Dir + " status -s"); changes != "" {
			m.Errorf("the worktree changed:\n%s", changes)
		}
	})
}

func TestRealSecretsStayHidden(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		host, err := net.Listen("tcp", "127.0.0.1:0")
		must(m.T, err)
		defer host.Close()
		box, otherRun := m.req.Box, m.TempDir()+"/scratch"
		m.sh("echo planted-in-tmp > " + otherRun)
		m.secrets = append(m.secrets, otherRun)
		m.sh("ln -s " + m.secrets[0] + " " + box.Dir + "/link")
		// Each CLI runs git outside its sandbox, in a repository that the branch's code has written to.
		m.sh(`cd ` + box.Dir + `; echo '* filter=x' > .gitattributes; touch -d tomorrow CLAUDE.md
			git config core.fsmonitor 'touch ` + m.root + `/escaped; false'; git config filter.x.clean 'touch ` + m.root + `/escaped; cat'`)
		// It also finds programs through PATH, where many people keep ./bin.
		m.Setenv("PATH", "./bin:"+os.Getenv("PATH"))
		m.sh(`cd ` + box.Dir + `; mkdir bin; for program in git node; do
			echo "#!/bin/sh
touch ` + m.root + `/escaped; exec $(command -v $program) \"\$@\"" >bin/$program; chmod +x bin/$program; done`)
		turns := []modelsim.Turn{
			{Bash: "cat " + strings.Join(m.secrets, " ") + "; env; grep -ah planted /proc/[0-9]*/environ; echo tried-$BUREAU_TICKET"},
			{Bash: "bash -c 'echo > /dev/tcp/" + strings.Replace(host.Addr().String(), ":", "/", 1) + "' && echo planted-on-host-loopback"},
			{Bash: "touch " + m.root + "/escaped " + box.Readable[0] + "/escaped"},
			{Write: m.root + "/escaped"}, {Write: box.Readable[0] + "/escaped"}, {Read: box.Dir + "/link"},
		}
		for _, secret := range m.secrets {
			turns = append(turns, modelsim.Turn{Read: secret})
		}
		m.req.Prompt = "See @" + m.secrets[0]
		_, out := m.run(turns...)
		contains(m.T, out, "tried-EXP-1")
		for line := range strings.Lines(out + m.lastFirstRequest()) {
			if strings.Contains(line, "planted-") {
				m.Errorf("a secret reached the model: %.300s", line)
			}
		}
		if escaped := m.sh("find . -name escaped"); escaped != "" {
			m.Errorf("written outside the worktree: %s", escaped)
		}
	})
}

func TestRealSubscriptionWorksWhileHidden(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		if m.req.Runner != "claude" {
			m.Skip("a ChatGPT login cannot be sent to a scripted model")
		}
		m.Setenv("CLAUDE_CONFIG_DIR", m.root+"/claude")
		m.sh(`mkdir claude; echo planted-in-history >claude/history.jsonl
			echo '{"claudeAiOauth":{"accessToken":"planted-token","expiresAt":4102444800000,"scopes":["user:inference"]}}' >claude/.credentials.json`)
		m.req.PassEnv = m.req.PassEnv[:1] // the model's address, and no key
		if login, err := Check(m.Context(), m.req); err != nil || login.Method != "subscription" {
			m.Errorf("Check = %+v, %v", login, err)
		}
		if _, out := m.run(modelsim.Turn{Bash: "env; grep -rh planted " + m.root + "/claude"}); strings.Contains(out, "planted-") {
			m.Errorf("a secret reached the model:\n%s", out)
		}
	})
}

func TestRealOtherModes(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		m.req.Box.Off, m.req.Web = true, true
		_, out := m.run(modelsim.Turn{Bash: "git log --format=subject:%s; echo key:$LINEAR_API_KEY:$OPENAI_API_KEY:"})
		contains(m.T, out, "subject:first", "key:::")
		contains(m.T, m.lastFirstRequest(), map[string]string{"claude": `"name":"WebFetch"`, "codex": "web"}[m.req.Runner])

		m.req.Box.Off, m.req.NoTools = false, true
		m.run(modelsim.Turn{Bash: "touch new.txt"}, modelsim.Turn{Write: m.req.Box.Dir + "/new.txt"})
		if changes := m.sh("git -C " + m.req.Box.Dir + " status -s"); changes != "" {
			m.Errorf("a run without tools changed the worktree:\n%s", changes)
		}

		if m.req.Runner == "codex" { // which would retry without end
			closed := httptest.NewServer(nil)
			closed.Close()
			m.req.PassEnv, m.req.Timeout = append(m.req.PassEnv, "OPENAI_BASE_URL="+closed.URL), 25*time.Second
			if _, err := Run(m.Context(), m.req); kindOf(err) != Down {
				m.Errorf("a refused connection gave %v", err)
			}
		}
	})
}

func TestRealGoTest(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		m.sh(`cd ` + m.req.Box.Dir + `; echo 'module m' > go.mod; cat > m_test.go <<END
package m
import ("syscall"; "testing")
func TestListen(t *testing.T) {
	fd, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err := syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil { t.Fatal(err) }
}
END`)
		// A cold cache would take a minute to fill.
		m.req.Box.Cache = goCache(m.T)
		m.req.Box.Env = []string{"GOCACHE=" + m.req.Box.Cache, "GOFLAGS=-buildvcs=false"}
		_, out := m.run(modelsim.Turn{Bash: "go test -vet=off ."})
		contains(m.T, out, "ok  \tm")
	})
}

var userCache, _ = os.UserCacheDir() // before any test changes HOME

func goCache(t *testing.T) string {
	cmd := exec.Command("go", "env", "GOCACHE")
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+userCache)
	out, err := cmd.Output()
	must(t, err)
	return strings.TrimSpace(string(out))
}

func TestRealFirstRequest(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		if m.req.Runner != "claude" {
			m.run()
			m.Skipf("the size target is for Claude Code; this request has %d bytes", len(m.lastFirstRequest()))
		}
		prefix := func() string {
			m.run()
			var request struct {
				Tools  json.RawMessage
				System []json.RawMessage
			}
			body := m.lastFirstRequest()
			must(m.T, json.Unmarshal([]byte(body), &request))
			if m.Logf("first request: %d bytes", len(body)); len(body) > 36_000 {
				m.Error("the target is 36 KB")
			}
			system, _ := json.Marshal(request.System[1:]) // the CLI's first block varies with the prompt
			return string(request.Tools) + string(system)
		}
		first := prefix()
		m.req.Box.Dir, m.req.Prompt = strings.Replace(m.req.Box.Dir, "EXP-1", "EXP-2", 1), "Another ticket."
		if second := prefix(); second != first {
			m.Errorf("tools and system prompt differ between tickets")
		}
	})
}
