package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/stages"
	"bureau/pkg/suite"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// killed is a child that did not live to give a code.
const killed exit.Code = -1

// spawn runs `bureau run` for a pick, and gives its exit code and the reason for it.
func (d *drain) spawn(ctx context.Context, pick stages.Pick) (exit.Code, string) {
	self, _ := os.Executable() // without it, Run fails
	picked, _ := json.Marshal(pick)
	var why strings.Builder
	cmd := exec.CommandContext(ctx, self, "run", string(pick.Stage), pick.Key, "--picked", string(picked))
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.Root, &why, d.Progress
	// In a group of its own, a Ctrl-C reaches it once, from here, and spares the git that saves its work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 80*time.Second
	if err := cmd.Run(); cmd.ProcessState == nil {
		return exit.BadConfig, fmt.Sprintf("bureau cannot start itself for a stage: %v; check that it is still installed there", err)
	}
	code := exit.Code(cmd.ProcessState.ExitCode())
	if code == killed {
		return code, fmt.Sprintf("%s: the %s stage was killed", pick.Key, pick.Stage)
	}
	return code, cmp.Or(text.Redact(text.Plain(why.String())), fmt.Sprintf("%s of %s ended with %s", pick.Stage, pick.Key, code.Class()))
}

func (d *drain) start(ctx context.Context, e ticket.Entry) {
	pick, t := stages.PickOf(e), d.track(e.ID)
	t.running, t.waiting, t.woken, t.aside, t.queued = true, string(e.Stage)+" is running", false, false, false
	pick.Since = d.board.since
	d.pending++
	d.started = true
	go func() {
		code, why := d.spawn(ctx, pick)
		if code == killed && ctx.Err() == nil {
			pick.Do = ticket.Recover
			d.spawn(ctx, pick)
		}
		d.events <- func(ctx context.Context) {
			<-d.Slots
			if t.running, t.waiting = false, ""; ctx.Err() == nil {
				d.exited(e, code, why)
			}
			d.reread(ctx, e.ID)
			after := d.board.find(e.ID)
			if merged := e.Stage == ticket.Merge && (after == nil || after.State == ticket.Done); merged {
				d.board.since = time.Now() // it may have mended the base
			}
			if after != nil && d.halt == nil && ctx.Err() == nil {
				d.follow(ctx, e, after, code, why)
			}
		}
	}()
}

// exited acts on a child's exit code. If it met an outage, it has already alerted.
func (d *drain) exited(e ticket.Entry, code exit.Code, why string) {
	t := d.track(e.ID)
	if t.code = code; code == killed {
		t.code = exit.Crash
	}
	delete(d.board.claims, e.ID)
	delete(d.board.prs, e.ID)
	if code != exit.GitHubFailed {
		d.failed = 0
	}
	switch code {
	case exit.OK, exit.QueueEmpty:
	case exit.Waiting:
		d.board.claimsAt = time.Time{} // someone else may hold it
	case exit.AgentUnauth, exit.UsageLimit:
		for _, row := range ticket.Stages {
			if slices.ContainsFunc(d.Runners(row.Stage), func(runner string) bool { return slices.Contains(d.Runners(e.Stage), runner) }) {
				d.down[row.Stage] = "its agent cannot run now: " + code.Class()
			}
		}
		fallthrough
	case exit.LinearDown, exit.GitHubFailed, exit.BadConfig:
		d.noteOutage(code.Errorf("%s", why))
	default:
		d.sayf("%s", why)
	}
}

// noteOutage keeps the first outage for the drain's own error, and stops
// the drain if every other ticket would meet the same.
func (d *drain) noteOutage(err error) {
	code := exit.Of(err)
	if code == exit.GitHubFailed {
		d.failed++
	}
	if code == exit.LinearDown || d.failed >= 3 {
		d.stop(err)
	} else if d.outage = cmp.Or(d.outage, err); code != exit.Of(d.outage) {
		d.sayf("%v", err)
	}
}

// follow decides, from what a child left on its ticket, whether the ticket goes on in this tick.
func (d *drain) follow(ctx context.Context, before ticket.Entry, after *ticket.Snapshot, code exit.Code, why string) {
	t := d.track(after.ID)
	// A few immediate retries, so that a race cannot become a spin.
	again := func() bool {
		w := t.waitIn(after.Visit)
		w.retries++
		return w.retries <= 3
	}
	recorded := len(after.Records) > len(before.Records)
	advanced := recorded || after.Visit != before.Visit
	switch latest, next := after.Latest(), ticket.Next(after, time.Now()); {
	case after.Claim.Owner != "" && !after.Claim.Dead:
	case recorded && latest.Outcome == ticket.Crashed && before.Do == ticket.Run && !after.State.Closed():
		t.resting = "it crashed, and is tried again at the next tick"
	case recorded && latest.Outcome == ticket.Refused:
		t.resting = "the gate refused it: " + latest.Summary
	case code == exit.Waiting && before.Do == ticket.Run && (next.Do == ticket.Run || after.AwaitsAtGate(next)):
		d.retryLater(ctx, after, strings.TrimPrefix(strings.TrimPrefix(why, after.Key+" waits: "), after.Key+": "), 0)
	case code == exit.BuildFailed && d.board.heldByBase(suite.Outage(d.Repo), after): // every plan holds it, until the next try
	case code == exit.BuildFailed && (!advanced || latest.Cause == ticket.RedBase):
		t.resting = "the base branch or CI is broken"
	case code == exit.GitHubFailed || code == exit.BadConfig || code >= exit.Signal:
		t.resting = "its stage ended with " + code.Class()
	case advanced:
		// What a stage just decided needs no second look in this tick.
		t.wait, t.looked = wait{}, after.Visit
	case before.Do == ticket.Recover && code == exit.OK && again():
	case (code == exit.QueueEmpty || code == exit.Waiting || code == killed) && again(): // another machine, or a person, was quicker
	case before.Do == ticket.Notify:
		t.resting = "parked: " + latest.Title
		d.look(ctx, after, 0)
	case d.down[before.Stage] == "":
		t.resting = "its " + string(before.Stage) + " stage ended with " + t.code.Class() + ", and changed nothing"
	}
}
