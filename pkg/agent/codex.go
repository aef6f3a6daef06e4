package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bureau/pkg/sandbox"
)

// codexKey names the API key in PassEnv, if there is one.
func codexKey(req Request) string {
	for _, name := range []string{"CODEX_API_KEY", "OPENAI_API_KEY"} {
		if req.passed()[name] != "" {
			return name
		}
	}
	return ""
}

func checkCodex(ctx context.Context, req Request) (Login, error) {
	byKey := Login{"API key", "the OpenAI API key's account, by the token"}
	if codexKey(req) != "" {
		return byKey, nil // `codex login status` ignores the environment
	}
	out, err := ask(ctx, req, "login", "status").CombinedOutput()
	switch {
	case err != nil:
		return Login{}, &Failure{Kind: Unauth, Detail: "`codex login status` finds no login"}
	case strings.Contains(string(out), "API key"):
		return byKey, nil
	}
	return Login{"subscription", "the ChatGPT plan of the logged-in account"}, nil
}

func codexCommand(req Request, scratch string) (invocation, error) {
	schema := filepath.Join(scratch, "schema.json")
	argv := []string{"codex", "exec"}
	prompt, thread := req.Rules+"\n\n"+req.Prompt, parseCodexSession(req.Session).thread
	if thread != "" {
		argv, prompt = append(argv, "resume"), req.Prompt
	}
	argv = append(argv, "--json", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check", "--output-schema", schema)
	if req.Model != "" {
		argv = append(argv, "--model", req.Model)
	}
	for _, setting := range codexSettings(req) {
		argv = append(argv, "-c", setting)
	}
	if thread != "" {
		argv = append(argv, thread)
	}
	return invocation{argv: append(argv, "-"), stdin: prompt}, os.WriteFile(schema, []byte(reportSchema), 0o600)
}

// codexSettings gives lines of TOML.
func codexSettings(req Request) []string {
	search := "disabled"
	if req.Web && req.allows("WebSearch") {
		search = "live"
	}
	settings := []string{
		`approval_policy="never"`, "analytics.enabled=false", "check_for_update_on_startup=false",
		"features.apps=false", "features.plugins=false", "features.hooks=false",
		// A snapshot or a login shell would bring back variables that are kept out.
		"features.shell_snapshot=false", "allow_login_shell=false",
		`shell_environment_policy.inherit="all"`, "shell_environment_policy.ignore_default_excludes=true",
		"shell_environment_policy.exclude=" + toml(append([]string{}, slices.Sorted(maps.Keys(req.passed()))...)),
		"web_search=" + toml(search), "features.shell_tool=" + toml(req.allows("Bash")),
	}
	if key := codexKey(req); key != "" {
		url := cmp.Or(req.passed()["OPENAI_BASE_URL"], "https://api.openai.com/v1")
		settings = append(settings, `model_provider="bureau"`,
			fmt.Sprintf(`model_providers.bureau={name="bureau",wire_api="responses",base_url=%s,env_key=%s}`, toml(url), toml(key)))
	}
	if req.Box.Off {
		return append(settings, `sandbox_mode="danger-full-access"`)
	}

	readOnly := req.ReadOnly || !req.allows("Edit") && !req.allows("Write")
	worktree, _ := filepath.EvalSymlinks(req.Box.Dir)
	paths := []string{`":slash_tmp"="write"`}
	for _, rule := range req.Box.Rules() {
		if readOnly && rule.Path == worktree {
			rule.Access = sandbox.Read
		}
		paths = append(paths, toml(rule.Path)+"="+toml(rule.Access))
	}
	var domains []string
	for _, domain := range slices.Compact(slices.Sorted(slices.Values(req.Box.Domains))) {
		domains = append(domains, toml(domain)+`="allow"`)
	}
	// With the proxy on, commands have their own loopback and reach only the domains.
	return append(settings, "features.network_proxy=true", `default_permissions="bureau"`,
		fmt.Sprintf(`permissions.bureau={extends=":read-only",filesystem={%s},network={enabled=true,domains={%s}}}`,
			strings.Join(paths, ","), strings.Join(domains, ",")))
}

// toml writes a string, a boolean or a list, which are the same in JSON.
func toml(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

type codexTokens struct {
	Input  int `json:"input_tokens"` // includes Cached
	Cached int `json:"cached_input_tokens"`
	Output int `json:"output_tokens"`
}

// estimate is at $2.50, $0.25 and $15 a million for input, cached input and
// output, whatever the model: Codex states no cost.
func (t codexTokens) estimate() float64 {
	return (2.5*float64(max(0, t.Input-t.Cached)) + 0.25*float64(t.Cached) + 15*float64(t.Output)) / 1e6
}

// codexSession carries the tokens already reported, because Codex counts from
// the start of the thread.
type codexSession struct {
	thread string
	used   codexTokens
}

func (s codexSession) String() string {
	return fmt.Sprintf("%s:%d:%d:%d", s.thread, s.used.Input, s.used.Cached, s.used.Output)
}

func parseCodexSession(session string) codexSession {
	thread, counts, _ := strings.Cut(session, ":")
	s := codexSession{thread: thread}
	_, _ = fmt.Sscanf(counts, "%d:%d:%d", &s.used.Input, &s.used.Cached, &s.used.Output)
	return s
}

type codexEvent struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Usage         codexTokens
	Error         struct{ Message string }
	Item          struct {
		ID, Type, Text, Command, Query, Status string
		Output                                 string `json:"aggregated_output"`
		Changes                                []struct{ Path string }
	}
}

func codexReader(s *stream) func([]byte) {
	session := parseCodexSession(s.req.Session)
	spend := func(t codexTokens) { s.USD, s.InputTokens, s.OutputTokens = t.estimate(), t.Input, t.Output }
	// Tokens are stated only at the end. Until then, take each item for one request
	// that reads the conversation again from the cache.
	var guess codexTokens
	cached, fresh := 0, (45_000+len(s.req.Rules)+len(s.req.Prompt))/bytesPerToken
	var lastWords []byte

	return func(line []byte) {
		var e codexEvent
		_ = json.Unmarshal(line, &e) // a line that is no JSON has no type
		switch item := e.Item; e.Type {
		case "thread.started":
			session.thread = e.Thread
			s.Session = session.String()
			s.emit(Started, "")
		case "item.started":
			if item.Type == "command_execution" {
				s.began(item.ID, "Bash "+item.Command, longestCommand)
			}
		case "item.completed":
			delete(s.running, item.ID)
			switch item.Type {
			case "error": // only a warning
				return
			case "agent_message":
				lastWords = []byte(item.Text)
				s.emit(Said, item.Text)
			case "command_execution":
				s.commandEnded(item.Output, item.Status == "failed")
				s.emit(ToolOutput, item.Output)
			case "web_search":
				s.emit(ToolCall, "WebSearch "+item.Query)
			case "file_change":
				for _, change := range item.Changes {
					s.emit(ToolCall, "Edit "+change.Path)
				}
			}
			guess = codexTokens{guess.Input + cached + fresh, guess.Cached + cached, guess.Output + len(item.Text+item.Command)/bytesPerToken}
			cached, fresh = min(cached+fresh, 200_000), min(len(line)/bytesPerToken, 10_000)
			spend(guess)
		case "error": // may be only a notice of a retry
			if failure := classifyCodex(e.Message); failure.Kind == Unauth || strings.Contains(e.Message, "waiting for network") {
				s.stop(failure)
			}
		case "turn.failed":
			s.ended, s.failure = true, classifyCodex(e.Error.Message)
		case "turn.completed":
			now, before := e.Usage, session.used
			spend(codexTokens{max(0, now.Input-before.Input), max(0, now.Cached-before.Cached), max(0, now.Output-before.Output)})
			session.used = now
			s.ended, s.report, s.Session = true, lastWords, session.String()
		}
	}
}

// classifyCodex goes by the text, which is all that Codex gives.
func classifyCodex(message string) *Failure {
	f, lower := &Failure{Kind: Crashed, Detail: message}, strings.ToLower(message)
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	switch {
	case has("usage limit"):
		f.Kind, f.ResetsAt = Limit, resetTime(message, time.Now())
	case has("status 401", "quota exceeded", "out of credits", "sign in again"):
		f.Kind = Unauth
	case has("context window"):
		f.Kind = TooLong
	case has("model_not_found", "model is not supported", "status 404"):
		f.Kind, f.Detail = Misconfigured, message+" Correct the model in .bureau.json."
	case has("status: 429", "status: 5", "status 5", "high demand", "at capacity", "stream disconnected", "connection failed", "error sending request", "waiting for network", "timed out"):
		f.Kind = Down
	}
	return f
}
