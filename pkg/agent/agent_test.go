package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/sandbox"
)

const (
	goodReport = `{"outcome":"done","summary":"fine"}`
	succeed    = `echo '{"type":"result","total_cost_usd":0.5,"structured_output":` + goodReport + `}'`
	// spend is one reply that costs $2.
	spend = `echo '{"type":"assistant","session_id":"s1","message":{"id":"m'$i'","model":"sonnet","content":[{"type":"text","text":"hm"}],"usage":{"input_tokens":1000000}}}'`
)

// scripted puts a shell script on PATH as program.
func scripted(t *testing.T, program, script string) Request {
	bin := t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, program), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("CODEX_HOME", "")
	return Request{Prompt: "Work.", Box: sandbox.Box{Off: true, Dir: t.TempDir()}}
}

func TestLimitsStopARunAndKeepItsSpend(t *testing.T) {
	for kind, limit := range map[Kind]func(*Request){
		Budget:  func(r *Request) { r.BudgetUSD = 3 },
		Timeout: func(r *Request) { r.Timeout = 700 * time.Millisecond },
		Silent:  func(r *Request) { r.Silence = 700 * time.Millisecond },
	} {
		req := scripted(t, "claude", "for i in 1 1 2; do "+spend+"; done; sleep 600")
		limit(&req)
		result, err := Run(t.Context(), req)
		if kindOf(err) != kind || !fault.Is(err, fault.Crash) || result.USD != 4 || result.Session != "s1" {
			t.Errorf("%s: got %+v, %v", kind, result, err)
		}
	}
}

func TestALongCommandIsNotSilence(t *testing.T) {
	req := scripted(t, "claude", `echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash"}]}}'; sleep 1; `+succeed)
	req.Silence = 700 * time.Millisecond
	_, err := Run(t.Context(), req)
	must(t, err)
}

func TestAResultStandsThoughTheCLINeverExits(t *testing.T) {
	defer func(usual time.Duration) { exitGrace = usual }(exitGrace)
	exitGrace = 200 * time.Millisecond
	answer, _ := json.Marshal(goodReport)
	for runner, script := range map[string]string{
		"claude": succeed,
		"codex":  `printf '%s\n' '{"type":"item.completed","item":{"type":"agent_message","text":` + string(answer) + `}}' '{"type":"turn.completed","usage":{"input_tokens":9}}'`,
	} {
		req := scripted(t, runner, script+"; sleep 600")
		req.Runner, req.Timeout = runner, time.Minute
		if result, err := Run(t.Context(), req); err != nil || result.Report.Summary != "fine" || result.USD == 0 {
			t.Errorf("%s: got %+v, %v", runner, result, err)
		}
	}
	// A further turn after a result is waited for.
	req := scripted(t, "claude", `cat <<END
{"type":"result"}
{"type":"assistant"}
END
sleep 0.6; `+succeed)
	_, err := Run(t.Context(), req)
	must(t, err)
}

func TestSettingsThatCannotBeReadAreNamed(t *testing.T) {
	for runner, file := range map[string]string{"claude": "settings.json", "codex": "config.toml"} {
		req, dir := scripted(t, runner, succeed), t.TempDir()
		req.Runner = runner
		t.Setenv(About(runner).Home, dir)
		must(t, os.WriteFile(filepath.Join(dir, file), []byte("{ ="), 0o600))
		_, checkErr := Check(t.Context(), req)
		_, runErr := Run(t.Context(), req)
		for _, err := range []error{checkErr, runErr} {
			if !fault.Is(err, fault.BadConfig) || !strings.Contains(err.Error(), file) {
				t.Errorf("%s: got %v", runner, err)
			}
		}
	}
}

func TestAPassedProfileChoosesTheProvider(t *testing.T) {
	req := scripted(t, "claude", `echo "$ANTHROPIC_AUTH_TOKEN" >payer; `+succeed)
	personal, passed := t.TempDir(), t.TempDir()
	t.Setenv("CLAUDE_CONFIG_DIR", personal)
	req.PassEnv = []string{"CLAUDE_CONFIG_DIR=" + passed}
	for dir, token := range map[string]string{personal: "personal", passed: "the-teams"} {
		must(t, os.WriteFile(dir+"/settings.json", []byte(`{"env": {"ANTHROPIC_AUTH_TOKEN": "`+token+`"}}`), 0o600))
	}
	_, err := Run(t.Context(), req)
	must(t, err)
	contains(t, read(t, req.Box.Dir+"/payer"), "the-teams")
}

func TestCodexFindsALoginInTheKeychain(t *testing.T) {
	req := scripted(t, "codex", `echo "$@" >args`)
	req.Runner = "codex"
	t.Setenv("CODEX_HOME", t.TempDir())
	must(t, os.WriteFile(os.Getenv("CODEX_HOME")+"/config.toml", []byte("cli_auth_credentials_store = 'keyring'\nnotify = ['their-hook']"), 0o600))
	_, _ = Run(t.Context(), req)
	args := read(t, req.Box.Dir+"/args")
	if contains(t, args, "-c cli_auth_credentials_store = 'keyring'"); strings.Contains(args, "their-hook") {
		t.Errorf("more than the login was carried over: %s", args)
	}
}

func TestCancelGivesItsCause(t *testing.T) {
	req := scripted(t, "claude", spend+"; sleep 600")
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("a person cancelled the ticket")
	req.OnEvent = func(Event) { cancel(cause) }
	if result, err := Run(ctx, req); !errors.Is(err, cause) || result.USD != 2 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestKeysReachTheCLIOnlyWhenPassed(t *testing.T) {
	req := scripted(t, "claude", `cat > prompt; env > env; echo '{"type":"result","structured_output":{"outcome":"done","summary":"'$ANTHROPIC_API_KEY' seen"}}'`)
	for _, name := range []string{"LINEAR_API_KEY", "TELEGRAM_BOT_TOKEN", "GH_TOKEN", "ANTHROPIC_API_KEY"} {
		t.Setenv(name, "not-for-the-agent")
	}
	req.Prompt, req.Box.Env = "$(env) `env`", []string{"ANTHROPIC_API_KEY=not-for-the-agent", "BUREAU_STAGE=build"}
	_, err := Run(t.Context(), req)
	must(t, err)
	if env := read(t, req.Box.Dir+"/env"); strings.Contains(env, "not-for-the-agent") || !strings.Contains(env, "BUREAU_STAGE=build") {
		t.Errorf("environment:\n%s", env)
	}
	contains(t, read(t, req.Box.Dir+"/prompt"), req.Prompt)

	req.PassEnv = []string{"ANTHROPIC_API_KEY=the-passed-key"}
	if result, err := Run(t.Context(), req); err != nil || result.Report.Summary != "[redacted] seen" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestHeadroomWrapsClaude(t *testing.T) {
	scripted(t, "claude", "exit 9")
	req := scripted(t, "headroom", `[ "$1 $2 $3 $4" = "wrap claude -- -p" ] && `+succeed)
	req.Headroom = true
	if result, err := Run(t.Context(), req); err != nil || result.USD != 0.5 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestCheckNamesTheRemedy(t *testing.T) {
	req := scripted(t, "claude", `echo '{"loggedIn":false}'; exit 1`)
	t.Setenv("PATH", filepath.SplitList(os.Getenv("PATH"))[0])
	for _, c := range []struct {
		req    Request
		code   fault.Kind
		remedy string
	}{
		{req, fault.AgentUnauth, "claude auth login"},
		{Request{Runner: "codex"}, fault.BadConfig, "npm install"},
		{Request{Runner: "other"}, fault.BadConfig, "claude or codex"},
		{Request{Headroom: true}, fault.BadConfig, "install Headroom"},
	} {
		if _, err := Check(t.Context(), c.req); fault.Of(err) != c.code || !strings.Contains(err.Error(), c.remedy) {
			t.Errorf("want %s, got %v", c.remedy, err)
		}
	}
}

func TestACLIThatCannotRunIsNotLoggedOut(t *testing.T) {
	req := scripted(t, "codex", `echo "env: node: not found" >&2; exit 127`)
	req.Runner = "codex"
	if _, err := Check(t.Context(), req); !fault.Is(err, fault.BadConfig) || !strings.Contains(err.Error(), "node: not found") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherVersionIsNoTicketsFault(t *testing.T) {
	req := scripted(t, "claude", `echo "error: unknown option '--restricted'" >&2; exit 1`)
	if _, err := Run(t.Context(), req); !fault.Is(err, fault.BadConfig) || !strings.Contains(err.Error(), "--restricted") {
		t.Errorf("got %v", err)
	}
}

func TestPersonasOnlyNarrow(t *testing.T) {
	got := claudeTools(Request{ReadOnly: true, Tools: []string{"Read", "Write", "Bash", "WebFetch", "Grep"}, DisallowedTools: []string{"Bash"}})
	if !slices.Equal(got, []string{"Read", "Grep"}) {
		t.Errorf("tools: %q", got)
	}
}

func kindOf(err error) Kind {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Kind
	}
	return ""
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%.1500s", want, got)
		}
	}
}
