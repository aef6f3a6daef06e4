package stages

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// newest is the commit that work starts from: the branch's, or the base's if there is no branch yet.
func newest(j *Job) string { return cmp.Or(j.Tree.Head(), j.Tips.BaseTip) }

func checkout(ctx context.Context, j *Job) error {
	_, err := j.Tree.Checkout(ctx, newest(j), "")
	return err
}

// needBranch fails unless an earlier stage has pushed the ticket's branch.
func needBranch(j *Job) error {
	if j.Ticket.Branch == "" {
		return missing(fault.NoBranch, ticket.Triage, "branch marker by a trusted author")
	}
	if j.Tips.Head == "" {
		return missing(fault.NoBranch, ticket.Triage, "branch on the remote")
	}
	return nil
}

// readSpecFile gives a file of the spec directory as it is now, or "" if there is none.
func readSpecFile(ctx context.Context, j *Job, name string) (string, error) {
	return readSpecFileAt(ctx, j, cmp.Or(j.Tree.PrivateSpec(), newest(j)), name)
}

// readSpecFileAt is readSpecFile for the spec in a commit, such as a record's SpecVersion.
func readSpecFileAt(ctx context.Context, j *Job, commit, name string) (string, error) {
	data, _, err := j.Git.Read(ctx, commit, j.Change.SpecDir+"/"+name)
	return strings.TrimPrefix(string(data), "\uFEFF"), err
}

// maxDiffPaths is how many files a diff names one by one. Beyond that it shows all.
const maxDiffPaths = 200

// diffSince is the branch's change since a commit. It leaves out other people's
// files, which a merge of the base brings, and the spec, which would crowd out the code.
func diffSince(ctx context.Context, j *Job, since string, limit int) (string, error) {
	own, err := j.Git.Changed(ctx, j.Tips.BaseTip, newest(j))
	if err != nil {
		return "", err
	}
	own = slices.DeleteFunc(own, func(file string) bool { return j.Change.InSpecDir(file) && path.Ext(file) == ".md" })
	if len(own) > maxDiffPaths {
		own = nil
	}
	return j.Git.Diff(ctx, since, newest(j), limit, own...)
}

// askAndSave commits the agent's work. Edits that the stage may not make are
// reverted, and the agent gets one turn to say whether its work stands without them.
func askAndSave(ctx context.Context, j *Job, task Task, subject string) (ticket.Report, error) {
	for turn := 1; ; turn++ {
		report, err := j.Agent.Ask(ctx, task)
		if err != nil {
			return report, err
		}
		saved, err := j.Tree.Save(ctx, subject)
		if turn > 1 || len(saved.Dropped) == 0 || errors.Is(err, fault.ErrRefused) {
			return report, err
		}
		reverted := section("These are not yours to change, and were reverted", text.Head(strings.Join(saved.Dropped, "\n"), 2000)) +
			"Your other edits are kept. Leave these files as they are now, and give your whole report again, as it stands without them.\n"
		task.Resume, task.Message = reverted, task.Message+reverted
	}
}

// consult runs the agent on a fresh checkout of a commit, with the usual message and more.
func consult(ctx context.Context, j *Job, commit string, task Task, more ...string) (report ticket.Report, err error) {
	if _, err = j.Tree.Checkout(ctx, commit, ""); err != nil {
		return report, err
	}
	task.Message, err = message(ctx, j, more...)
	if err != nil {
		return report, err
	}
	return j.Agent.Ask(ctx, task)
}
