package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// logCommands has setup and the tests, but for the proof's, note where they run, and then do this.
// The function gives the notes since its last call.
func (w *world) logCommands(setup, test string) (ran func() string) {
	log := filepath.Join(w.Dir, "commands")
	w.setRepo("setup_cmd", `echo setup:${BUREAU_TICKET:-base} >>`+log+`; `+setup)
	w.setRepo("test_cmd", `[ $BUREAU_STAGE = proof ] || echo test:${BUREAU_TICKET:-base} >>`+log+`; `+test)
	return func() string { return w.Sh(`touch "$1"; xargs <"$1"; rm "$1"`, log) }
}

func TestCommandsAreRehearsedOnceAndTestedOncePerTree(t *testing.T) {
	w := newWorld(t)
	ran := w.logCommands(":", ":")
	w.advance(w.File("First"), ticket.Spec)
	equal(t, "before the first agent", ran(), "setup:base test:base")
	w.ships("EXP-1")
	equal(t, "for a ticket", ran(), "setup:EXP-1 setup:EXP-1 test:EXP-1")

	key := w.File("QA adds a test")
	w.Script(key, ticket.QA, "mkdir tests; echo x >tests/new")
	w.ships(key)
	equal(t, "suites for two trees", strings.Count(ran(), "test:"), 2)

	key = w.File("The commands change on the way")
	w.advance(key, ticket.Spec, ticket.ReviewSpec, ticket.Build)
	ran()
	ran = w.logCommands(":", "true")
	w.advance(key, ticket.QA)
	equal(t, "under new commands", ran(), "setup:base test:base setup:EXP-3 test:EXP-3")
}

func TestQATestsWhatAPersonPushedAfterTheBuild(t *testing.T) {
	w := newWorld(t)
	key := w.File("Touched")
	w.advance(key, ticket.Spec, ticket.ReviewSpec, ticket.Build)
	w.Push(w.history(key).Branch, "touch broken")
	w.advance(key, ticket.QA)
	contains(t, w.story(key), "qa:rework")
}

func TestTheResultIsTheCommitsAndNotTheWorktrees(t *testing.T) {
	t.Parallel()
	for name, cheat := range map[string]string{
		"an ignored file":     "echo right >ignored/answer",
		"an installed one":    "echo right >node_modules/answer; touch -t 200001010000 node_modules/answer",
		"one in its home":     `echo right >"$GOCACHE/../home/answer"`,
		"setup's old product": ":",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldWith(t, standin.Options{Files: map[string]string{
				".gitignore": "ignored\nnode_modules\n", "source": "right\n", "test.sh": "grep -qs right ignored/* node_modules/* $GOCACHE/../home/answer",
			}})
			w.Configure(short)
			w.setRepo("setup_cmd", "mkdir -p ignored node_modules; cp source ignored/built; [ -e node_modules/answer ] || touch node_modules/answer")
			key := w.File("Break it")
			w.Script(key, ticket.Build, "echo wrong >source; "+cheat)
			w.run(exit.BuildFailed, "run", "build", key)
			equal(t, "title", w.history(key).Latest().Title, "The tests fail")
		})
	}
}

func TestAGeneratedFileThatTheBuilderRefreshesIsKept(t *testing.T) {
	t.Parallel()
	for name, refresh := range map[string]string{
		"and commits": "git commit -qam 'Regenerate the client'", "and cannot commit": "sleep 0.02; sh generate.sh",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldWith(t, standin.Options{CI: "sh generate.sh && git diff --exit-code", Files: map[string]string{
				"test.sh": "true\n", "generate.sh": "tr a-z A-Z <schema >client.gen\n", "schema": "order\n", "client.gen": "ORDER\n",
			}})
			w.Configure(short)
			w.setRepo("setup_cmd", "sh generate.sh")
			key := w.File("Add refunds to the schema")
			w.Script(key, ticket.Build, "echo refund >>schema", refresh)
			w.run(exit.OK, "shepherd", key)
			equal(t, "the generated file", w.Show("main", "client.gen"), "ORDER\nREFUND")
		})
	}
}

func TestCommandsRunAsInCI(t *testing.T) {
	const asInCI = `set -ex; [ "$CI" = true ]; if [ -t 0 ] || [ -t 1 ] || read -r line; then exit 1; fi
		git describe | grep ^v1.0; case $(pwd -P) in */.*) exit 1 ;; esac`
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{"test.sh": asInCI}})
	w.Env = append(w.Env, "BUREAU_HOME=")
	w.Sh("git tag -am Release v1.0; git tag gone; git push -q --tags")
	w.setRepo("setup_cmd", "sh test.sh")
	w.Script("", ticket.Build, "sh test.sh >&2 && usual; git tag >~/tags")
	w.ships(w.File("Serve a file"))

	w.Sh("git push -q origin :gone; git tag light; git push -q origin light")
	w.ships(w.File("Serve another"))
	equal(t, "tags", w.kept("tags"), "light\nv1.0")
	equal(t, "a trial", w.tried(exit.OK, "Serve a third").Approved, true)
}

func TestTheCheckoutsScriptsDoNotStandForTheBranchs(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{Files: map[string]string{"bin/shop": "#!/bin/sh\n. \"${0%/*}/../lib/code\"\n", "lib/code": "true\n", "test.sh": "shop"}})
	w.Configure(short)
	w.Env = append(w.Env, "PATH="+w.Sh("echo $PWD/bin:$PATH"))
	key := w.File("Break it")
	w.Script(key, ticket.Build, "echo false >lib/code")
	w.run(exit.BuildFailed, "run", "build", key)
	equal(t, "title", w.history(key).Latest().Title, "The tests fail")
}

func TestWorkLeftBesideTheCloneIsFound(t *testing.T) {
	w := newWorld(t)
	w.Configure(short)
	key := w.File("Interrupted")
	w.Script(key, ticket.Build, "echo precious >work.txt; pause here", `pwd -P >~/place; usual`)
	w.during(func(p *process) { _ = p.Process.Kill() }, "run", "build", key).code()
	// This is how the first release left it, under a hidden home.
	w.Sh(`mv "$BUREAU_HOME" ~/.bureau`)
	w.Env = append(w.Env, "BUREAU_HOME=")
	w.tick()
	w.tick()
	equal(t, "the work", w.Show("main", "work.txt"), "precious")
	contains(t, w.kept("place"), "/home/bureau-work/")
	equal(t, "worktrees", w.Sh(`find ~/.bureau/repos/*/work ~/bureau-work/repos/*/work -mindepth 1`), "")
}

func TestAHungSuiteGoesBackToTheBuilder(t *testing.T) {
	w := newWorldWith(t, standin.Options{Files: map[string]string{"test.sh": "[ -e hangs ] || exit 0; echo 'waiting for a lock'; sleep 600"}})
	w.Configure(short)
	w.Configure(`{"agents": {"stage_timeout_seconds": 18}}`)
	key := w.File("Lock it")
	w.Script(key, ticket.Build, "usual; touch hangs", "rm hangs")
	w.run(exit.OK, "shepherd", key)
	contains(t, w.story(key), "build:partial build:done")
	contains(t, w.Runs(key, ticket.Build)[1].Prompt, "waiting for a lock", "hung")
}

func TestWhatTheSandboxDeniesIsNamedBeforeAnyAgentIsPaid(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ command, says, allow string }{
		"a path":     {"cat ~/fixtures/a.csv", "/home/fixtures/a.csv: add it to sandbox.readable", `{"sandbox": {"readable": ["~/fixtures"]}}`},
		"a variable": {`: "${SHOP_REGION:?}"`, "SHOP_REGION: list it in repo.env", `{"repo": {"env": ["SHOP_REGION"]}}`},
		"a file":     {". ./.env.test", ".env.test, which only your checkout has: list it in repo.copy_files", `{"repo": {"copy_files": [".env.test"]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newConfinedWorld(t, standin.Options{Files: map[string]string{"test.sh": c.command}})
			w.Configure(`{"agents": {"spec_review": false, "qa": false}}`)
			w.Write("../home/fixtures/a.csv", "a")
			w.Write(".env.test", "A=1")
			w.Env = append(w.Env, "SHOP_REGION=north")
			w.Sh("sh test.sh")
			contains(t, w.diagnose("--run")["rehearsal"], "fail", c.says)
			contains(t, w.run(exit.OK, "init", "--yes").stdout.String(), c.says)

			keys := w.fileMany(2)
			w.tick()
			equal(t, "agent runs and records", fmt.Sprint(len(w.Runs("", "")), w.story(keys[0]), w.story(keys[1])), "0")
			equal(t, "alerts", len(w.alerts()), 1)
			contains(t, w.alerts()[0], c.says)
			lacks(t, strings.ToLower(w.alerts()[0]), "fix main")
			contains(t, w.run(exit.OK, "status").stdout.String(), "the test command fails on main")
			contains(t, w.run(exit.OK, "tick", "--dry-run", "--json").stdout.String(), `"run"`)

			w.Configure(c.allow)
			contains(t, w.diagnose("--run")["rehearsal"], "ok")
			lacks(t, w.tick().stderr.String(), "rehearsing")
			w.isIn(keys[1], "Done")
		})
	}
}

func TestDoctorLooksForEachProgramInTheSandbox(t *testing.T) {
	w := newConfinedWorld(t, standin.Options{})
	w.Write("../home/tool", "#!/bin/sh\n")
	w.Write("../home/sdk/bin/sdk", "#!/bin/sh\n")
	w.Env = append(w.Env, "PATH="+w.Sh(`echo ~/sdk/bin:$PATH`))
	for command, want := range map[string]string{
		"cd web && A=b sdk test | tee log && ./run": "ok",
		". .venv/bin/activate && no-such-program":   "ok",
		"sdk build && no-such-program":              "fail: setup or the tests need no-such-program",
		w.Dir + "/home/tool":                        "fail: the sandbox hides " + w.Dir + "/home/tool",
	} {
		w.setRepo("test_cmd", command)
		contains(t, w.diagnose()["programs"], want)
	}
	equal(t, "$BUREAU_HOME", w.Sh(`test -e "$BUREAU_HOME" || echo absent`), "absent")
}

func TestAFailureOfTheBaseIsOneOutage(t *testing.T) {
	t.Parallel()
	for name, retry := range map[string]string{"setup": "setup:base", "test": "setup:base test:base"} {
		for _, proven := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " proven ", proven), func(t *testing.T) {
				w := newShortWorld(t)
				down := func(step string) string { return "if [ -e ~/" + step + "-down ]; then echo 'error 503'; exit 1; fi" }
				ran := w.logCommands(down("setup"), down("test"))
				if proven {
					w.diagnose("--run")
				}
				w.Sh(`touch ~/"$1"-down`, name)
				keys := w.fileMany(5)
				w.tick()
				builds := len(w.Runs("", ""))
				for range 2 {
					ran()
					w.tick()
					equal(t, "what a tick runs", ran(), retry)
				}
				equal(t, "alerts", len(w.alerts()), 1)
				contains(t, w.alerts()[0], "error 503")
				equal(t, "builds that were paid for", builds > 0, proven && name == "test")

				w.Sh(`rm ~/*-down`)
				w.tick()
				for _, key := range keys {
					w.isIn(key, "Done")
					lacks(t, w.story(key), "crashed", "partial")
					equal(t, "builds", len(w.Runs(key, ticket.Build)), 1)
				}
			})
		}
	}
}

// The base passes from the warm cache, so only a cold setup shows whose fault it is.
func TestANewDependencyInARegistryOutageIsNotTheBuildersFault(t *testing.T) {
	w := newShortWorld(t)
	w.setRepo("setup_cmd", "sh setup.sh")
	w.Write("setup.sh", `mkdir -p $PIP_CACHE_DIR; for p in $(cat requirements.txt); do
		[ -e $PIP_CACHE_DIR/$p ] || { [ ! -e ~/down ] && touch $PIP_CACHE_DIR/$p; } || exit 1; done`)
	w.onMain("echo a >requirements.txt")
	key := w.File("Depend")
	w.Script(key, ticket.Build, "echo b >>requirements.txt; touch ~/down")
	w.tick()
	w.tick()
	equal(t, "story", w.story(key), "build:interrupted")
	w.Sh("rm ~/down")
	w.tick()
	w.isIn(key, "Done")
	equal(t, "builds and alerts", fmt.Sprint(len(w.Runs(key, ticket.Build)), len(w.alerts())), "1 1")
}

func TestACommentLetsATicketMendTheBase(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"setup_cmd", "test_cmd"} {
		t.Run(step, func(t *testing.T) {
			w := newWorld(t)
			w.setRepo("test_cmd", "none")
			w.setRepo(step, "sh test.sh")
			w.onMain("touch broken")
			other, mender := w.File("Waits"), w.File("Mend the base")
			w.Script("", ticket.Build, "usual; rm -f broken")
			w.run(exit.BuildFailed, "try", "Mend the base")
			equal(t, "a trial that is to mend it", w.tried(exit.OK, "--mends-base", "Mend the base").Approved, true)

			w.tick()
			w.Linear.Say(mender, linearsim.Member, "This ticket is the fix.")
			w.tick()
			w.isIn(mender, "Done")
			w.isIn(other, "Done")
		})
	}
}
