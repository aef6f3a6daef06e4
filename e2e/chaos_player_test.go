package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"bureau/pkg/standin"
	"bureau/pkg/ticket"
)

// player ticks a world through a scenario.
type player struct {
	*world
	program string
	current atomic.Pointer[process]
	rivals  []string // other machines, which tick at the same time

	mu      sync.Mutex
	written []string // the kind of each write that killAtRequest has counted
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
		var others []*process
		for _, machine := range p.rivals {
			others = append(others, p.startOn(machine, "tick"))
		}
		for _, running := range append(others, tick) {
			running.code()
		}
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
		if req.Write {
			p.mu.Lock()
			p.written = append(p.written, kindOfRequest(req))
			p.mu.Unlock()
		}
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

// killAtPush does the same for git, from a hook that kills the bureaus above it. It lists the refs of each push.
func (p *player) killAtPush(nth int, after bool) {
	p.Sh(`mkdir "$1/hooks"; : >"$1/pushes"; printf '%s' "$3" >"$1/hooks/$2"; chmod +x "$1/hooks/$2"`,
		p.Remote, map[bool]string{false: "pre-receive", true: "post-receive"}[after], fmt.Sprintf(`#!/bin/sh
echo $(cut -d' ' -f3) >>pushes; [ $(wc -l <pushes) -eq %d ] || exit 0
pid=$$; while pid=$(ps -o ppid= -p $pid) && [ $pid -ne %d ] && [ $pid -gt 1 ]; do
	case $(ps -o comm= -p $pid) in *bureau) above="$pid $above" ;; esac
done
kill -9 $above; exit 1`, nth, os.Getpid()))
}

// baseline is an undisturbed play.
type baseline struct {
	want             outcome
	requests, pushes []string // the kind of each write, in order
}

var baselines = struct {
	sync.Mutex
	played map[[2]string]baseline // by scenario and program
}{played: map[[2]string]baseline{}}

// baseline plays a scenario once for all tests.
func (sc scenario) baseline(t testing.TB, program string) baseline {
	baselines.Lock()
	defer baselines.Unlock()
	key := [2]string{sc.name, program}
	if known, ok := baselines.played[key]; ok {
		return known
	}
	p := sc.player(t, program)
	p.killAtRequest(0, false)
	p.killAtPush(0, false)
	b := baseline{want: p.play(sc)}
	if faults := (&tally{}).compare(b.want, b.want, 0); len(faults) > 0 {
		t.Fatal(sc.name, " with no fault: ", faults)
	}
	// What a kill leaves depends on the write before, as with the move that follows a record.
	previous := "the start"
	for _, kind := range p.written {
		b.requests, previous = append(b.requests, kind+" following "+previous), kind
	}
	for refs := range strings.SplitSeq(p.Sh(`cat "$1/pushes"`, p.Remote), "\n") {
		kinds := strings.Fields(refName.ReplaceAllString(refs, "$1"))
		b.pushes = append(b.pushes, fmt.Sprint("push of ", slices.Compact(kinds)))
	}
	baselines.played[key] = b
	return b
}

func (b baseline) writes() []string { return slices.Concat(b.requests, b.pushes) }

var (
	refName    = regexp.MustCompile(`refs/(heads|bureau/\w+)\S*`)
	pullNumber = regexp.MustCompile(`pulls/\d+`)
	recordKeys = regexp.MustCompile(` (stage|outcome|cause|detail)=[\w-]+`)
)

// kindOfRequest is its name and, if it posts a record, what that is of.
func kindOfRequest(req standin.Request) string {
	return pullNumber.ReplaceAllString(req.Name, "pulls") + strings.Join(recordKeys.FindAllString(req.Body, -1), "")
}
