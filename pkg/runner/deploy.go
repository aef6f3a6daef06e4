package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/sandbox"
	"bureau/pkg/text"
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

	// Another deploy may have ended since the tips were read.
	if r.tips, err = r.Repo.Git.Fetch(ctx, ""); err != nil {
		return ticket.Record{}, err
	}
	if live, err := r.deployedAfter(ctx, commit); live != "" || err != nil {
		return ticket.Record{
			Outcome: ticket.Finished, Commit: live, Title: fmt.Sprintf("Already live: %.7s was deployed, and holds this change", live),
			Remedy: "Deploying this ticket's own commit would undo later work. To run the deploy again, ask on the newer ticket.",
		}, err
	}
	if _, err := r.tree.Prepare(ctx, r.startAt(commit, "")); err != nil {
		return ticket.Record{}, err
	}
	r.prepared = true
	if err := r.setUpDeploy(ctx); err != nil {
		return ticket.Record{}, err
	}
	if err := r.checkpoint(ctx, "started", ticket.Record{Outcome: ticket.Started, Commit: commit, Title: "Deploying"}); err != nil {
		return ticket.Record{}, err
	}
	var out text.End
	cmd := exec.Command("sh", "-c", r.Repo.Config.Repo.DeployCmd)
	cmd.Dir, cmd.Stdout = r.tree.Dir, io.MultiWriter(&out, r.transcript)
	cmd.Stderr = cmd.Stdout
	cmd.Env = append(append(os.Environ(), r.Repo.Config.RepoEnv()...), "BUREAU_TICKET="+r.s.Key, "BUREAU_COMMIT="+commit)
	began := time.Now()
	code, err := sandbox.Run(ctx, r.tree.Dir, cmd)

	record := ticket.Record{Outcome: ticket.Crashed, Commit: commit, Fault: fault.BuildFailed, Remedy: deployAgain}
	record.Evidence = text.Tail(text.Redact(text.Plain(string(out))), ticket.MaxEvidence)
	switch {
	case err != nil:
		record.Title, record.Summary = "The deploy was cut off, and its result is unknown", err.Error()
	case code != 0:
		record.Title = fmt.Sprintf("The deploy of %.7s failed with exit code %d", commit, code)
	default:
		record.Outcome, record.Fault, record.Remedy = ticket.Finished, fault.None, ""
		record.Title = fmt.Sprintf("Deployed %.7s in %s", commit, time.Since(began).Round(time.Second))
	}
	return record, nil
}

// setUpDeploy starts from an empty cache. A deploy runs unconfined on what
// setup leaves, so only the merged code may shape that.
func (r *run) setUpDeploy(ctx context.Context) error {
	if r.Repo.Config.SetupCmd() == "" {
		return nil
	}
	if err := r.tree.DropCache(); err != nil {
		return err
	}
	switch failed, err := r.suite.Install(ctx, r.tree, r.forTicket(r.suite.ColdBox(r.tree))); {
	case err != nil:
		return err
	case failed != nil:
		return setupFailed(failed)
	}
	return r.tree.RenewGit()
}

// deployedAfter gives a later commit than this one that any ticket has deployed, if there is one.
func (r *run) deployedAfter(ctx context.Context, commit string) (string, error) {
	records, err := r.Repo.RecordsSince(ctx, r.pr.CreatedAt, " stage="+string(ticket.Deploy))
	if err != nil {
		return "", err
	}
	for _, record := range slices.Backward(records.Where(ticket.By(ticket.Deploy, ticket.Finished))) {
		// A commit that the clone lacks is not on the base.
		known, err := r.Repo.Git.Has(ctx, record.Commit)
		if known && record.Commit != commit {
			if known, err = r.Repo.Git.IsAncestor(ctx, commit, record.Commit); known {
				return record.Commit, nil
			}
		}
		if err != nil {
			return "", err
		}
	}
	return "", nil
}
