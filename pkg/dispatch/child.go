package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// spawn runs `bureau run` for a pick, and gives its exit code.
func (d *drain) spawn(ctx context.Context, pick stages.Pick) exit.Code {
	self, err := os.Executable()
	if err != nil {
		d.sayf("%s: %v", pick.Key, err)
		return exit.Crash
	}
	picked, _ := json.Marshal(pick)
	cmd := exec.CommandContext(ctx, self, "run", string(pick.Stage), pick.Key, "--picked", string(picked))
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.Root, d.Progress, d.Progress
	// In a group of its own, a Ctrl-C reaches it once, from here, and spares the git that saves its work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 80*time.Second
	err = cmd.Run()
	if cmd.ProcessState == nil {
		if ctx.Err() == nil {
			d.sayf("%s: %v", pick.Key, err)
		}
		return exit.Crash
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return killed
	}
	return exit.Code(cmd.ProcessState.ExitCode())
}

// killed is a child that did not live to give a code.
const killed exit.Code = -1

func (d *drain) start(ctx context.Context, e ticket.Entry) {
	pick := stages.PickOf(e)
	d.scene.Busy[e.ID] = string(e.Stage) + " is running"
	d.running[e.ID] = true
	delete(d.scene.Woken, e.ID)
	d.pending++
	d.started++
	go func() {
		code := d.spawn(ctx, pick)
		if code == killed && ctx.Err() == nil {
			d.sayf("%s: the %s stage was killed", pick.Key, pick.Stage)
			pick.Do = ticket.Recover
			d.spawn(ctx, pick)
		}
		d.events <- func(ctx context.Context) {
			<-d.Slots
			d.ended(ctx, e, code)
		}
	}()
}

// ended acts on a child's exit code, and on what it left on the ticket.
func (d *drain) ended(ctx context.Context, before ticket.Entry, code exit.Code) {
	id := before.ID
	if d.codes[id] = code; code == killed {
		d.codes[id] = exit.Crash
	}
	delete(d.scene.Busy, id)
	delete(d.running, id)
	delete(d.board.claims, id)
	delete(d.board.prs, id)
	d.noteOutage(before, code)
	if code == exit.Waiting {
		d.board.claimsAt = time.Time{} // someone else may hold it
	}
	d.reread(ctx, id)
	after := d.board.find(id)
	if after == nil || d.halt != nil || ctx.Err() != nil {
		return
	}
	recorded := len(after.Records) > len(before.Records)
	advanced := recorded || after.Visit != before.Visit
	switch latest, next := after.Latest(), ticket.Next(after, time.Now()); {
	case after.Claim.Owner != "" && !after.Claim.Dead:
	case recorded && latest.Outcome == ticket.Crashed && before.Do == ticket.Run:
		d.scene.Resting[id] = "it crashed, and is tried again at the next tick"
	case recorded && latest.Outcome == ticket.Refused:
		d.scene.Resting[id] = "the gate refused it: " + latest.Summary
	case code == exit.Waiting && before.Do == ticket.Run && (next.Do == ticket.Run || after.AwaitsAtGate(next)):
		d.retryLater(ctx, after)
	case code == exit.BuildFailed && (!advanced || latest.Cause == ticket.RedBase):
		d.scene.Resting[id] = "the base branch or CI is broken"
	case code == exit.GitHubFailed || code >= exit.Signal:
		d.scene.Resting[id] = "its stage ended with " + code.Class()
	case advanced:
		delete(d.waits, id)
		// What a stage just decided needs no second look in this tick.
		d.looked[id] = after.Visit
	case before.Do == ticket.Recover && (code == exit.OK || code == exit.QueueEmpty) && d.again(after):
	case (code == exit.QueueEmpty || code == exit.Waiting || code == killed) && d.again(after): // another machine, or a person, was quicker
	case before.Do == ticket.Notify:
		d.scene.Resting[id] = "parked: " + latest.Title
		d.look(ctx, after, 0)
	case d.down[before.Stage] == "":
		d.scene.Resting[id] = "its " + string(before.Stage) + " stage ended with " + d.codes[id].Class() + ", and changed nothing"
	}
}

// again grants a few immediate retries, so that a race cannot become a spin.
func (d *drain) again(s *ticket.Snapshot) bool {
	w := d.waitOf(s)
	w.retries++
	return w.retries <= 3
}

// noteOutage keeps the rest of the tick from meeting the same trouble. The
// child has already alerted.
func (d *drain) noteOutage(e ticket.Entry, code exit.Code) {
	if d.failed++; code != exit.GitHubFailed {
		d.failed = 0
	}
	err := code.Errorf("%s of %s ended with %s", e.Stage, e.Key, code.Class())
	switch {
	case code == exit.LinearDown, d.failed >= 3:
		d.halt = cmp.Or(d.halt, err)
	case code == exit.GitHubFailed:
		d.outage = cmp.Or(d.outage, err)
	case code == exit.AgentUnauth, code == exit.UsageLimit, code == exit.BadConfig:
		d.outage = cmp.Or(d.outage, err)
		for _, row := range ticket.Stages {
			shared := slices.ContainsFunc(d.Runners(row.Stage), func(runner string) bool { return slices.Contains(d.Runners(e.Stage), runner) })
			// A bad setting may be one ticket's alone, such as its flight's.
			if shared && code != exit.BadConfig {
				d.down[row.Stage] = "its agent cannot run now: " + code.Class()
			}
		}
	}
}
