package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"bureau/pkg/proof"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

const replayProofSeconds = 3

// realCommit is an entry of the JSON list in BUREAU_TEST_COMMITS.
type realCommit struct {
	Clone      string               `json:"clone"`
	Commit     string               `json:"commit"`
	TestCmd    string               `json:"test_cmd"`      // with any variable that it needs, since bureau passes few on
	MustChange []string             `json:"must_change"`   // the plan's
	Excuses    []ticket.ChangedTest `json:"changed_tests"` // the reviewer's
}

func (c realCommit) String() string { return filepath.Base(c.Clone) + "@" + c.Commit[:8] }

// replayed is what came of a commit.
type replayed struct {
	proof.Result
	cpu, suite time.Duration // of all its runs, and of the first of the whole suite
	held       bool
}

// TestReplay is a benchmark: it proves each commit of a list as a change to its parent.
// One that fails the base's tests, in a file that its plan does not list, then goes
// through the binary with its message as the ticket. The tests run unconfined.
//
// It is written as a test for the sake of synctest, whose clock here advances by the
// CPU time of each run. So a busy machine tries as many mutants as one idle core.
func TestReplay(t *testing.T) {
	list, err := os.ReadFile(os.Getenv("BUREAU_TEST_COMMITS"))
	if err != nil {
		t.Skip("set BUREAU_TEST_COMMITS to a list of commits that you trust")
	}
	var commits []realCommit
	equal(t, "reading the list", json.Unmarshal(list, &commits), nil)
	results := make([]replayed, len(commits))
	t.Cleanup(func() { summarize(t, results) })
	for i, c := range commits {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			began, r := time.Now(), &results[i]
			synctest.Test(t, func(t *testing.T) { *r = c.prove(t) })
			fmt.Printf("%s %s %s runs=%d mutants=%d wall=%.1f cpu=%.1f suite=%.1f planned=%q broken=%q unnoticed=%q\n", c, r.Verdict, cmp.Or(r.Doubt, "-"),
				r.Runs, r.Mutants, time.Since(began).Seconds(), r.cpu.Seconds(), r.suite.Seconds(), r.Planned, r.Broken, r.Unnoticed)
			r.held = len(r.Broken) > 0 && c.isHeld(struct{ testing.TB }{t}) // it is parallel already
		})
	}
}

func (c realCommit) prove(t *testing.T) (r replayed) {
	dir := t.TempDir()
	export := exec.Command("sh", "-ec", `export GIT_DIR="$1/.git" GIT_INDEX_FILE="$PWD/index"
		git read-tree "$2^"; git --work-tree=. checkout-index -a --prefix=base/
		git read-tree "$2"; git --work-tree=. checkout-index -a --prefix=head/; cp -R head lab
		git diff --name-only --no-renames -z "$2^" "$2"`, "sh", c.Clone, c.Commit)
	export.Dir = dir
	changed, err := export.Output()
	equal(t, "exporting the commit", err, nil)
	base, head := os.DirFS(dir+"/base"), os.DirFS(dir+"/head")
	r.Result, err = proof.Prove(t.Context(), proof.Change{
		Base: base, Head: head, Files: strings.FieldsFunc(string(changed), func(r rune) bool { return r == 0 }),
		Planned: c.MustChange, Command: c.TestCmd, Budget: replayProofSeconds * time.Second,
	}, &proof.Dir{Path: dir + "/lab", Base: base, Shell: func(ctx context.Context, command string, limit time.Duration) (proof.Outcome, error) {
		began := time.Now()
		outcome := runOnCPUClock(ctx, dir+"/lab", command, cmp.Or(limit, time.Minute))
		r.cpu += time.Since(began)
		if command == c.TestCmd && r.suite == 0 {
			r.suite = time.Since(began)
		}
		return outcome, ctx.Err()
	}})
	equal(t, "proving", err, nil)
	return r
}

// runOnCPUClock runs a command, and lets the time pass that it spent on the CPU.
func runOnCPUClock(ctx context.Context, dir, command string, limit time.Duration) proof.Outcome {
	cmd := exec.Command("sh", "-c", fmt.Sprintf("ulimit -t %.0f; %s", limit.Seconds()+1, command))
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	select {
	case <-time.After(min(cpu, limit)):
	case <-ctx.Done():
	}
	return proof.Outcome{Passed: err == nil && cpu < limit, Hung: cpu >= limit, Output: string(output)}
}

// isHeld plays the commit as a build, and prints the reviewer's message if the ticket is left waiting.
func (c realCommit) isHeld(t testing.TB) bool {
	w := newWorldWith(t, standin.Options{})
	w.Sh(`git fetch -q "$1" "$2"; git reset -q --hard "$2^"; git push -qf origin main`, c.Clone, c.Commit)
	w.setRepo("test_cmd", withGoCache(t, c.TestCmd))
	w.setRepo("setup_cmd", "true")
	w.setRepo("check_cmd", "true")
	w.Configure(`{"agents": {"proof_seconds": 0, "ci_wait_seconds": 0}}`)
	title, description, _ := strings.Cut(w.Sh(`git log -1 --format=%B "$1"`, c.Commit), "\n")
	key := w.Linear.AddIssue(linearsim.Issue{Title: title, Description: description, Labels: []string{"lane-2"}})

	plan := shopTools + "usual"
	for _, file := range c.MustChange {
		plan += "\nmust_change '" + file + "'"
	}
	w.Sh(`git diff --binary "$1^" "$1" >../commit.patch`, c.Commit)
	w.Script(key, ticket.Spec, plan)
	w.Script(key, ticket.Build, "git apply '"+w.Dir+"/commit.patch'; tick", "tick")
	w.Script(key, ticket.CodeReview, excuses(c.Excuses...))
	w.settle()

	approval := w.history(key).Approval()
	if !approval.Exists() {
		t.Fatalf("%s was not reviewed: %s", c, w.story(key))
	}
	held := len(approval.Proof.Unexcused()) > 0
	if held {
		fmt.Printf("%s is held. The reviewer's message:\n%s\n", c, w.Runs(key, ticket.CodeReview)[0].Prompt)
	}
	return held
}

func summarize(t *testing.T, results []replayed) {
	counts := map[string]int{}
	var cpu, multiple []float64
	for _, r := range results {
		counts[strings.TrimSpace(string(r.Verdict)+" "+string(r.Doubt))]++
		if len(r.Planned)+len(r.Broken) > 0 {
			counts["fail the base's tests"]++
		}
		if r.held {
			counts["held"]++
		}
		if r.suite > 0 {
			cpu, multiple = append(cpu, r.cpu.Seconds()), append(multiple, r.cpu.Seconds()/r.suite.Seconds())
		}
	}
	fmt.Println(counts)
	if most := len(results) / 50; counts["held"] > most {
		t.Errorf("%d are held for a person, and the target is %d", counts["held"], most)
	}
	for what, values := range map[string][]float64{"seconds of CPU": cpu, "times the suite's CPU": multiple} {
		if slices.Sort(values); len(values) > 0 {
			fmt.Printf("%d proofs that ran tests, in %s: median %.1f, 90th percentile %.1f\n", len(values), what, values[len(values)/2], values[len(values)*9/10])
		}
	}
}
