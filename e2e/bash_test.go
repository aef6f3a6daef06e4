package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

type bashComment struct{ Author, Body string }

// bashTicket is a ticket as bash Bureau left it.
type bashTicket struct {
	Identifier, Title, State, ProjectID string
	Priority                            int
	CreatedAt                           time.Time
	Labels                              []string
	Comments                            []bashComment
	Git                                 struct {
		Branch, SpecDir string
		Commits         []struct{ Subject string }
	}
	PR *struct {
		Title    string
		IsDraft  bool
		Comments []bashComment
	}
}

func readBashSample(t *testing.T, name string, into any) string {
	data, err := os.ReadFile(filepath.Join("testdata", "bash", name))
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	equal(t, name, err, nil)
	return string(data)
}

// adoptBashConfig gives the workspace the ids that the sample's configuration names.
func (w *world) adoptBashConfig(t *testing.T) {
	var cfg struct {
		Linear struct {
			Teams    []struct{ States map[ticket.State]string }
			Labels   map[string]linearsim.Label
			Projects []string
		}
	}
	// The sample names code_review twice, so the addition must not decode it.
	sample := readBashSample(t, "full.bureau.json", &cfg)
	w.Write(".bureau.json", strings.NewReplacer(
		`"agents": {`, `"agents": {"sandbox": "off", "merge_settle_seconds": 0, "min_free_disk_mb": 1,`,
		`"repo": {`, `"repo": {"github": "`+standin.Repo+`", "test_cmd": "sh test.sh",`).Replace(sample))
	w.Write(".env", "export BUREAU_RUNNER_CODE_REVIEW=claude\n")
	for state, id := range cfg.Linear.Teams[0].States {
		kind := map[ticket.State]string{ticket.Triage: "triage", ticket.Done: "completed"}[state]
		w.Linear.AddState(linearsim.State{ID: id, Name: state.Name(), Type: kind})
	}
	for _, label := range cfg.Linear.Labels {
		w.Linear.DeleteLabel(label.Name)
		w.Linear.DefineLabel(label)
	}
	for _, id := range cfg.Linear.Projects {
		w.Linear.AddProject(linearsim.Team, ticket.Project{ID: id, Name: "Project " + id})
	}
}

func (w *world) recreateBashTicket(number int, b bashTicket) {
	key := w.Linear.AddIssue(linearsim.Issue{
		Number: number, Title: b.Title, State: b.State, Labels: b.Labels, Priority: b.Priority, Project: "Project " + b.ProjectID, CreatedAt: b.CreatedAt,
	})
	equal(w.t, "key", key, b.Identifier)
	for _, c := range b.Comments {
		w.Linear.Say(key, map[string]ticket.Person{"operator": linearsim.Operator, "teammate": linearsim.Member}[c.Author], c.Body)
	}
	args := []string{b.Git.Branch, b.Git.SpecDir, key}
	for _, commit := range b.Git.Commits {
		args = append(args, commit.Subject)
	}
	w.Sh(`branch=$1 spec=$2 key=$3; shift 3; git checkout -qb "$branch" main; mkdir -p "$spec"
		tasks() { printf -- '- [%s] T001 Make the change\n- [%s] T002 [P] Describe it\n' "$1" "$2" >"$spec/tasks.md"; }
		for subject; do
			case $subject in
			*"spec artifacts") echo "# $key" | tee "$spec/spec.md" >"$spec/plan.md"; tasks ' ' ' ' ;;
			*"Make the change") echo change >"$key.txt"; tasks x ' ' ;;
			*"Describe the change") tasks x x ;;
			*"review findings") echo fix >>"$key.txt" ;;
			esac
			git add -A -- . ':!.env' && git commit -q --allow-empty -m "$subject"
		done
		git push -q origin "$branch" && git checkout -q main`, args...)
	if b.PR != nil {
		n, err := w.GitHub.OpenPR(githubsim.PR{Branch: b.Git.Branch, Title: b.PR.Title, Draft: b.PR.IsDraft})
		equal(w.t, "opening the PR", err, nil)
		for _, c := range b.PR.Comments {
			w.GitHub.Say(n, c.Author, c.Body)
		}
	}
}

func TestBashTicketsInFlightReachDone(t *testing.T) {
	w := newWorld(t)
	w.adoptBashConfig(t)
	var sample struct{ Tickets []bashTicket }
	readBashSample(t, "in-flight.json", &sample)
	for i, b := range sample.Tickets {
		w.recreateBashTicket(101+i, b)
	}
	w.tick()
	for key, state := range map[string]string{"EXP-107": "Build", "EXP-108": "Build Review"} {
		w.isIn(key, state+", parked")
		equal(t, "runs of parked "+key, len(w.Runs(key, "")), 0)
		w.Linear.RemoveLabel(key, "needs-human")
	}
	w.tick()

	firstRuns := []ticket.Stage{
		ticket.ReviewSpec, ticket.Build, ticket.Build, ticket.QA, ticket.CodeReview,
		ticket.CodeReview, // bash's approval names no commit
		ticket.Build, ticket.CodeReview, ticket.Spec,
	}
	prs := w.GitHub.PRs()
	equal(t, "pull requests", len(prs), len(firstRuns))
	for i, b := range sample.Tickets {
		w.isIn(b.Identifier, "Done")
		equal(t, "first run of "+b.Identifier, w.Runs(b.Identifier, "")[0].Stage, firstRuns[i])
		contains(t, w.Show("main", b.Git.SpecDir+"tasks.md"), "[x]")
		equal(t, "merged from "+b.Git.Branch, slices.ContainsFunc(prs, func(pr githubsim.PR) bool {
			return pr.Branch == b.Git.Branch && pr.State == "MERGED" && !pr.Draft
		}), true)
	}
	for _, merge := range w.GitHub.Merges() {
		equal(t, "a green and current merge", merge.Green && merge.Current, true)
	}
	contains(t, w.Runs("EXP-103", ticket.Build)[0].Prompt, "Stop retrying after a permanent error")
	contains(t, w.Runs("EXP-105", ticket.CodeReview)[0].Prompt, "cap the page size at 200")
	contains(t, w.Runs("EXP-109", ticket.Spec)[0].Prompt, "a payee table that does not exist")
	equal(t, "alerts", len(w.alerts()), 0)
}

func TestBashLaunchers(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "PATH="+w.Dir+"/bin:"+os.Getenv("PATH"))
	w.Sh(`for name in bureau tmux; do printf '#!/bin/sh\n[ "$1" != has-session ] && printf "%%s|" "${0##*/}" "$@" && echo\n' >"$1/$name"; chmod +x "$1/$name"; done`, w.Dir+"/bin")
	script := func(want exit.Code, name string, args ...string) string {
		path, _ := filepath.Abs("../scripts/" + name)
		return w.launch(w.Command(path, args...)).exits(want).stdout.String()
	}
	equal(t, "shepherd", script(exit.OK, "shepherd.sh", "--no-tmux", "--worktree", "a b", "--from-stage", "build_review", "--respect-config", "--no-merge", "EXP-1"),
		"bureau|shepherd|--from-stage|build_review|--no-merge|EXP-1|\n")
	script(exit.BadConfig, "shepherd.sh", "EXP-1", "--worktree")
	contains(t, script(exit.OK, "start-bureau.sh", "10"), "BUREAU_POLL_INTERVAL=10", "bureau serve", "bureau status --watch", "bureau-v2-checkout")
	script(exit.BadConfig, "start-bureau.sh", "soon")
}

func TestABashFileThatLeavesMergingToAPerson(t *testing.T) {
	w := newWorldWith(t, standin.Options{Files: map[string]string{"check.sh": "true\n"}})
	w.Configure(`{"version": 2, "repo": {"test_cmd": null, "test_command": "sh check.sh"},
		"agents": {"spec": false, "spec_review": false, "qa": false, "runner": "claude", "model_compatibility": "v1", "merge_mode": "manual"}}`)
	key := w.File("Show the delivery date")
	w.tick()
	w.tick()
	equal(t, "pull requests", len(w.GitHub.PRs()), 1)
	equal(t, "merges", len(w.GitHub.Merges()), 0)
	contains(t, w.Runs(key, ticket.Build)[0].Prompt, "sh check.sh")
}

func TestBashBureausStopForbidsEvenARequestedMerge(t *testing.T) {
	w := newWorld(t)
	keys := filepath.Join(w.Dir, "shop.env")
	w.Sh(`echo BUREAU_NO_MERGE=1 >"$1"`, keys)
	w.Configure(`{"repo": {"env_file": "` + keys + `", "adr_dir": "docs/adr"}}`)
	key := w.File("Held back")
	w.tick()
	w.Linear.Say(key, linearsim.Operator, "merge")
	w.tick()
	w.tick()
	equal(t, "merges", len(w.GitHub.Merges()), 0)
	equal(t, "alerts, for the approval and for the reply", len(w.alerts()), 2)
	contains(t, w.alerts()[0], "BUREAU_NO_MERGE is set")
	contains(t, w.run(exit.OK, "doctor", "--offline").stdout.String(), "BUREAU_NO_MERGE is set", "ignored: repo.adr_dir")

	w.Sh(`: >"$1"`, keys)
	w.tick()
	w.isIn(key, "Done")
}

func TestTicketsThatBashBureauHoldsStayHeld(t *testing.T) {
	const id = "0123456789abcdef0123456789abcdef"
	w := newWorld(t).buildOnly()
	asked, unlabelled := w.fileForBuild(), w.fileForBuild()
	w.Sh(`mkdir -p .git/bureau/needs-human-held; touch .git/bureau/needs-human-held/$1`, unlabelled)
	for _, body := range []string{
		"Review round 1 started.\n\n<!-- bureau-review-round: round=1 -->\n<!-- bureau-review-run: run=a stage=code_review round=1 -->",
		"<!-- bureau-acceptance: pr=1 head=abc -->\nA brief for whoever merges.",
		"<!-- bureau-implement-hold: id=" + id + " branch=6d61696e -->\nWhich currency?",
		"❌ Implement cannot run: `tasks.md` is missing.", "<!-- bureau-ownership-halt: 7 -->\nAnother worker holds it.",
		"Thinking about it.", "Answer: " + id, "> Answer: " + id + "\n\nIs this the form?",
	} {
		w.Linear.Say(asked, linearsim.Operator, body)
	}
	w.tick()
	equal(t, "runs", len(w.Runs("", "")), 0)
	contains(t, w.run(exit.OK, "status").stdout.String(), "Answer: "+id, "needs-human-held")

	w.Linear.Say(asked, linearsim.Member, "Answer: "+id+"\r\nEuros.")
	w.Sh(`rm .git/bureau/needs-human-held/*`)
	w.tick()
	equal(t, "builds", len(w.Runs("", ticket.Build)), 2)
	prompt := w.Runs(asked, ticket.Build)[0].Prompt
	contains(t, prompt, "Which currency?", "Euros.")
	lacks(t, prompt, "round 1 started", "whoever merges", "Implement cannot run", "Another worker")
}

func TestInitTurnsMergingOnInABashFileAndKeepsItsLimits(t *testing.T) {
	w := newWorld(t)
	w.Write("keys/bureau.env", "")
	w.Configure(`{"repo": {"env_file": "keys/bureau.env"},
		"agents": {"merge_mode": "manual", "code_review": {"reasoning_effort": "low", "timeout_seconds": 600}}}`)
	contains(t, w.diagnose("--offline")["stages"], "ok: ", "merge_mode")
	w.run(exit.OK, "init", "--yes", "--merge")
	contains(t, w.Sh(`cat .bureau.json; git check-ignore keys/bureau.env`), `"auto"`, `"low"`, "600")
	lacks(t, w.diagnose("--offline")["stages"], "warn", "merge_mode")
}
