package life

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// machine is a computer that runs bureau, with a checkout and a home of its own.
type machine struct {
	dir, home string
	env       []string
	used      bool
}

// process is a tick that is running, or has ended.
type process struct {
	*exec.Cmd
	machine *machine
	killed  bool
	hung    bool
}

const (
	// shortClaim is the claim of a tick that has to be seen renewing or losing it.
	shortClaim = 2 * time.Second
	// tickLimit is far beyond what a tick takes, even on a busy machine.
	tickLimit = 2 * time.Minute
)

// tick runs `bureau tick` to its end, and plays its agents meanwhile.
func (w *week) tick(m *machine) {
	if w.check != "" {
		return
	}
	if !m.used && m.dir != w.Checkout {
		w.Sh(`cp -R . "$1"`, m.dir)
		w.homes++
	}
	m.used = true
	output, err := os.CreateTemp(w.Dir, "output")
	must(err)
	defer output.Close()
	p := &process{Cmd: w.Command(w.binary, "tick"), machine: m}
	p.Dir, p.Stdout, p.Stderr = m.dir, output, output
	p.Env = slices.Concat(p.Env, m.env, []string{"BUREAU_HOME=" + m.home, "BUREAU_RETRY_SECONDS=0.1"})
	if w.interrupt != nil && w.interrupt.event.timing == midRunOnShortClaim {
		p.Env = append(p.Env, fmt.Sprint("BUREAU_CLAIM_SECONDS=", shortClaim.Seconds()))
	}

	outer := w.running
	if outer == nil {
		w.alertsBefore = len(w.Telegram.Messages())
		for _, j := range w.jobs {
			for _, wish := range j.wishes {
				wish.old = true
			}
		}
	}
	w.network.forget()
	w.running = p
	w.await(p)
	w.running, w.lastCode = outer, p.ProcessState.ExitCode()
	printed, _ := os.ReadFile(output.Name())
	w.log += fmt.Sprintf("%sexit %d\n", printed, w.lastCode)

	w.GitHub.DrainQueue()
	w.observe()
	judge(w, tickChecks, p)
	if outer == nil {
		w.network.recover()
		w.SetLoggedIn(true)
	}
}

func (w *week) await(p *process) {
	must(p.Start())
	ended, limit := make(chan struct{}), time.After(tickLimit)
	go func() {
		defer close(ended)
		_ = p.Wait() // a check judges its exit code
	}()
	for {
		select {
		case c := <-w.agents.calls:
			w.answer(c)
		case <-limit:
			p.hung = true
			p.kill()
		case <-ended:
			return
		}
	}
}

// family is the tick and all that it has started. Git is left out: here it also
// plays the remote, which does not stop when a laptop does.
func (p *process) family() []int {
	table, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "comm=").Output()
	must(err)
	children := map[int][]int{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 2 && !strings.HasPrefix(filepath.Base(fields[2]), "git") {
			pid, _ := strconv.Atoi(fields[0])
			parent, _ := strconv.Atoi(fields[1])
			children[parent] = append(children[parent], pid)
		}
	}
	pids := []int{p.Process.Pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// freeze stops the whole family, and gives it.
func (p *process) freeze() []int {
	if p.Process.Signal(syscall.SIGSTOP) != nil {
		return nil // it has ended, and its id may be another's
	}
	signal(p.family(), syscall.SIGSTOP)
	pids := p.family() // with any that began meanwhile
	signal(pids, syscall.SIGSTOP)
	return pids
}

func (p *process) kill() {
	p.killed = true
	signal(p.freeze(), syscall.SIGKILL)
}

func signal(pids []int, s syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, s) // it may just have ended
	}
}

// awaitRenewal lets a run work on until its claim has been written afresh from
// start to finish, so that it has had the chance to store what it has spent.
func (w *week) awaitRenewal(j *job) {
	var seen []string
	for deadline := time.Now().Add(2 * shortClaim); len(seen) < 3 && time.Now().Before(deadline); time.Sleep(shortClaim / 10) {
		seen = slices.Compact(append(seen, w.git("for-each-ref", "refs/bureau/claims/"+j.id)))
	}
}

var expiry = regexp.MustCompile(`"expires":"[^"]*"`)

// expireClaims stands for the minutes that other machines wait for a dead owner.
func (w *week) expireClaims() {
	past := fmt.Sprintf(`"expires":%q`, time.Now().Add(-time.Second).UTC().Format(time.RFC3339))
	for ref := range strings.FieldsSeq(w.git("for-each-ref", "--format=%(refname)", "refs/bureau/")) {
		// A push that outlived a killed tick may hold the ref, or delete it. The next call makes up for that.
		commit, err := w.Command("git", "-C", w.Remote, "cat-file", "commit", ref).Output()
		if err == nil {
			w.Sh(`cd "$1"; git update-ref "$2" $(printf %s "$3" | git hash-object -t commit -w --stdin) || true`,
				w.Remote, ref, expiry.ReplaceAllString(string(commit), past))
		}
	}
}

// loseHome deletes a machine's home, and so any work that was only there.
func (w *week) loseHome(m *machine) {
	pushed := w.pushedFiles()
	for _, j := range w.jobs {
		j.work = slices.DeleteFunc(j.work, func(made *work) bool {
			return made.home == m && !made.pushed && !slices.Contains(pushed, made.file)
		})
	}
	_ = os.Rename(m.home, filepath.Join(w.Dir, w.unique("lost"))) // there is none before the first tick
	w.homes++
}
