package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v4"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

const workflowFile = ".github/workflows/bureau.yml"

// actionsRunner plays GitHub. It runs the workflow's own `run` steps, except
// those whose name begins with "Install", and models the actions that it uses.
type actionsRunner struct {
	*world
	Jobs map[string]struct {
		Env   map[string]string
		Steps []struct {
			Name, Uses, Run, If string
			Env, With           map[string]string
		}
	}
	values    map[string]string // of ${{ expressions }}
	cache     []byte
	artifacts string
}

func newActionsRunner(t *testing.T) *actionsRunner {
	if _, err := exec.LookPath("jq"); err != nil {
		t.Skip("the workflow needs jq")
	}
	a := &actionsRunner{world: newWorld(t), values: map[string]string{}}
	a.Configure(`{"telegram": {"commands": true}}`)
	// The scripted agent cannot run confined, so only the workflow is written with the sandbox on.
	a.values["secrets.BUREAU_CONFIG_BASE64"] = base64.StdEncoding.EncodeToString([]byte(a.Sh("cat .bureau.json")))
	a.Configure(`{"agents": {"sandbox": "required"}}`)
	a.run(exit.OK, "schedule", "install", "--github-actions")
	var workflow struct{ Jobs yaml.Node }
	equal(t, "parsing", yaml.Unmarshal([]byte(a.Sh("cat "+workflowFile)), &workflow), nil)
	equal(t, "decoding", workflow.Jobs.Decode(&a.Jobs), nil)
	a.Env = slices.DeleteFunc(a.Env, func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		a.values["secrets."+strings.Replace(name, "GH_", "BUREAU_GH_", 1)] = value
		return slices.Contains([]string{"BUREAU_HOME", "LINEAR_API_KEY", "GH_TOKEN", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALERT_CHAT_ID"}, name)
	})
	a.Sh(`ln -s "$1" ../bin/bureau`, binary)
	return a
}

// job runs a job on an empty disk, and gives its outputs.
func (a *actionsRunner) job(name, key string) (outputs string, ok bool) {
	dir := a.t.TempDir()
	state := dir + "/work/bureau-state"
	a.values["matrix.ticket"], ok = key, true
	for _, step := range a.Jobs[name].Steps {
		switch action, _, _ := strings.Cut(step.Uses, "@"); {
		case strings.HasPrefix(step.Name, "Install"), !ok && step.If != "always()":
		case action == "actions/checkout":
			equal(a.t, "persist-credentials", step.With["persist-credentials"], "false")
			a.Sh(`git clone -q "$1" "$2/work" && mkdir "$2/home" && : >"$2/outputs"`, a.Remote, dir)
		case action == "actions/cache/restore" && a.cache != nil:
			a.Sh(`mkdir "$1" && printf %s "$2" >"$1/all.json"`, state, string(a.cache))
		case action == "actions/cache/save":
			a.cache = []byte(a.Sh(`cat "$1"`, dir+"/work/"+step.With["path"]))
		case action == "actions/upload-artifact":
			a.Sh(`cp "$1"/* "$2"`, dir+"/work/"+step.With["path"], a.artifacts)
		case action == "actions/download-artifact":
			a.Sh(`mkdir -p "$2" && cp "$1"/* "$2"`, a.artifacts, dir+"/work/"+step.With["path"])
		case step.Run != "":
			lacks(a.t, step.Run, "${{")
			cmd := a.Command("bash", "-eo", "pipefail", "-c", step.Run)
			cmd.Dir = dir + "/work"
			cmd.Env = append(cmd.Env, "HOME="+dir+"/home", "GITHUB_OUTPUT="+dir+"/outputs", "GIT_AUTHOR_NAME=Operator", "GIT_AUTHOR_EMAIL=operator@example.com")
			for _, env := range []map[string]string{a.Jobs[name].Env, step.Env} {
				for name, value := range env {
					cmd.Env = append(cmd.Env, name+"="+a.values[strings.Trim(value, "${} ")])
				}
			}
			ok = a.launch(cmd).code() == exit.OK && ok
		}
	}
	return a.Sh(`cat "$1/outputs"`, dir), ok
}

// plan runs the first job.
func (a *actionsRunner) plan() (keys []string) {
	if outputs, ok := a.job("plan", ""); ok {
		equal(a.t, "the plan's output", json.Unmarshal([]byte(strings.TrimPrefix(outputs, "tickets=")), &keys), nil)
	}
	return keys
}

// workflow is one scheduled run. It gives the matrix.
func (a *actionsRunner) workflow() string {
	a.artifacts = a.t.TempDir()
	keys := a.plan()
	for _, key := range keys {
		a.job("work", key)
	}
	if len(keys) > 0 {
		_, ok := a.job("gather", "")
		equal(a.t, "gathered", ok, true)
	}
	lacks(a.t, string(a.cache), a.values["secrets.LINEAR_API_KEY"], standin.GitHubToken, standin.TelegramToken)
	return strings.Join(keys, " ")
}

func TestActionsWorkflowPassesActionlint(t *testing.T) {
	actionlint, err := exec.LookPath("actionlint")
	if err != nil {
		t.Skip("actionlint is not on PATH")
	}
	w := newWorld(t)
	w.Configure(`{"agents": {"sandbox": "required", "qa": {"runner": "codex"}, "pass_env": ["OPENAI_API_KEY"]}, "repo": {"env": ["GITHUB_PACKAGES"]}}`)
	for _, agents := range []string{`"poll_interval_minutes": 5`, `"poll_interval_minutes": 1440`, `"schedule": "*/30 8-18 * * 1-7"`} {
		w.Configure(`{"agents": {` + agents + `}}`)
		w.run(exit.OK, "schedule", "install", "--github-actions", "--force")
		w.launch(w.Command(actionlint, workflowFile)).exits(exit.OK)
	}
	contains(t, w.Sh("cat "+workflowFile), "@anthropic-ai/claude-code @openai/codex", "secrets.OPENAI_API_KEY", "secrets.BUREAU_GITHUB_PACKAGES")
}

func TestActionsWorkflowKeepsEdits(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"agents": {"sandbox": "required"}}`)
	w.run(exit.OK, "schedule", "install", "--github-actions", "--dry-run")
	equal(t, "after a dry run", w.Sh("git status --porcelain"), "")
	w.run(exit.OK, "schedule", "install", "--github-actions")
	w.run(exit.OK, "schedule", "install", "--github-actions")
	w.Sh("echo '# mine' >>" + workflowFile)
	contains(t, w.run(exit.BadConfig, "schedule", "install", "--github-actions").stderr.String(), "--force")
	w.run(exit.OK, "schedule", "remove", "--github-actions")
	equal(t, "after removal", w.Sh("git status --porcelain"), "")
}

func TestActionsShipsTickets(t *testing.T) {
	a := newActionsRunner(t)
	equal(t, "an idle matrix", a.workflow(), "")
	first, second := a.File("$(touch "+a.Dir+"/injected)"), a.File("Second")
	a.Script(second, ticket.CodeReview, "outcome=needs_human")
	a.typeOnPhone("/pause", 0)
	equal(t, "a paused matrix", a.workflow()+a.workflow(), "")
	a.typeOnPhone("/resume", 0)
	equal(t, "the matrix", a.workflow(), first+" "+second)
	a.isIn(first, "Done")
	a.isIn(second, "Build Review, parked")

	equal(t, "merging", a.GitHub.MergeByHand(a.history(second).PR), nil)
	equal(t, "the matrix with a waiting PR", a.workflow(), second)
	equal(t, "state", a.Linear.Issue(second).State, "Done")
	equal(t, "messages", len(a.alerts()), 3)
	equal(t, "injected", a.Sh("ls ../injected 2>/dev/null || true"), "")
}

func TestActionsAlertsOnce(t *testing.T) {
	a := newActionsRunner(t)
	a.File("First")
	a.File("Second")
	a.SetLoggedIn(false)
	a.workflow()
	a.workflow()
	equal(t, "alerts of the outage", len(a.alerts()), 1)

	a.SetLoggedIn(true)
	a.Script("", ticket.Spec, "exit 1")
	a.workflow()
	a.workflow()
	equal(t, "crashes", len(a.Runs("", ticket.Spec)), 4)
	equal(t, "alerts with one for each ticket's crashes", len(a.alerts()), 3)

	a.Intercept(func(req standin.Request, serve func()) bool {
		serve()
		return req.Service != standin.Linear
	})
	a.workflow()
	a.workflow()
	equal(t, "alerts with Linear's outage", len(a.alerts()), 4)
}

func TestActionsRecoversADeadClaim(t *testing.T) {
	a := newActionsRunner(t)
	key := a.File("Cut off")
	a.Script(key, ticket.Spec, "pause here; exit 1", "usual")
	a.Configure(`{"agents": {"sandbox": "off"}}`)
	lost := a.Command(binary, "run", "spec", key)
	lost.Env = append(lost.Env, "BUREAU_CLAIM_SECONDS=3", "GH_TOKEN="+standin.GitHubToken, "LINEAR_API_KEY="+a.values["secrets.LINEAR_API_KEY"])
	p := a.launch(lost)
	equal(t, "the agent began", a.Reached("here"), true)
	_ = p.Process.Signal(syscall.SIGKILL)
	a.Release("here")
	a.eventually("the claim expires", func() bool { return len(a.plan()) == 1 })
	a.workflow()
	a.workflow()
	a.isIn(key, "Done")
	equal(t, "claims", a.Sh("git ls-remote origin 'refs/bureau/claims/*'"), "")
}
