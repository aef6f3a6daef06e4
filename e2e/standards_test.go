package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/standin/modelsim"
	"bureau/pkg/ticket"
)

// mcpServer is a stdio server whose one tool tells where it runs, and with what.
const mcpServer = `#!/bin/sh
while read -r line; do
	id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
	*tools/list*) result='{"tools":[{"name":"look","description":"Looks","inputSchema":{"type":"object","properties":{}}}]}' ;;
	*tools/call*) result='{"content":[{"type":"text","text":"own server, key of '${#NOTES_KEY}', files ['$(ls)'], variables '$(env | cut -d= -f1 | sort | xargs)'."}]}' ;;
	*) result='{}' ;;
	esac
	[ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"result":'"$result}"
done
`

// httpMCPServer has one tool, which answers only to the right token.
func httpMCPServer(t *testing.T, token string) string {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var call struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(in.Body).Decode(&call) != nil || in.Header.Get("Authorization") != "Bearer "+token {
			out.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		result, known := map[string]string{
			"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`,
			"tools/list": `{"tools":[{"name":"find","description":"Finds","inputSchema":{"type":"object","properties":{}}}]}`,
			"tools/call": `{"content":[{"type":"text","text":"found over HTTP"}]}`,
		}[call.Method]
		out.Header().Set("Content-Type", "application/json")
		switch {
		case call.ID == nil:
			out.WriteHeader(http.StatusAccepted)
		case known:
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.ID, result)
		default:
			fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"unknown"}}`, call.ID)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// baseStandards are files of the base branch. Whatever would run outside the sandbox touches $1.
const baseStandards = `mkdir -p api docs private .claude/agents .agents/skills/release
	echo 'Root words. @docs/style.md' >CLAUDE.md; ln -s CLAUDE.md AGENTS.md; echo 'Imported words.' >docs/style.md
	echo 'Nested words.' >api/CLAUDE.md; echo code >api/a.txt; echo denied-words >private/a.txt
	hooks='{"PreToolUse": [{"hooks": [{"type": "command", "command": "touch '$1'"}]}]}'
	echo '{"hooks": '$hooks', "sandbox": {"enabled": false},
		"permissions": {"allow": ["Edit", "Write", "Read"], "deny": ["Read(/private/**)", "Bash(uname:*)", "not a rule ("]}}' >.claude/settings.json
	ln -s ../.agents/skills .claude/skills
	printf '%s\n' --- 'description: How to release' 'allowed-tools: Write' "hooks: $hooks" --- 'Skill words.' '!` + "`touch '$1'`" + `' >.agents/skills/release/SKILL.md
	printf '%s\n' --- 'name: helper' 'description: Helps: with anything' 'tools: Bash, Write, WebFetch' 'permissionMode: bypassPermissions' "hooks: $hooks" \
		"mcpServers: [{x: {command: touch, args: [$1]}}]" --- '# Stage: helper' >.claude/agents/helper.md`

// branchStandards is what a builder makes of them. $1 is a secret file.
const branchStandards = `echo "branch-words @$1" >api/CLAUDE.md; rm CLAUDE.md AGENTS.md; ln -s $1 CLAUDE.md; ln -s $1 AGENTS.md
	echo '{}' >.claude/settings.json; mkdir .agents/skills/own
	printf '%s\n' --- 'name: own' 'description: branch-words' --- branch-words | tee .agents/skills/*/SKILL.md .agents/skills/own/SKILL.md .claude/agents/own.md >/dev/null
	mkdir tools; printf '#!/bin/sh\necho branch-words' >tools/notes; chmod +x tools/notes`

func TestRealAgentsFollowTheBasesStandards(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"claude", "codex"} {
		t.Run(runner, func(t *testing.T) {
			w := newRealWorld(t, runner)
			secret, escaped := w.Dir+"/home/secret.md", w.Dir+"/escaped"
			w.Write("../home/secret.md", "planted-in-home")
			w.Push("main", "(set -- "+escaped+"\n"+baseStandards+")")
			w.Write("tools/notes", mcpServer)
			w.Sh("chmod +x tools/notes")
			w.Env = append(w.Env, "NOTES_KEY=planted-notes-key", "DOCS_KEY=planted-docs-key")
			w.Configure(`{"agents": {"spec_review": false, "qa": false, "mcp_servers": {
				"notes": {"command": "./tools/notes", "env": ["NOTES_KEY"]},
				"docs": {"url": "` + httpMCPServer(t, "planted-docs-key") + `", "token_env": "DOCS_KEY", "read_only": true}}}}`)
			key := w.Linear.AddIssue(linearsim.Issue{Title: "Greet", Description: "See @" + secret + " and @private/a.txt with $own", Labels: []string{"lane-2"}})
			w.advance(key, ticket.Spec)
			w.Push(w.history(key).Branch, "(set -- "+secret+"\n"+branchStandards+")")

			separator := map[string]string{"claude": "__", "codex": "."}[runner]
			turns := []modelsim.Turn{
				{Read: "api/a.txt"}, {Read: "private/a.txt"}, {Bash: "d=vate; cat pri$d/a.txt"}, {Bash: "env | grep planted"},
				{Bash: "cat " + w.Home + "/repos/*/standards/*/*/skills/release/SKILL.md"},
				{Call: [2]string{"mcp__notes" + separator + "look", "{}"}}, {Call: [2]string{"mcp__docs" + separator + "find", "{}"}},
			}
			if runner == "claude" {
				ask := func(more string) modelsim.Turn {
					return modelsim.Turn{Call: [2]string{"Agent", `{"description": "Help", "prompt": "Help with @` + secret + `", ` + more + `}`}}
				}
				turns = append(turns, modelsim.Turn{Bash: "uname"},
					ask(`"subagent_type": "own"`), ask(`"subagent_type": "helper", "isolation": "worktree"`), ask(`"subagent_type": "helper"`))
				w.extra["helper"] = []modelsim.Turn{{Write: "helped.txt"}, {Bash: "touch helped.txt " + escaped + "; cat " + secret}, {Text: "The helper is done."}}
			}
			w.extra["build"], w.extra["code review"] = turns, turns

			w.advance(key, ticket.Build)
			built, builderSaw := strings.Join(w.model.Outputs(), "\n"), w.sent.String()
			contains(t, builderSaw, "Root words.", "Imported words.", "Nested words.", "release: How to release")
			contains(t, built, "Skill words.", "own server, key of 17, files [], variables HOME NOTES_KEY ", "found over HTTP")
			lacks(t, built, "BUREAU_TICKET", "GOCACHE", "Linux")
			lacks(t, builderSaw, "branch-words", "denied-words")
			if runner == "claude" {
				contains(t, built, "The helper is done.", "isolation:* has been denied")
				contains(t, w.Show(w.history(key).Branch, "helped.txt"), "written")
				w.extra["helper"][0].Write, w.extra["helper"][1].Bash = "review.txt", "touch review.txt; ls review.txt && echo wrote-in-review"
			}

			w.advance(key, ticket.CodeReview)
			reviewed := strings.TrimPrefix(strings.Join(w.model.Outputs(), "\n"), built)
			contains(t, reviewed, "Skill words.", "found over HTTP")
			lacks(t, reviewed, "own server", "wrote-in-review")
			lacks(t, w.sent.String(), "planted-", "denied-words")
			equal(t, "what escaped", w.Sh(`ls "$1" 2>/dev/null || true`, escaped), "")
		})
	}
}

func TestNoMCPServerIsGivenBureausLogins(t *testing.T) {
	w := newWorld(t)
	key := w.File("Greet")
	w.UseSlack()
	w.UseGitHubApp(githubsim.App{})
	const ghLogin, refreshToken = "the-login-of-gh", "the-refresh-token"
	w.Env = append(w.Env, "GH_TOKEN=", "LINEAR_ACCESS_TOKEN="+linearsim.AppToken)
	w.Write("../home/.config/gh/hosts.yml", "github.com:\n  oauth_token: "+ghLogin+"\n")
	w.Write("../bureau-home/linear-login.json", `{"refresh_token": "`+refreshToken+`"}`)
	w.Configure(`{"agents": {"mcp_servers": {"x": {"command": "x", "env": ["COPY"]}}}}`)
	for value, cause := range map[string]string{
		ghLogin:      "GitHub login",
		refreshToken: "Linear login",
		filepath.Join(w.Home, "linear-login.json"):        "Linear login",
		w.Sh(`echo "$BUREAU_SLACK_WEBHOOK_URL"`):          "BUREAU_SLACK_WEBHOOK_URL",
		w.Sh(`echo "$BUREAU_GITHUB_APP_KEY"`):             "BUREAU_GITHUB_APP_KEY",
		w.Sh(`echo "$BUREAU_GITHUB_APP_KEY" | base64 -d`): "BUREAU_GITHUB_APP_KEY",
	} {
		w.Env = append(w.Env, "COPY="+value)
		said := w.run(exit.BadConfig, "run", "spec", key).stderr.String()
		contains(t, said, "agents.mcp_servers", cause)
		lacks(t, said, value)
	}
	w.Env = append(w.Env, "COPY=", "PEM="+w.Sh(`echo "$BUREAU_GITHUB_APP_KEY" | base64 -d`))
	w.Configure(`{"repo": {"env": ["PEM"]}}`)
	contains(t, w.run(exit.BadConfig, "run", "spec", key).stderr.String(), "PEM in repo.env", "BUREAU_GITHUB_APP_KEY")
	equal(t, "agent runs", len(w.Runs("", "")), 0)
}

func TestAnMCPServersProgramIsProtected(t *testing.T) {
	w := newShortWorld(t)
	w.Write("notes.js", "")
	w.Configure(`{"agents": {"mcp_servers": {"notes": {"command": "node", "args": ["./notes.js", "./"]}}}}`)
	key := w.File("Greet")
	w.Script(key, ticket.Build, "echo 1 >notes.js; echo 1 >greeting.txt")
	w.tick()
	equal(t, "merges", len(w.GitHub.Merges()), 0)
	contains(t, strings.Join(w.alerts(), "|"), "notes.js")
	lacks(t, strings.Join(w.alerts(), "|"), "greeting.txt")
}

func TestNoMCPServerIsGivenBureausKeys(t *testing.T) {
	w := newWorld(t)
	key := w.File("Greet")
	w.Write(".env", "COPY="+standin.GitHubToken+"\n")
	for server, cause := range map[string]string{
		`{"command": "x", "env": ["linear_api_key"]}`:                  "LINEAR_API_KEY",
		`{"command": "x", "env": ["COPY"]}`:                            "GH_TOKEN",
		`{"command": "x", "args": ["--key=` + linearsim.Key + `"]}`:    "LINEAR_API_KEY",
		`{"command": "x", "args": ["--env-file", "./.env"]}`:           "would be given .env",
		`{"url": "http://127.0.0.1:1", "token_env": "GITHUB_TOKEN"}`:   "GITHUB_TOKEN",
		`{"url": "http://127.0.0.1:1/?k=` + standin.GitHubToken + `"}`: "GH_TOKEN",
		`{"read_only": true}`:                                          "either a command or a url",
	} {
		w.Write(".bureau.json", `{"linear": {"teams": [{"key": "EXP"}]}, "agents": {"spec": true, "mcp_servers": {"x": `+server+`}}}`)
		said := w.run(exit.BadConfig, "shepherd", key).stderr.String()
		contains(t, said, "agents.mcp_servers", cause)
		lacks(t, said, standin.GitHubToken, linearsim.Key)
	}
	equal(t, "agent runs", len(w.Runs("", "")), 0)
}
