package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// Each trial plays a scenario with a fault, and compares what is left with an
// undisturbed play. `make chaos` runs every trial, and `make test` a seeded few.
var fullChaos = os.Getenv("BUREAU_CHAOS") == "full"

// scenario is a board that ends the same way however it is disturbed.
type scenario struct {
	name  string
	setUp func(*world)
	// people acts between ticks, and reports whether the scenario is over.
	people func(*world) bool
}

func allDone(w *world) bool {
	return !slices.ContainsFunc(w.Linear.Keys(), func(key string) bool { return w.Linear.Issue(key).State != "Done" })
}

// traced is a build that leaves a file of its own, so that a lost one shows.
const traced = `usual; echo >"$BUREAU_TICKET.work$attempt"; echo "$BUREAU_TICKET.work$attempt" >>"$dir/work"`

var scenarios = []scenario{
	{"ship", func(w *world) {
		w.Script(w.File("Ship"), ticket.CodeReview, `git -C "$dir/../checkout" commit -q --allow-empty -m Moved; git -C "$dir/../checkout" push -q --no-verify --receive-pack='git -c core.hooksPath=/dev/null receive-pack' origin main`)
	}, allDone},

	{"park", func(w *world) {
		w.Configure(short)
		w.Script(w.File("Park"), ticket.Build, traced+"; outcome=needs_human")
	}, func(w *world) bool { return w.history("EXP-1").Latest().Alerted }},

	{"autopilot", func(w *world) {
		w.Configure(short)
		w.Configure(`{"agents": {"merge": false}, "repo": {"deploy_cmd": "echo ran >>` + w.Dir + `/deployed"}}`)
		w.GitHub.SetCI(func(sha string) (string, bool) {
			return "not mended", w.Show(sha, "EXP-1.txt") == "" || w.Show(sha, "mended") != ""
		})
		w.Script(w.File("Autopilot"), ticket.Build, traced+`; if grep -q 'not mended' "$prompt"; then echo yes >mended; fi`)
	}, func(w *world) bool {
		s := w.history("EXP-1")
		switch awaiting := s.Latest().Outcome == ticket.Awaiting; {
		case awaiting && len(w.GitHub.PR(1).Threads) == 0:
			w.GitHub.AddThread(1, githubsim.Viewer, "EXP-1.txt", 1, "Rename it")
		case awaiting && len(w.GitHub.PR(1).Threads[0].Comments) > 1 && s.Requested(ticket.DeployIt).IsZero():
			w.GitHub.Resolve(1, w.GitHub.PR(1).Threads[0].ID)
			w.Linear.Say("EXP-1", linearsim.Operator, "deploy")
		}
		return s.Records.Last(ticket.By(ticket.Deploy, ticket.Finished, ticket.Crashed)).Outcome != ""
	}},

	{"session", func(w *world) {
		w.asApp().Configure(short)
		w.Configure(`{"agents": {"merge": false}}`)
		w.delegated("Session")
	}, func(w *world) bool {
		s, session := w.history("EXP-1"), w.Linear.Sessions()[0]
		if s.Latest().Outcome == ticket.Awaiting && len(s.FollowUps()) == 0 {
			switch said := w.prompts(session); {
			case said == 0:
				w.Linear.Prompt(session, linearsim.Member, "Also in French", "")
			case said == 1 && strings.Contains(w.story("EXP-1"), "note"):
				w.Linear.Prompt(session, linearsim.Operator, "merge", "")
			}
		}
		return allDone(w) && w.Linear.Session(session).Status == "complete"
	}},

	{"flight", func(w *world) {
		w.asApp().Configure(short)
		w.Write(".bureau/flights/think.md", thinkingFlight)
		w.Script("", ticket.Build, `grep -q 'It is to respond' "$prompt" || { `+traced+`; }`)
		w.delegated("Flight", "needs-design")
	}, allDone},
}

func (w *world) prompts(session string) (n int) {
	for _, a := range w.Linear.Session(session).Activities {
		if a.Type == "prompt" {
			n++
		}
	}
	return n
}

// outcome is what a play leaves behind.
type outcome struct {
	over                   bool
	stories, pulls, spoken string
	runs, alerts           int
	lost, unsafe           []string
	deploys                int
}

var setbacks = regexp.MustCompile(`\S+:(crashed|interrupted) ?`)

func (w *world) outcome(over bool) outcome {
	o := outcome{over: over, runs: len(w.Runs("", "")), unsafe: w.unsafeMerges()}
	for _, key := range w.Linear.Keys() {
		// A deploy that is cut off is reported, and not repeated.
		story := strings.Replace(w.story(key), "deploy:started deploy:crashed", "deploy:started deploy:done", 1)
		o.stories += fmt.Sprintf("%s, %d links\n", strings.TrimSpace(setbacks.ReplaceAllString(story, "")), len(w.Linear.Issue(key).Attachments))
	}
	for _, session := range w.Linear.Sessions() {
		said := w.transcript(session)
		o.spoken += fmt.Sprint(strings.Count(said, "Reading the ticket"), " acknowledgement, ", strings.Count(strings.ToLower(said), "merged"), " result")
	}
	for _, pr := range w.GitHub.PRs() {
		o.pulls += fmt.Sprint(pr.State, " with ", len(pr.Comments), " comments")
		for _, thread := range pr.Threads {
			o.pulls += fmt.Sprint(", a thread of ", len(thread.Comments))
		}
	}
	o.alerts = len(slices.DeleteFunc(w.alerts(), func(alert string) bool {
		return !strings.Contains(alert, "EXP-") || strings.Contains(alert, "crashed") || strings.Contains(alert, "cut off")
	}))
	pushed := w.Sh(`git -C "$1" log --branches --name-only --format=`, w.Remote)
	for file := range strings.FieldsSeq(w.Sh(`cat "$1/agent/work" 2>/dev/null || true`, w.Dir)) {
		if !strings.Contains(pushed, file) {
			o.lost = append(o.lost, file)
		}
	}
	o.deploys = len(strings.Fields(w.Sh(`cat "$1/deployed" 2>/dev/null || true`, w.Dir)))
	return o
}

// tally counts faults over the trials of a test.
type tally struct {
	sync.Mutex
	trials, stranded, duplicated, lost, unsafe int
}

// compare lists how got is worse than want. One kill may repeat one agent run.
func (n *tally) compare(got, want outcome, spareAlerts int) (faults []string) {
	n.Lock()
	defer n.Unlock()
	n.trials++
	fault := func(count *int, is bool, what string) {
		if is {
			*count++
			faults = append(faults, fmt.Sprintf("%s: got %+v, want %+v", what, got, want))
		}
	}
	fault(&n.stranded, !got.over || got.alerts < want.alerts, "stranded or silent")
	fault(&n.duplicated, got.over && (got.stories != want.stories || got.pulls != want.pulls || got.spoken != want.spoken) ||
		got.runs > want.runs+1 || got.alerts > want.alerts+spareAlerts || got.deploys > 1, "duplicated or skipped")
	fault(&n.lost, len(got.lost) > 0, "lost")
	fault(&n.unsafe, len(got.unsafe) > 0, "unsafe")
	return faults
}

func newTally(t *testing.T) *tally {
	n := &tally{}
	t.Cleanup(func() {
		t.Logf("%d trials: %d stranded, %d with a duplicate or missing comment or PR, %d with lost commits, %d with unsafe merges",
			n.trials, n.stranded, n.duplicated, n.lost, n.unsafe)
	})
	return n
}

// player ticks a world through a scenario.
type player struct {
	*world
	program string
	current atomic.Pointer[process]
}

func (sc scenario) player(t testing.TB, program string) *player {
	w := &world{standin.New(t.TempDir(), standin.Options{}), t}
	t.Cleanup(w.Close)
	w.Env = append(w.Env, "BUREAU_RETRY_SECONDS=0.3", "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	w.Script("", ticket.Build, traced)
	sc.setUp(w)
	return &player{world: w, program: program}
}

func (p *player) play(sc scenario) outcome {
	over := false
	for ticks := 0; ticks < 25 && !over; ticks++ {
		tick := p.launch(p.Command(p.program, "tick"))
		p.current.Store(tick)
		tick.code()
		over = sc.people(p.world)
	}
	p.Intercept(nil)
	p.launch(p.Command(p.program, "tick")).code() // for whatever is still to be said
	return p.outcome(over)
}

// kill ends the running stage outright, and with all, the tick too.
func (p *player) kill(all bool) {
	tick := p.current.Load()
	_ = tick.Process.Signal(syscall.SIGSTOP)
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(tick.Process.Pid)).Output()
	for child := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(child)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	if all || len(children) == 0 {
		_ = tick.Process.Kill()
	}
	_ = tick.Process.Signal(syscall.SIGCONT)
}

// killAtRequest kills before or after the nth write to a service, and counts the writes.
func (p *player) killAtRequest(nth int32, after bool) *atomic.Int32 {
	var writes atomic.Int32
	p.Intercept(func(req standin.Request, serve func()) bool {
		hit := req.Write && writes.Add(1) == nth
		if !hit || after {
			serve()
		}
		if hit {
			p.kill(nth%2 == 0 == after)
		}
		return !hit
	})
	return &writes
}

// killAtPush does the same for git, from a hook that kills the bureaus above it.
func (p *player) killAtPush(nth int, after bool) (pushes func() int) {
	p.Sh(`mkdir "$1/hooks"; : >"$1/pushes"; printf '%s' "$3" >"$1/hooks/$2"; chmod +x "$1/hooks/$2"`,
		p.Remote, map[bool]string{false: "pre-receive", true: "post-receive"}[after], fmt.Sprintf(`#!/bin/sh
cat >/dev/null; echo >>pushes; [ $(wc -l <pushes) -eq %d ] || exit 0
pid=$$; while pid=$(ps -o ppid= -p $pid) && [ $pid -ne %d ] && [ $pid -gt 1 ]; do
	case $(ps -o comm= -p $pid) in *bureau) above="$pid $above" ;; esac
done
kill -9 $above; exit 1`, nth, os.Getpid()))
	return func() int {
		n, _ := strconv.Atoi(p.Sh(`wc -l <"$1/pushes"`, p.Remote))
		return n
	}
}

// killEverywhere runs a trial before and after each write, or at some of them.
func killEverywhere(t *testing.T, sc scenario, program string, oneIn int, report func(*testing.T, []string)) {
	n, clean := newTally(t), sc.player(t, program)
	counted, pushes := clean.killAtRequest(0, false), clean.killAtPush(0, false)
	want := clean.play(sc)
	if faults := (&tally{}).compare(want, want, 0); len(faults) > 0 {
		t.Fatal("with no fault: ", faults)
	}
	writes, random := int(counted.Load()), rand.New(rand.NewPCG(1, 2))
	for i := range 2 * (writes + pushes()) {
		if nth, after := i/2+1, i%2 == 1; random.IntN(oneIn) == 0 || i == writes { // at least one
			t.Run(fmt.Sprintf("write %d after %t", nth, after), func(t *testing.T) {
				t.Parallel()
				p := sc.player(t, program)
				if nth <= writes {
					p.killAtRequest(int32(nth), after)
				} else {
					p.killAtPush(nth-writes, after)
				}
				// Telegram has no way to repeat a message safely, so one whose answer is lost comes twice.
				report(t, n.compare(p.play(sc), want, 1))
			})
		}
	}
}

func failOn(t *testing.T, faults []string) {
	for _, fault := range faults {
		t.Error(fault)
	}
}

func trials(few, all int) int {
	if fullChaos {
		return all
	}
	return few
}

func TestChaosKills(t *testing.T) {
	for _, sc := range scenarios {
		t.Run(sc.name, func(t *testing.T) { killEverywhere(t, sc, binary, trials(35, 1), failOn) })
	}
}

// The trials must notice a binary whose records are not safe to repeat, as each gets a new id.
func TestChaosCanFail(t *testing.T) {
	if !fullChaos {
		t.Skip("builds a second binary; run make chaos")
	}
	dir := t.TempDir()
	file, _ := filepath.Abs("../pkg/runner/deliver.go")
	source, _ := os.ReadFile(file)
	const post = "record.ID = r.claim.note.recordID()"
	contains(t, string(source), post)
	broken := strings.Replace(string(source), post, "record.ID = linear.ID(r.claim.lease.ID, `again`)", 1)
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{map[string]string{file: filepath.Join(dir, "deliver.go")}})
	if err := cmp.Or(os.WriteFile(filepath.Join(dir, "deliver.go"), []byte(broken), 0o600), os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "../cmd/bureau").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var caught atomic.Int32
	t.Run("with a new id for each record", func(t *testing.T) {
		killEverywhere(t, scenarios[0], filepath.Join(dir, "bureau"), 1, func(_ *testing.T, faults []string) { caught.Add(int32(len(faults))) })
	})
	if caught.Load() == 0 {
		t.Error("no trial noticed")
	}
	t.Logf("The faults above are from the binary with a new id for each record, and are expected: %d were caught.", caught.Load())
}

func TestChaosFailingRequests(t *testing.T) {
	n := newTally(t)
	var wants []outcome
	for _, sc := range scenarios {
		wants = append(wants, sc.player(t, binary).play(sc))
	}
	for seed := range trials(len(scenarios), 100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			sc := scenarios[seed%len(scenarios)]
			got, repeats := sc.playFailing(t, seed)
			// A step that fails twice while the checkup passes is rightly reported, by its ticket's name.
			failOn(t, n.compare(got, wants[seed%len(scenarios)], repeats+1))
		})
	}
}

// playFailing has a tenth of all requests fail or lose their answer. It also
// counts the alerts that arrived although bureau could not know it.
func (sc scenario) playFailing(t testing.TB, seed int) (got outcome, repeats int) {
	var mu sync.Mutex
	p, random := sc.player(t, binary), rand.New(rand.NewPCG(uint64(seed), 3))
	p.Intercept(func(req standin.Request, serve func()) bool {
		mu.Lock()
		fails, lands := random.IntN(10) == 0, random.IntN(2) == 0
		if fails && lands && req.Service == standin.Telegram {
			repeats++
		}
		mu.Unlock()
		if !fails || lands {
			serve()
		}
		return !fails
	})
	got = p.play(sc)
	return got, repeats
}

// race has machines with homes of their own ship some tickets and park one more.
// The first few machines are killed in the middle of a build.
func (w *world) race(machines, tickets, killed int) (keys []string) {
	w.Env = append(w.Env, "BUREAU_RETRY_SECONDS=30")
	w.Configure(`{"agents": {"max_parallel": 1}}`)
	w.Script("", ticket.Build, traced)
	keys = w.fileMany(tickets)
	parks := w.File("Parks")
	w.Script(parks, ticket.Spec, "outcome=needs_human")
	tick := func(machine int) *process {
		checkout := filepath.Join(w.Dir, fmt.Sprint("machine", machine))
		w.Sh(`[ -d "$1" ] || cp -R . "$1"`, checkout)
		cmd := w.Command(binary, "tick")
		cmd.Dir, cmd.Env = checkout, append(cmd.Env, "BUREAU_HOME="+checkout+".home", fmt.Sprint("BUREAU_CLAIM_SECONDS=", map[bool]int{true: 3, false: 300}[machine == 0 && killed > 0]))
		return w.launch(cmd)
	}
	if killed > 0 {
		w.Script(keys[0], ticket.Build, "pause here; exit 1", traced)
	}
	var wg sync.WaitGroup
	for machine := range machines {
		if machine < killed {
			victim := &player{world: w}
			victim.current.Store(tick(machine))
			w.Reached("here")
			wg.Go(func() { victim.kill(true); w.Release("here") })
			continue
		}
		wg.Go(func() {
			for ticks := 0; ticks < 200 && (len(w.GitHub.Merges()) < tickets || !w.history(parks).Latest().Alerted); ticks++ {
				tick(machine).code()
			}
		})
	}
	wg.Wait()
	return keys
}

func TestChaosMachinesRace(t *testing.T) {
	for _, c := range []struct{ machines, tickets, killed int }{{2, 4, 0}, {4, trials(6, 40), 1}} {
		t.Run(fmt.Sprint(c.machines, " machines"), func(t *testing.T) {
			w := newWorld(t)
			keys := w.race(c.machines, c.tickets, c.killed)
			w.mergesAreSafe(c.tickets)
			equal(t, "agent runs", len(w.Runs("", "")), 5*c.tickets+1+c.killed)
			equal(t, "alerts", len(w.alerts()), 1+c.killed)
			for _, key := range keys[c.killed:] {
				equal(t, key, w.story(key), happyStory)
			}
			t.Logf("%d tickets shipped: 0 stages worked twice but the %d killed, 0 repeated alerts", c.tickets, c.killed)
		})
	}
}

// People push, comment and move the base at random moments, but for the one
// instant that no merge call can close: see TestTheBaseIsWatchedAfterAMerge.
func TestChaosNothingUnreviewedRedOrStaleMerges(t *testing.T) {
	for seed := range trials(4, 40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t)
			w.Configure(short)
			w.Configure(`{"agents": {"max_parallel": 1, "max_fix_cycles": 20}}`)
			w.redIf("bad")
			w.Script("", ticket.Build, `usual; if grep -q 'assertion failed' "$prompt"; then rm -f bad; fi`)
			w.fileMany(2)
			var mu sync.Mutex
			random, left := rand.New(rand.NewPCG(uint64(seed), 4)), 6
			w.Intercept(func(req standin.Request, serve func()) bool {
				mu.Lock()
				merging := strings.HasSuffix(req.Name, "/merge")
				if prs := w.GitHub.PRs(); len(prs) > 0 && left > 0 && (random.IntN(12) == 0 || merging && random.IntN(2) == 0) {
					left--
					switch pr, act := prs[random.IntN(len(prs))], random.IntN(4); {
					case act == 0 && !merging:
						w.tryPush("main", fmt.Sprint("echo >base", left))
					case act == 1:
						w.GitHub.Say(pr.Number, githubsim.Viewer, "Please look again")
					default:
						w.tryPush(pr.Branch, "echo x >"+[]string{"bad", fmt.Sprint("edit", left)}[act%2])
					}
				}
				mu.Unlock()
				serve()
				return true
			})
			for ticks := 0; ticks < 10 && !allDone(w); ticks++ {
				w.start("tick").code()
			}
			w.mergesAreSafe(2)
		})
	}
}

// tryPush is Push by a person who gives up if bureau pushes first.
func (w *world) tryPush(branch, script string) {
	defer func() { _ = recover() }()
	w.Push(branch, script)
}
