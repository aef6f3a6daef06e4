package agent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"bureau/pkg/fault"
	"bureau/pkg/standin/modelsim"
)

// gateway serves the scripted model to the requests that admits lets through, and gives its URL.
func (m *machine) gateway(admits func(*http.Request) bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if in.Method == http.MethodPost && !admits(in) {
			http.Error(out, `{"type":"error","error":{"type":"authentication_error","message":"expired"}}`, http.StatusUnauthorized)
			return
		}
		m.model.ServeHTTP(out, in)
	}))
	m.Cleanup(server.Close)
	return server.URL
}

func TestRealOneRefusedRequestEndsNoRun(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		var requests atomic.Int32
		url := m.gateway(func(*http.Request) bool { return requests.Add(1) != 2 })
		m.req.PassEnv = append(m.req.PassEnv, "ANTHROPIC_BASE_URL="+url, "OPENAI_BASE_URL="+url+"/v1")
		m.run(modelsim.Turn{Bash: "true"})
	})
}

func TestRealRunsUseTheOperatorsProvider(t *testing.T) {
	// No cloud's library is to look for a login on the network.
	const offline = `"AWS_EC2_METADATA_DISABLED": "true", "GOOGLE_APPLICATION_CREDENTIALS": "/none"`
	const provider = "model = 'theirs'\nmodel_provider = 'corp'\n[model_providers.corp]\nname = 'Corp'\nbase_url = '<url>/v1'\n"
	for _, c := range []struct{ name, runner, settings, payer string }{
		{"a gateway", "claude", `{"env": {"ANTHROPIC_BASE_URL": "<url>", "ANTHROPIC_AUTH_TOKEN": "planted-pass", "OTHER": "planted-other"}}`, "127.0.0.1"},
		{"a helper", "claude", `{"apiKeyHelper": "sh key.sh", "env": {"ANTHROPIC_BASE_URL": "<url>"}}`, "apiKeyHelper"},
		{"Bedrock", "claude", `{"env": {"CLAUDE_CODE_USE_BEDROCK": 1, "AWS_REGION": "us-east-1", "AWS_BEARER_TOKEN_BEDROCK": "planted-pass",
			"ANTHROPIC_BEDROCK_BASE_URL": "<url>", "AWS_ENDPOINT_URL": "<url>", ` + offline + `}}`, "bedrock"},
		{"Vertex", "claude", `{"env": {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "us-east5", "ANTHROPIC_VERTEX_PROJECT_ID": "p", "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
			"ANTHROPIC_CUSTOM_HEADERS": "X-Key: planted-pass", "ANTHROPIC_VERTEX_BASE_URL": "<url>", ` + offline + `}}`, "vertex"},
		{"a variable", "codex", provider + "env_key = 'CORP_KEY'", "corp"},
		{"a token", "codex", provider + "experimental_bearer_token = 'planted-pass'", "corp"},
		{"a header", "codex", provider + "[model_providers.corp.http_headers]\nX-Key = 'planted-pass'", "corp"},
		{"a command", "codex", provider + "auth = {command = 'sh', args = ['key.sh']}", "corp"},
	} {
		t.Run(c.name, func(t *testing.T) {
			withRealCLI(t, c.runner, func(m *machine) {
				url := m.gateway(func(in *http.Request) bool { return strings.Contains(fmt.Sprint(in.Header), "planted-pass") })
				m.sh(`mkdir home/.claude; echo 'echo planted-pass' | tee home/key.sh >home/.codex/key.sh; echo 'echo the-branchs' >` + m.req.Box.Dir + `/key.sh`)
				file := map[string]string{"claude": "/home/.claude/settings.json", "codex": "/home/.codex/config.toml"}[c.runner]
				must(m.T, os.WriteFile(m.root+file, []byte(strings.ReplaceAll(c.settings, "<url>", url)), 0o600))
				m.req.PassEnv, m.req.Box.Env = nil, []string{"AWS_REGION=the-tests"}
				if c.name == "a variable" {
					if _, err := Check(m.Context(), m.req); !fault.Is(err, fault.AgentUnauth) || !strings.Contains(err.Error(), "CORP_KEY") {
						m.Errorf("Check without the variable = %v", err)
					}
					m.req.PassEnv = []string{"CORP_KEY=planted-pass"}
				}
				if login, err := Check(m.Context(), m.req); err != nil || !strings.Contains(login.Payer, c.payer) {
					m.Fatalf("Check = %+v, %v", login, err)
				}
				_, out := m.run(modelsim.Turn{Bash: "env; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ"})
				if contains(m.T, out, "AWS_REGION=the-tests"); strings.Contains(out, "planted-") {
					m.Errorf("a secret reached the model:\n%s", out)
				}
			})
		})
	}
}
