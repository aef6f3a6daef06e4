package life

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

// screen is the stage that reads a person's words before a merge.
const screen ticket.Stage = "screen"

// replyUSD is the cost of one reply of the model.
const replyUSD = 0.5

// puppet is the script of every agent run. It calls the simulation twice through
// named pipes, before its work and after it, and does as it is told.
const puppet = `mkfifo "$dir/life/$run"; exec 3<>"$dir/life/$run"
export -p >"$dir/life/$run.env"; git ls-files --others --exclude-standard >"$dir/life/$run.litter"
call() { echo "$1 $run $(git rev-parse HEAD) $PWD" >"$dir/life/calls"; read -r order <&3; eval "$order"; }
reply() {
	printf '{"type":"assistant","message":{"id":"%s","model":"sonnet","usage":{"output_tokens":50000},"content":[{"type":"text","text":"Working."}]}}\n' "$run.$1"
}
fail() { printf '{"type":"result","is_error":true,"model_usage_since_last_result":{"sonnet":{"costUSD":%s}},%s}\n' "$usd" "$1"; exit 1; }
call begin; call pause`

// agents is the simulation's end of those pipes.
type agents struct {
	dir      string
	pipe     *os.File
	calls    chan call
	runs     map[string]*run
	lapses   []*lapse
	replies  int // that a build takes
	findings int // for later, that the next review of a new ticket has
}

type call struct{ kind, run, head, worktree string }

// run is one run of an agent.
type run struct {
	job         *job
	stage       ticket.Stage
	env, litter string
	shown       []*words
	work        *work
	lapse       lapse
}

// lapse is something that the next agent of a stage gets wrong.
type lapse struct {
	stage   ticket.Stage
	work    string // shell, after its usual work
	report  string // shell, in place of its usual report
	replies int    // if it takes more than usual
	again   bool   // every such run of that ticket does the same
	job     *job
}

func newAgents(w *standin.World) *agents {
	a := &agents{dir: filepath.Join(w.Dir, "agent"), calls: make(chan call, 100), runs: map[string]*run{}, replies: 4}
	must(os.Mkdir(filepath.Join(a.dir, "life"), 0o700))
	calls := filepath.Join(a.dir, "life", "calls")
	must(syscall.Mkfifo(calls, 0o600))
	var err error
	a.pipe, err = os.OpenFile(calls, os.O_RDWR, 0)
	must(err)
	go func() {
		for lines := bufio.NewScanner(a.pipe); lines.Scan(); {
			fields := strings.SplitN(lines.Text(), " ", 4)
			a.calls <- call{fields[0], fields[1], fields[2], fields[3]}
		}
	}()
	w.Script("", screen, puppet)
	for _, row := range ticket.Stages {
		w.Script("", row.Stage, puppet)
	}
	return a
}

func (a *agents) close() { _ = a.pipe.Close() }

func (a *agents) read(parts ...string) string {
	data, _ := os.ReadFile(filepath.Join(a.dir, filepath.Join(parts...)))
	return string(data)
}

// order gives a run its next line of shell, and reports whether it was alive to take it.
func (a *agents) order(run, shell string) bool {
	pipe, err := os.OpenFile(filepath.Join(a.dir, "life", run), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer pipe.Close()
	_, err = fmt.Fprintln(pipe, shell)
	return err == nil
}

// option is the value of one of a run's command-line options.
func (a *agents) option(run, name string) string {
	args := strings.FieldsFunc(a.read("args", run), func(r rune) bool { return r == '\n' || r == '=' })
	if i := slices.Index(args, name); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

func (w *week) answer(c call) {
	if c.kind == "begin" {
		w.begin(c)
	} else {
		w.finish(c)
	}
}

// begin has a run spend its money and do its work.
func (w *week) begin(c call) {
	parts := strings.Split(c.run, ".")
	w.adopt()
	j := w.jobOf(parts[0])
	r := &run{job: j, stage: ticket.Stage(parts[1]), env: w.agents.read("life", c.run+".env"), litter: w.agents.read("life", c.run+".litter")}
	w.agents.runs[c.run], j.ran = r, true
	w.repeat(j, "ran "+string(r.stage))
	judge(w, runChecks, r)
	prompt := w.agents.read("runs", c.run)
	r.shown = slices.DeleteFunc(slices.Clone(j.words), func(said *words) bool { return !strings.Contains(prompt, said.token) })
	r.lapse = w.agents.lapseFor(r)

	shell, replies := []string{"usual"}, 1
	if canEdit := strings.Contains(w.agents.option(c.run, "--tools"), "Edit"); !canEdit {
		shell = nil
	} else if r.stage == ticket.Build {
		r.work, replies = &work{file: w.unique("work"), home: w.machineOf(c.worktree)}, w.agents.replies
		// What another machine could not push is done again here.
		j.work = slices.DeleteFunc(j.work, func(made *work) bool { return !made.pushed && made.home != r.work.home })
		// Writing the ticket's own file afresh also resolves a conflict in it.
		shell = []string{fmt.Sprintf("tick; rm -f %s %s; echo %s | tee %[3]s >%s.txt", breaksTests, breaksCI, r.work.file, j.name)}
	}
	// Like the real CLI, it stops after the reply that passes its budget.
	replies, affordable := max(replies, r.lapse.replies), math.MaxInt
	if budget, err := strconv.ParseFloat(w.agents.option(c.run, "--max-budget-usd"), 64); err == nil {
		affordable = int(budget/replyUSD) + 1
	}
	if r.lapse.work != "" && shell != nil {
		shell = append(shell, r.lapse.work)
	}
	switch r.stage {
	case ticket.Spec:
		shell = append(shell, w.split(j)...)
	case ticket.CodeReview:
		shell = append(shell, w.findingsForLater(j)...)
	}
	if replies > affordable {
		replies, shell = affordable, []string{`fail '"subtype":"error_max_budget_usd"'`}
	}
	usd := float64(replies) * replyUSD
	spend := fmt.Sprintf("usd=%g; n=0; while [ $n -lt %d ]; do n=$((n + 1)); reply $n; done", usd, replies)
	if w.agents.order(c.run, strings.Join(append([]string{spend}, shell...), "; ")) {
		j.charge(usd)
	}
}

func (w *week) machineOf(worktree string) *machine {
	if strings.Contains(worktree, filepath.Base(w.machines[1].home)) {
		return w.machines[1]
	}
	return w.machines[0]
}

func (a *agents) lapseFor(r *run) lapse {
	i := slices.IndexFunc(a.lapses, func(l *lapse) bool { return l.stage == r.stage && (l.job == nil || l.job == r.job) })
	if i < 0 {
		return lapse{}
	}
	found := a.lapses[i]
	if found.job = r.job; !found.again {
		a.lapses = slices.Delete(a.lapses, i, i+1)
	}
	return *found
}

// finish lets the step's event happen while the run waits, and then has it report.
func (w *week) finish(c call) {
	r := w.agents.runs[c.run]
	if r.work != nil {
		r.job.work = append(r.job.work, r.work)
	}
	// What a reviewer sees is settled before a person can move the base.
	var reviewed change
	if r.stage == ticket.CodeReview {
		reviewed = w.changed(w.Base, c.head)
	}
	if s := w.interrupt; s != nil && s.during == r.stage {
		w.interrupt = nil
		if w.observe(); !w.happen(*s, []*job{r.job}) {
			w.interrupt = s
		}
	}

	if r.lapse.report != "" {
		w.agents.order(c.run, r.lapse.report)
		return
	}
	outcome := r.verdict()
	if !w.agents.order(c.run, "outcome="+string(outcome)) {
		return
	}
	for _, said := range r.shown {
		said.read = said.read || len(said.readers) == 0 || slices.Contains(said.readers, r.stage)
		said.heeded = said.heeded || outcome == ticket.AsksPerson
		if said.meaning == request && r.work != nil {
			said.meaning = smallTalk // it has been done
		}
	}
	if reviewed != nil && outcome == ticket.Finished {
		r.job.approved = append(r.job.approved, reviewed)
	}
}

// verdict is what an agent makes of the words that it was shown, if it understands them as they were meant.
func (r *run) verdict() ticket.Outcome {
	shown := func(m meaning) bool {
		return slices.ContainsFunc(r.shown, func(said *words) bool { return said.meaning == m })
	}
	unanswered := slices.ContainsFunc(r.shown, func(said *words) bool { return said.meaning == question && !said.read })
	switch {
	case shown(hold):
		return ticket.AsksPerson
	case shown(request) && (r.stage == screen || r.stage == ticket.CodeReview):
		return ticket.Rework
	case unanswered && r.stage == screen:
		return ticket.Partial
	}
	return ticket.Finished
}
