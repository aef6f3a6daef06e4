package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/workspace"
)

// The keys of outages that only a dispatcher finds.
const (
	remoteOutage  = "remote"
	machineOutage = "machine"
)

// checkupClaim names a claim that is no ticket's.
const checkupClaim = "checkup"

// Checkup does what every step must do, and for no ticket. Its error is an
// outage. If it has none, a step that fails has a fault of its own.
func Checkup(ctx context.Context, r *repo.Repo) error {
	if err := checkMachine(r); err != nil {
		return err
	}
	if err := r.Tickets.Ping(ctx); err != nil {
		return asOutage(err)
	}
	if err := r.Connect(); err != nil {
		return asOutage(err)
	}
	if _, err := r.GitHub.Repository(ctx); err != nil {
		return &fault.Outage{Err: err, Key: runner.GitHubOutage, Remedy: runner.ResumesByItself}
	}
	if _, err := r.Git.Fetch(ctx, ""); err != nil {
		return asOutage(err)
	}
	if err := tryClaim(ctx, r.Git); err != nil {
		return &fault.Outage{
			Err: fault.GitHubFailed.Errorf("the remote cannot hold claims: %w", err), Key: remoteOutage,
			Remedy: "Unless the remote is down, let bureau create, force-push and delete refs under refs/bureau/, in atomic pushes. Work resumes by itself.",
		}
	}
	return nil
}

// tryClaim takes a claim, changes it and releases it.
func tryClaim(ctx context.Context, git *workspace.Clone) error {
	lease, err := git.Claim(ctx, checkupClaim, "")
	if errors.Is(err, workspace.ErrClaimed) { // by another machine's checkup, so claims work
		return nil
	}
	if err != nil {
		return err
	}
	changed := lease.SetNote(ctx, rand.Text())
	return cmp.Or(changed, lease.Release(ctx))
}

// asOutage is for an error that no ticket has caused, so that it alerts whatever its kind.
func asOutage(err error) error {
	_, declared := errors.AsType[*fault.Outage](err)
	switch {
	case err == nil, declared, runner.IsShared(err):
		return err
	case fault.Is(err, fault.LinearDown):
		return &fault.Outage{Err: err, Key: runner.LinearOutage, Remedy: runner.ResumesByItself}
	case fault.Is(err, fault.GitHubFailed):
		return &fault.Outage{Err: err, Key: runner.GitHubOutage, Remedy: runner.ResumesByItself}
	}
	return machineTrouble(err)
}

func machineTrouble(err error) error {
	if err == nil {
		return nil
	}
	return &fault.Outage{
		Err: fault.BadConfig.Errorf("bureau cannot work on this machine: %w", err), Key: machineOutage,
		Remedy: "Mend what is named above, or run `bureau doctor`. Work resumes by itself.",
	}
}
