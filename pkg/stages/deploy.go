package stages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/sandbox"
	"bureau/pkg/ticket"
)

const deployAgain = "Check what is live. Reply `deploy` to run it again."

// deploy runs the operator's own command, unconfined, on the merged commit.
// Its first record is posted before the command starts, so it never runs twice.
func (r *run) deploy(ctx context.Context) (ticket.Record, error) {
	if r.s.PRState != ticket.PRMerged || r.pr.Base != r.tips.Base {
		return ticket.Record{}, errors.New("this ticket has no pull request that was merged into " + r.tips.Base)
	}
	commit := r.pr.MergeCommit
	ctx, release, err := r.exclusively(ctx, "deploy")
	if err != nil {
		return ticket.Record{}, err
	}
	defer release()

	r.tips.Head = ""
	if _, err := r.tree.Prepare(ctx, r.startAt(commit, "")); err != nil {
		return ticket.Record{}, err
	}
	r.prepared = true
	if err := r.setUp(ctx, r.tree, r.confine(r.tree.Dir)); err != nil {
		return ticket.Record{}, err
	}
	if err := r.checkpoint(ctx, "started", ticket.Record{Outcome: ticket.Started, Commit: commit, Title: "Deploying"}); err != nil {
		return ticket.Record{}, err
	}
	var out tail
	cmd := exec.Command("sh", "-c", r.Config.Repo.DeployCmd)
	cmd.Dir, cmd.Stdout = r.tree.Dir, io.MultiWriter(&out, r.transcript)
	cmd.Stderr = cmd.Stdout
	cmd.Env = append(append(os.Environ(), r.RepoEnv()...), "BUREAU_TICKET="+r.s.Key, "BUREAU_COMMIT="+commit)
	began := time.Now()
	code, err := sandbox.Run(ctx, r.tree.Dir, cmd)

	record := ticket.Record{Outcome: ticket.Crashed, Commit: commit, Code: exit.BuildFailed, Evidence: out.String(), Remedy: deployAgain}
	switch {
	case err != nil:
		record.Title, record.Summary = "The deploy was cut off, and its result is unknown", err.Error()
	case code != 0:
		record.Title = fmt.Sprintf("The deploy of %.7s failed with exit code %d", commit, code)
	default:
		record.Outcome, record.Code, record.Remedy = ticket.Finished, exit.OK, ""
		record.Title = fmt.Sprintf("Deployed %.7s in %s", commit, time.Since(began).Round(time.Second))
	}
	return record, nil
}
