package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// missing sends the ticket back to the stage that makes what it lacks.
func missing(code fault.Kind, to ticket.State, what string) error {
	return verdict{ticket.Record{Outcome: ticket.Rework, Cause: ticket.Missing, To: to, Fault: code, Title: "This ticket has no " + what}}
}

// needBranch fails unless an earlier stage has pushed the ticket's branch.
func (r *run) needBranch() error {
	if r.s.Branch == "" {
		return missing(fault.NoBranch, ticket.Triage, "branch marker by a trusted author")
	}
	if r.tips.Head == "" {
		return missing(fault.NoBranch, ticket.Triage, "branch on the remote")
	}
	return nil
}

// checkout prepares the worktree at the branch's tip, or at the base's if there
// is no branch yet. It merges in merge, if that is given.
func (r *run) checkout(ctx context.Context, merge string) (conflicts []string, err error) {
	if conflicts, err = r.tree.Prepare(ctx, r.startAt(cmp.Or(r.tips.Head, r.tips.BaseTip), merge)); err != nil {
		return nil, err
	}
	return conflicts, r.enter(ctx)
}

// enter makes the sandbox of a worktree that is ready.
func (r *run) enter(ctx context.Context) (err error) {
	r.prepared = true
	r.box, err = r.suite.Box(ctx, r.tree)
	r.box = r.forTicket(r.box)
	return err
}

// newest is the last commit that the ticket has, pushed or not.
func (r *run) newest() string { return cmp.Or(r.head, r.tips.Head, r.tips.BaseTip) }

func (r *run) startAt(commit, merge string) workspace.Start {
	return workspace.Start{Branch: r.branch(), Commit: commit, Tips: r.tips, Merge: merge, CopyFrom: r.Repo.Config.Root, CopyFiles: r.Repo.Config.Repo.CopyFiles}
}

func (r *run) forTicket(box sandbox.Box) sandbox.Box {
	box.Readable = append(box.Readable, attachmentsDir(r.Repo.Dir, r.s.ID))
	box.Env = append(box.Env, "BUREAU_TICKET="+r.s.Key, "BUREAU_STAGE="+string(r.stage), "BUREAU_SPEC_DIR="+r.specDir())
	return box
}

// keeper says which of a stage's edits may be saved.
func (r *run) keeper(name ticket.Stage) func(path string) bool {
	may := stageOf(name).may
	return func(path string) bool { return may != nil && may(r, path) }
}

// save commits the agent's work, and fails if it touched what it may not.
func (r *run) save(ctx context.Context, subject string) (workspace.Saved, error) {
	if err := r.checkDisk(); err != nil {
		return workspace.Saved{}, err
	}
	saved, err := r.tree.Save(ctx, r.s.Key+": "+subject, r.keeper(r.stage))
	if err != nil {
		return saved, err
	}
	if len(saved.Dropped) > 0 {
		return saved, fault.WorktreeDirty.Errorf("the agent changed files that the %s stage may not, and those edits were reverted: %s",
			r.stage, text.Line(strings.Join(saved.Dropped, ", "), 500))
	}
	if r.tips.Head != "" || saved.Commit != r.tips.BaseTip {
		r.head = saved.Commit
	}
	return saved, nil
}

// read gives a file as the branch has it now, or "" if it has none.
func (r *run) read(ctx context.Context, file string) (string, error) {
	data, _, err := r.Repo.Git.Read(ctx, r.newest(), file)
	return strings.TrimPrefix(string(data), "\uFEFF"), err
}

// diff is the branch's change since a commit. It leaves out other people's
// files, which a merge of the base brings, and the spec, which would crowd out the code.
func (r *run) diff(ctx context.Context, since string, limit int) (string, error) {
	head := cmp.Or(r.head, r.tips.Head)
	own, err := r.Repo.Git.Changed(ctx, r.tips.BaseTip, head)
	if err != nil {
		return "", err
	}
	own = slices.DeleteFunc(own, func(file string) bool { return inSpecDir(r, file) && path.Ext(file) == ".md" })
	if len(own) > 200 { // too many to name
		own = nil
	}
	return r.Repo.Git.Diff(ctx, since, head, limit, own...)
}

// shed frees the dependencies of a ticket that now waits for CI or a person.
func (r *run) shed(ctx context.Context) {
	switch {
	case r.ended.Outcome == ticket.Parked, r.ended.Outcome == ticket.Awaiting:
		r.warn(r.Repo.RemoveWorktrees(ctx, func(name string) bool { return name == r.tree.Name }))
	case ticket.By(ticket.CodeReview, ticket.Finished)(r.ended): // its reset took the rest
		r.warn(r.tree.DropCache())
	}
}

// Forget removes the memos and attachments of the tickets that are gone. Those
// of one whose worktree still holds work stay with it.
func Forget(r *repo.Repo, gone func(ticketID string) bool) (err error) {
	withWorktree := workspace.WorktreeNames(r.Dir, r.WorkDir)
	memos, _ := os.ReadDir(filepath.Join(r.Dir, "memos"))
	for _, memo := range memos {
		id, isMemo := strings.CutSuffix(memo.Name(), ".json")
		if file := string(memoFile(r.Dir, id)); isMemo && gone(id) && !slices.Contains(withWorktree, id) {
			err = errors.Join(err, os.RemoveAll(attachmentsDir(r.Dir, id)), os.RemoveAll(file+".lock"), os.RemoveAll(file))
		}
	}
	return err
}
