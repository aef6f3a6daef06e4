package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"bureau/pkg/proof"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

const replayProofSeconds = 10

// realCommit is an entry of the JSON list in BUREAU_TEST_COMMITS.
type realCommit struct {
	Clone      string               `json:"clone"`
	Commit     string               `json:"commit"`
	TestCmd    string               `json:"test_cmd"`
	MustChange []string             `json:"must_change"`   // the plan's
	Excuses    []ticket.ChangedTest `json:"changed_tests"` // the reviewer's
}

func (c realCommit) String() string { return filepath.Base(c.Clone) + "@" + c.Commit[:8] }

// replayed is what came of a commit.
type replayed struct {
	proof.Result
	proof, suite spent
}

type spent struct{ wall, cpu time.Duration }

// BenchmarkReplay proves each commit of a list as a change to its parent. One that
// fails the base's tests, in a file that its plan does not list, then goes through the
// binary with its message as the ticket. The tests run unconfined.
func BenchmarkReplay(b *testing.B) {
	list, err := os.ReadFile(os.Getenv("BUREAU_TEST_COMMITS"))
	if err != nil {
		b.Skip("set BUREAU_TEST_COMMITS to a list of commits that you trust")
	}
	var commits []realCommit
	equal(b, "reading the list", json.Unmarshal(list, &commits), nil)

	results, turns := make([]replayed, len(commits)), make(chan struct{}, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for i, c := range commits {
		turns <- struct{}{}
		wg.Go(func() {
			defer func() { <-turns }()
			r, err := c.prove(b.Context(), b.TempDir())
			if err != nil {
				b.Errorf("%s: %v", c, err)
			}
			results[i] = r
			fmt.Printf("%s %s %s runs=%d mutants=%d proof=%.1f/%.1f suite=%.1f/%.1f planned=%q broken=%q unnoticed=%q\n",
				c, r.Verdict, cmp.Or(r.Doubt, "-"), r.Runs, r.Mutants, r.proof.wall.Seconds(), r.proof.cpu.Seconds(),
				r.suite.wall.Seconds(), r.suite.cpu.Seconds(), r.Planned, r.Broken, r.Unnoticed)
		})
	}
	wg.Wait()
	summarize(results)

	held := 0
	for i, c := range commits {
		if len(results[i].Broken) > 0 && c.isHeld(b) {
			held++
		}
	}
	row(b, fmt.Sprintf("%d real commits", len(commits)), "", count(held, len(commits)/50, "held for a person"))
}

func (c realCommit) prove(ctx context.Context, dir string) (r replayed, err error) {
	defer func() { _ = os.RemoveAll(dir) }()
	export := exec.Command("sh", "-ec", `export GIT_DIR="$1/.git" GIT_INDEX_FILE="$PWD/index"
		git read-tree "$2^"; git --work-tree=. checkout-index -a --prefix=base/
		git read-tree "$2"; git --work-tree=. checkout-index -a --prefix=head/; cp -R head lab
		git diff --name-only --no-renames -z "$2^" "$2"`, "sh", c.Clone, c.Commit)
	export.Dir = dir
	changed, err := export.Output()
	if err != nil {
		return r, err
	}
	base, head := os.DirFS(dir+"/base"), os.DirFS(dir+"/head")
	r.Result, err = proof.Prove(ctx, proof.Change{
		Base: base, Head: head, Files: strings.FieldsFunc(string(changed), func(r rune) bool { return r == 0 }),
		Planned: c.MustChange, Command: c.TestCmd, Budget: replayProofSeconds * time.Second,
	}, &proof.Dir{Path: dir + "/lab", Base: base, Shell: r.proof.shell(dir + "/lab")})
	if r.Runs > 0 && err == nil {
		_, err = r.suite.shell(dir+"/head")(ctx, c.TestCmd, 0)
	}
	return r, err
}

// shell runs commands in a directory, and adds up their time.
func (s *spent) shell(dir string) func(context.Context, string, time.Duration) (proof.Outcome, error) {
	return func(ctx context.Context, command string, limit time.Duration) (proof.Outcome, error) {
		limited, stop := context.WithTimeout(ctx, cmp.Or(limit, 5*time.Minute))
		defer stop()
		cmd := exec.CommandContext(limited, "sh", "-c", command)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		began := time.Now()
		output, err := cmd.CombinedOutput()
		s.wall += time.Since(began)
		if cmd.ProcessState != nil {
			s.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		return proof.Outcome{Passed: err == nil, Hung: limited.Err() != nil, Output: string(output)}, ctx.Err()
	}
}

// isHeld plays the commit as a build, and prints the reviewer's message if the ticket is left waiting.
func (c realCommit) isHeld(b *testing.B) bool {
	w := newWorldWith(b, standin.Options{})
	w.Sh(`git fetch -q "$1" "$2"; git reset -q --hard "$2^"; git push -qf origin main`, c.Clone, c.Commit)
	w.setRepo("test_cmd", withGoCache(b, c.TestCmd))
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
		b.Fatalf("%s was not reviewed: %s", c, w.story(key))
	}
	held := len(approval.Proof.Unexcused()) > 0
	if held {
		fmt.Printf("%s is held. The reviewer's message:\n%s\n", c, w.Runs(key, ticket.CodeReview)[0].Prompt)
	}
	return held
}

func summarize(results []replayed) {
	counts := map[string]int{}
	var wall, cpu, multiple []float64
	for _, r := range results {
		counts[strings.TrimSpace(string(r.Verdict)+" "+string(r.Doubt))]++
		if len(r.Planned)+len(r.Broken) > 0 {
			counts["fail the base's tests"]++
		}
		if r.Runs > 0 {
			wall, cpu = append(wall, r.proof.wall.Seconds()), append(cpu, r.proof.cpu.Seconds())
			multiple = append(multiple, r.proof.cpu.Seconds()/r.suite.cpu.Seconds())
		}
	}
	fmt.Println(counts)
	for what, values := range map[string][]float64{"seconds": wall, "seconds of CPU": cpu, "times the suite's CPU": multiple} {
		if slices.Sort(values); len(values) > 0 {
			fmt.Printf("%d proofs that ran tests, in %s: median %.1f, 90th percentile %.1f\n", len(values), what, values[len(values)/2], values[len(values)*9/10])
		}
	}
}
