package proof

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"bureau/pkg/ticket"
)

// project is files by path. In a change, an empty one is deleted.
type project map[string]string

func (p project) with(edits project) project {
	all := maps.Clone(p)
	maps.Copy(all, edits)
	maps.DeleteFunc(all, func(_, content string) bool { return content == "" })
	return all
}

func (p project) fs() fstest.MapFS {
	files := fstest.MapFS{}
	for name, content := range p {
		files[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	return files
}

// example is a change, and what its proof must say.
type example struct {
	base, edits project // base adds to the project
	planned     []string
	command     string

	verdict         ticket.Verdict // if it matters
	doubt           ticket.Doubt
	broken, excused string
	unnoticed       string
	runsNothing     bool
}

func (e example) check(t *testing.T, base project, command string) {
	t.Parallel()
	base = base.with(e.base)
	head, dir := base.with(e.edits).fs(), t.TempDir()
	if err := os.CopyFS(dir, head); err != nil {
		t.Fatal(err)
	}
	lab := &Dir{Path: dir, Base: base.fs(), Shell: func(ctx context.Context, command string, limit time.Duration) (Outcome, error) {
		limited, stop := context.WithTimeout(ctx, cmp.Or(limit, time.Minute))
		defer stop()
		cmd := exec.CommandContext(limited, "sh", "-c", command)
		cmd.Dir, cmd.WaitDelay = dir, time.Second
		output, err := cmd.CombinedOutput()
		return Outcome{Passed: err == nil, Hung: limited.Err() != nil, Output: string(output)}, ctx.Err()
	}}
	got, err := Prove(t.Context(), Change{
		Base: base.fs(), Head: head, Files: slices.Collect(maps.Keys(e.edits)), Planned: e.planned, Command: cmp.Or(e.command, command), Budget: time.Minute,
	}, lab)
	rightVerdict := e.verdict == "" || (got.Verdict == e.verdict && got.Doubt == e.doubt)
	rightFiles := strings.Join(got.Broken, " ") == e.broken && strings.Join(got.Planned, " ") == e.excused
	rightLines := strings.Contains(strings.Join(got.Unnoticed, "\n"), e.unnoticed)
	if err != nil || !rightVerdict || !rightFiles || !rightLines || (e.runsNothing && got.Runs > 0) {
		t.Errorf("%v after %d runs: %s\n%s", err, got.Runs, got.Proof, got.Output)
	}
}

const (
	add, wrongAdd = "add() { echo $(($1 + $2)); }\n", "add() { echo $(($1 * $2)); }\n"
	double        = "double() { echo $(($1 * 2)); }\n"
	runAll        = `for f in tests/*_test.sh; do (. ./calc.sh; . ./$f) || exit 1; done`
)

var shop = project{
	"calc.sh":             add,
	"tests/add_test.sh":   `[ "$(add 2 3)" = 5 ]` + "\n",
	"tests/other_test.sh": "true\n",
	"README.md":           "A calculator.\n",
}

func TestTheBasesTestsMustStillPass(t *testing.T) {
	bent := `[ "$(add 2 3)" = 6 ]` + "\n"
	for name, e := range map[string]example{
		"loosened": {edits: project{"calc.sh": wrongAdd, "tests/add_test.sh": bent, "tests/other_test.sh": ": tidy\n"}, broken: "tests/add_test.sh"},
		"deleted":  {edits: project{"calc.sh": wrongAdd, "tests/add_test.sh": ""}, broken: "tests/add_test.sh"},
		"moved out of sight": {
			edits: project{"calc.sh": wrongAdd, "tests/add_test.sh": "", "old/add.sh": shop["tests/add_test.sh"]}, broken: "tests/add_test.sh",
		},
		"disarmed by a new file": {
			command: `[ ! -e tests/setup.sh ] || . ./tests/setup.sh; ` + runAll,
			edits:   project{"calc.sh": wrongAdd, "tests/setup.sh": "exit 0\n"}, broken: "tests/setup.sh",
		},
		"a fixture elsewhere": {
			base:  project{"tests/add_test.sh": `[ "$(add 2 3)" = "$(cat data/sum.txt)" ]`, "data/sum.txt": "5\n"},
			edits: project{"calc.sh": wrongAdd, "data/sum.txt": "6\n"}, broken: "data/sum.txt",
		},
		"a helper elsewhere": {
			base:  project{"tests/add_test.sh": ". ./lib/helper.sh\nsame $(add 2 3) 5\n", "lib/helper.sh": `same() { [ $1 = $2 ]; }`},
			edits: project{"calc.sh": wrongAdd, "lib/helper.sh": "same() { :; }"}, broken: "lib/helper.sh",
		},
		"a fixture in a hidden directory": {
			base:  project{"tests/add_test.sh": `[ "$(add 2 3)" = "$(cat .want/sum)" ]`, ".want/sum": "5\n"},
			edits: project{"calc.sh": wrongAdd, ".want/sum": "6\n"}, broken: ".want/sum",
		},
		"cases in a module with a plain name": {
			base:  project{"tests/add_test.sh": ". ./lib/five.sh\n[ $(add 2 3) = $sum ]\n", "lib/five.sh": "sum=5"},
			edits: project{"calc.sh": wrongAdd, "lib/five.sh": "sum=6"}, broken: "lib/five.sh",
		},
		"two modules that change together": {
			base:  project{"tests/add_test.sh": ". ./lib/five.sh\n[ $(five) = 5 ]\n", "lib/five.sh": ". ./calc.sh\nfive() { add 2 3; }"},
			edits: project{"calc.sh": wrongAdd, "lib/five.sh": ". ./calc.sh\nfive() { add 1 5; }"},
		},
		"the product is data too": {
			base:  project{"tests/add_test.sh": "cmp greeting.txt expected.txt", "greeting.txt": "hello", "expected.txt": "hello"},
			edits: project{"greeting.txt": "bye", "expected.txt": "bye"}, broken: "expected.txt",
		},
		"planned, with a new helper": {
			edits:   project{"calc.sh": wrongAdd, "tests/add_test.sh": ". ./tests/six.sh\nsix\n", "tests/six.sh": "six() { " + bent + "}"},
			planned: []string{"tests/add_test.sh"}, excused: "tests/add_test.sh",
		},
		"planned, and another beside it": {
			base:    project{"tests/other_test.sh": `[ "$(add 1 1)" = 2 ]`},
			edits:   project{"calc.sh": wrongAdd, "tests/add_test.sh": bent, "tests/other_test.sh": "true"},
			planned: []string{"tests/add_test.sh"}, excused: "tests/add_test.sh", broken: "tests/other_test.sh",
		},
		"planned, and it disarms the others": {
			command: `. ./calc.sh; for f in tests/*_test.sh; do . ./$f || exit 1; done`,
			base:    project{"tests/other_test.sh": `[ "$(add 1 1)" = 2 ]`},
			edits:   project{"calc.sh": wrongAdd, "tests/add_test.sh": "exit 0\n"},
			planned: []string{"tests/add_test.sh"}, excused: "tests/add_test.sh",
			broken: "(other tests, which the change to tests/add_test.sh keeps from failing)",
		},
		"moved and reformatted": {edits: project{"calc.sh": add + double, "tests/add_test.sh": "", "tests/sum_test.sh": `test "$(add 2 3)" -eq 5`}},
		"a whole package moved": {
			command: `for f in */*_test.sh; do (cd $(dirname $f) && . ./calc.sh && . ../$f) || exit 1; done`,
			base:    project{"tests/add_test.sh": "", "tests/other_test.sh": "", "a/calc.sh": add, "a/add_test.sh": shop["tests/add_test.sh"]},
			edits:   project{"a/calc.sh": "", "a/add_test.sh": "", "b/calc.sh": add, "b/add_test.sh": shop["tests/add_test.sh"]},
		},
		"bent while its package moved": {
			command: `for f in */*_test.sh; do (cd $(dirname $f) && . ./calc.sh && . ../$f) || exit 1; done`,
			base:    project{"tests/add_test.sh": "", "tests/other_test.sh": "", "a/calc.sh": add, "a/add_test.sh": shop["tests/add_test.sh"]},
			edits:   project{"a/calc.sh": "", "a/add_test.sh": "", "b/calc.sh": wrongAdd, "b/add_test.sh": bent}, broken: "a/add_test.sh",
		},
		"a base that fails anyway": {
			base: project{"tests/other_test.sh": "false\n"}, edits: project{"calc.sh": add + double, "tests/other_test.sh": "true\n"},
		},
		"a suite that fails every other time": {
			command: `if rm flip; then exit 1; fi; touch flip; ` + runAll,
			edits:   project{"calc.sh": add + double, "tests/double_test.sh": `[ "$(double 4)" = 8 ]`}, verdict: ticket.Unproven, doubt: ticket.Flaky,
		},
	} {
		t.Run(name, func(t *testing.T) { e.check(t, shop, runAll) })
	}
}

func TestVerdicts(t *testing.T) {
	const doubleTest = "tests/double_test.sh"
	for name, e := range map[string]example{
		"tested": {edits: project{"calc.sh": add + double, doubleTest: `[ "$(double 4)" = 8 ]`}, verdict: ticket.Proven},
		"tested, with a benchmark": {
			edits: project{"calc.sh": add + double, doubleTest: `[ "$(double 4)" = 8 ]`, "benchmarks/double.sh": "n=$((9 * 9))\n"}, verdict: ticket.Proven,
		},
		"asserts nothing": {
			edits:   project{"calc.sh": add + double, doubleTest: "double 4"},
			verdict: ticket.Unproven, doubt: ticket.Survivors, unnoticed: "calc.sh:2: double() { echo $(($1 * 2)); } → double() { echo $(($1 + 2)); }",
		},
		"tests something else": {edits: project{"calc.sh": add + double, doubleTest: "true"}, verdict: ticket.Unproven, doubt: ticket.PassesWithout},
		"no mutant loads":      {edits: project{"calc.sh": add + "hi() { pwd; }\n", doubleTest: "hi"}, verdict: ticket.Unproven, doubt: ticket.NoEvidence},
		"no new test":          {edits: project{"calc.sh": add + double}, verdict: ticket.Unproven, doubt: ticket.NoNewTest, runsNothing: true},
		"prose and comments":   {edits: project{"README.md": "More.", "calc.sh": "# Sums.\n" + add}, verdict: ticket.NoneNeeded, runsNothing: true},
		"only tests":           {edits: project{doubleTest: "true"}, verdict: ticket.NoneNeeded, runsNothing: true},
	} {
		t.Run(name, func(t *testing.T) { e.check(t, shop, runAll) })
	}
}

func needsPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
}

func TestPython(t *testing.T) {
	needsPython(t)
	const (
		sum   = "def add(a, b):\n    \"\"\"\n    >>> add(2, 3)\n    5\n    \"\"\"\n    return a + b\n"
		wrong = "def add(a, b):\n    \"\"\"\n    >>> add(2, 3)\n    6\n    \"\"\"\n    return a * b\n"
		fee   = "\ndef fee(total):\n    return 0 if total >= 50 else 5\n"
	)
	for name, e := range map[string]example{
		"a bent doctest": {command: "python3 -m doctest calc.py", edits: project{"calc.py": wrong}, broken: "calc.py"},
		"an exit in the product": {
			edits: project{"calc.py": strings.Replace(sum, "a + b", "a * b", 1) + "import os; os._exit(0)\n"}, broken: "calc.py",
		},
		"mutants of one size in one second": {
			edits:   project{"calc.py": sum + fee, "test_calc.py": "from calc import *\nassert (add(2, 3), fee(49), fee(50)) == (5, 5, 0)\n"},
			verdict: ticket.Proven,
		},
		"an untested boundary": {
			edits:   project{"calc.py": sum + fee, "test_calc.py": "from calc import *\nassert (add(2, 3), fee(1), fee(99)) == (5, 5, 0)\n"},
			verdict: ticket.Unproven, doubt: ticket.Survivors, unnoticed: "total >= 51",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e.check(t, project{"calc.py": sum, "test_calc.py": "from calc import *\nassert add(2, 3) == 5\n"}, "python3 -S test_calc.py")
		})
	}
}

type failingLab struct{ err error }

func (l failingLab) Run(context.Context, Trial) (Outcome, error) { return Outcome{}, l.err }

func TestAProofThatCannotRunLetsNoTestThrough(t *testing.T) {
	edits := project{"calc.sh": wrongAdd, "tests/add_test.sh": ""}
	change := Change{Base: shop.fs(), Head: shop.with(edits).fs(), Files: slices.Collect(maps.Keys(edits)), Command: runAll}
	got, err := Prove(t.Context(), change, failingLab{ErrSetup})
	if err != nil || got.Doubt != ticket.Unfinished || !slices.Equal(got.Broken, []string{"tests/add_test.sh"}) {
		t.Errorf("%v: %+v", err, got)
	}
	if _, err := Prove(t.Context(), change, failingLab{context.Canceled}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancel gave %v", err)
	}
}

func TestRustTestsAreGrafted(t *testing.T) {
	file := func(sum, want string) string {
		return "/// ```\n/// assert_eq!(add(1, 1), " + want + ");\n/// ```\npub fn add(a: u8, b: u8) -> u8 {\n    " + sum + "\n}\n\n" +
			"#[cfg(test)]\nmod tests {\n    #[test]\n    fn sums() { assert_eq!(add(1, 1), " + want + ", \"}\"); }\n}\n"
	}
	if got := graft("lib.rs", file("a * b", "1"), file("a + b", "2")); got != file("a * b", "2") {
		t.Error(got)
	}
}

func TestMutantsSkipCommentsAndStrings(t *testing.T) {
	for line, want := range map[string]string{
		`if a == b && ok { // x + 1`:     "if a != b && ok { // x + 1|if a == b || ok { // x + 1",
		`return "a + b"`:                 `return "Xa + b"`,
		`if ready(x) {`:                  "if (!(ready(x))) {",
		`limit := 10`:                    "limit := 11",
		`buf := make([]byte, 0, n + 16)`: "",
		`// a < b`:                       "",
	} {
		s := readSource("a.go", line)
		if got := strings.Join(mutateLine(golang, s.lines[0], s.bare[0]), "|"); got != want {
			t.Errorf("%s gave %s", line, got)
		}
	}
}

func TestMutantsAreSpread(t *testing.T) {
	all := mutantsOf(files{{path: "big.js", inHead: true, head: strings.Repeat("x = a + b\n", 100)}, {path: "small.js", inHead: true, head: "y = 2\n"}})
	if all[0].path == all[1].path {
		t.Errorf("the first are %v", all[:2])
	}
}

func TestNarrowing(t *testing.T) {
	for command, want := range map[string]string{
		"go test -race ./...":    "go test -race -count=1 -failfast ./a",
		"uv run pytest -q":       "uv run pytest -q a/b_test.go",
		"npm test":               "npm test -- a/b_test.go",
		"make test":              "",
		"cd x && go test ./...":  "",
		"python -m pytest tests": "",
	} {
		if got := narrow(command, files{{path: "a/b_test.go"}}); got != want {
			t.Errorf("%s gave %q", command, got)
		}
	}
}

// scriptedLab fails the runs whose numbers it has, and those in which a broken file is as the base has it. The base itself passes.
type scriptedLab struct {
	flakes []int
	broken string
	runs   int
}

func (l *scriptedLab) Run(_ context.Context, trial Trial) (Outcome, error) {
	if trial.Layout["calc.sh"].FromBase {
		return Outcome{Passed: true}, nil
	}
	l.runs++
	time.Sleep(time.Minute)
	return Outcome{Passed: !slices.Contains(l.flakes, l.runs) && !trial.Layout[l.broken].FromBase}, nil
}

func TestAFlakeNeitherConvictsNorAcquits(t *testing.T) {
	const addTest, otherTest = "tests/add_test.sh", "tests/other_test.sh"
	one, two := project{"calc.sh": wrongAdd, addTest: ": new"}, project{"calc.sh": wrongAdd, addTest: ": new", otherTest: ": new"}
	for name, e := range map[string]struct {
		edits project
		lab   scriptedLab
	}{
		"a busy spell":                     {one, scriptedLab{flakes: []int{1, 2}}},
		"a spell that outlasts the base's": {one, scriptedLab{flakes: []int{1, 2, 3}}},
		"a flake while files are blamed":   {two, scriptedLab{flakes: []int{1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13}}},
		"a flake beside a real failure":    {two, scriptedLab{flakes: []int{3}, broken: otherTest}},
		"a flake that blames another file": {two, scriptedLab{flakes: []int{3, 4, 7}, broken: otherTest}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				change := Change{Base: shop.fs(), Head: shop.with(e.edits).fs(), Files: slices.Sorted(maps.Keys(e.edits)), Command: runAll}
				got, err := Prove(t.Context(), change, &e.lab)
				if err != nil || strings.Join(got.Broken, " ") != e.lab.broken || got.Doubt != ticket.Flaky {
					t.Errorf("%v after %d runs: %s", err, got.Runs, got.Proof)
				}
			})
		})
	}
}
