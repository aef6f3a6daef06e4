// Package standin is a whole small world for bureau to work in: Linear, GitHub
// and Telegram as working models on loopback, a real git remote with a
// checkout, and a scripted agent. The demo, `try`, the tests and the benchmarks
// share it. The pipeline does not know that it exists: only endpoints differ.
//
// A World that cannot set up its own temporary files panics, as httptest does.
package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/standin/telegramsim"
)

// The repository's name, and the credentials that the stand-ins accept.
const (
	Repo          = "example/shop"
	GitHubToken   = "ghp_standin0github0token000"
	TelegramToken = "1000:standin-telegram-token"
	TelegramChat  = 4200
)

// Options says what a World starts with.
type Options struct {
	Base  string            // the default branch; main if empty
	Files map[string]string // of its first commit; a test.sh that passes unless a file "broken" exists, if empty
	CI    string            // the command that CI runs; if empty, every commit passes at once
}

// World is one repository with its services. Everything lies under Dir.
type World struct {
	wire
	Linear   *linearsim.Server
	GitHub   *githubsim.Server
	Telegram *telegramsim.Server

	Dir      string
	Base     string
	Remote   string   // the bare repository
	Checkout string   // the operator's, with .bureau.json
	Home     string   // $BUREAU_HOME
	Env      []string // the whole environment for bureau; of two entries with one name, the later counts

	servers []*httptest.Server
}

const config = `{
	"linear": {"teams": [{"key": "EXP"}]},
	"agents": {
		"spec": true, "spec_review": true, "implement": true, "qa": true, "code_review": true, "merge": true,
		"sandbox": "off", "merge_settle_seconds": 0, "min_free_disk_mb": 1
	},
	"repo": {"github": "` + Repo + `", "test_cmd": "sh test.sh"}
}`

// New makes a World in an empty directory.
func New(dir string, opts Options) *World {
	w := &World{
		Dir: dir, Base: opts.Base, Remote: filepath.Join(dir, "remote.git"), Checkout: filepath.Join(dir, "checkout"),
		Home: filepath.Join(dir, "bureau-home"), Linear: linearsim.New(), Telegram: telegramsim.New(TelegramToken),
	}
	if w.Base == "" {
		w.Base = "main"
	}
	ci := githubsim.CI(func(string) (string, bool) { return "ok", true })
	if opts.CI != "" {
		ci = githubsim.RunTests(w.Remote, opts.CI)
	}
	bare := exec.Command("git", "init", "-q", "--bare", "--template=", "-b", w.Base, w.Remote)
	bare.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
	must(bare.Run())
	owner, name, _ := strings.Cut(Repo, "/")
	w.GitHub = githubsim.New(githubsim.Options{Bare: w.Remote, Owner: owner, Name: name, Token: GitHubToken, CI: ci})
	w.Env = []string{
		"HOME=" + filepath.Join(dir, "home"), "BUREAU_HOME=" + w.Home, "GIT_CONFIG_NOSYSTEM=1",
		"PATH=" + filepath.Join(dir, "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"BUREAU_LINEAR_URL=" + w.serve(Linear, w.Linear) + "/graphql", "LINEAR_API_KEY=" + linearsim.Key,
		"BUREAU_GITHUB_API_URL=" + w.serve(GitHub, w.GitHub), "GH_TOKEN=" + GitHubToken,
		"BUREAU_TELEGRAM_API_URL=" + w.serve(Telegram, w.Telegram), "TELEGRAM_BOT_TOKEN=" + TelegramToken,
		fmt.Sprint("TELEGRAM_ALERT_CHAT_ID=", TelegramChat),
	}
	put(filepath.Join(dir, "home", ".gitconfig"), "[user]\nname = Operator\nemail = operator@example.com\n[receive]\nautogc = false\n")
	put(filepath.Join(dir, "bin", "claude"), agentScript)
	for _, folder := range []string{"runs", "args"} {
		must(os.MkdirAll(w.agentFile(folder), 0o755))
	}

	if len(opts.Files) == 0 {
		opts.Files = map[string]string{"test.sh": "if [ -e broken ]; then echo 'FAIL: it is broken'; exit 1; fi\n"}
	}
	for path, content := range opts.Files {
		put(filepath.Join(w.Checkout, path), content)
	}
	w.Sh(`git init -q --template= -b "$1" && git add -A && git commit -qm Start &&
		git remote add origin "$2" && git push -q origin "$1" && mkdir .git/info && echo .bureau.json >.git/info/exclude`, w.Base, w.Remote)
	put(filepath.Join(w.Checkout, ".bureau.json"), config)
	return w
}

func (w *World) serve(service string, model http.Handler) string {
	server := httptest.NewServer(w.tap(service, model))
	w.servers = append(w.servers, server)
	return server.URL
}

// Close stops the services. It leaves Dir.
func (w *World) Close() {
	for _, server := range w.servers {
		server.CloseClientConnections()
		server.Close()
	}
}

// Command is a program as the operator would run it, in their checkout.
func (w *World) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = w.Checkout, append([]string(nil), w.Env...)
	return cmd
}

// Sh runs a shell script in the checkout, with args as $1 and on, and gives what it printed.
func (w *World) Sh(script string, args ...string) string {
	out, err := w.Command("sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", script, err, out))
	}
	return strings.TrimSpace(string(out))
}

// Push is a person committing to a branch of the remote whatever script does
// in a clone of their own. A new branch starts from the base. It gives the commit.
func (w *World) Push(branch, script string) string {
	return w.Sh(`clone=$(mktemp -d "$1/person.XXXXXX") && git clone -q --template= "$2" "$clone" && cd "$clone"
		git checkout -q "$3" 2>/dev/null || git checkout -qb "$3"
		`+script+`
		git add -A && git commit -q --allow-empty -m "A person's commit" && git push -q origin "$3" && git rev-parse HEAD`, w.Dir, w.Remote, branch)
}

// Show gives a file as a branch of the remote has it, or "" if it has none.
func (w *World) Show(branch, file string) string {
	return w.Sh(`git -C "$1" show "$2:$3" 2>/dev/null || true`, w.Remote, branch, file)
}

// Configure merges a JSON object into .bureau.json.
func (w *World) Configure(patch string) {
	path := filepath.Join(w.Checkout, ".bureau.json")
	old, err := os.ReadFile(path)
	must(err)
	put(path, string(merged(old, []byte(patch))))
}

func merged(old, patch json.RawMessage) json.RawMessage {
	var into, from map[string]json.RawMessage
	if json.Unmarshal(old, &into) != nil || json.Unmarshal(patch, &from) != nil || into == nil || from == nil {
		return patch
	}
	for key, value := range from {
		into[key] = merged(into[key], value)
	}
	data, err := json.MarshalIndent(into, "", "  ")
	must(err)
	return data
}

// Write puts a file in the operator's checkout.
func (w *World) Write(path, content string) { put(filepath.Join(w.Checkout, path), content) }

// File adds a ticket with the lane label to Triage, and gives its key.
func (w *World) File(title string) string {
	return w.Linear.AddIssue(linearsim.Issue{Title: title, Labels: []string{"lane-2"}})
}

func put(path, content string) {
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(content), mode))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
