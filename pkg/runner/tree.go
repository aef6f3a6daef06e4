package runner

import (
	"cmp"
	"context"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/stages"
	"bureau/pkg/suite"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// tree is a stage's stages.Tree: the ticket's worktree, and the sandbox around it.
type tree struct {
	repo     *repo.Repo
	suite    *suite.Suite
	files    *workspace.Worktree
	disk     *diskWatch
	ticketID string
	key      string
	stage    ticket.Stage

	// Set by workOn.
	change stages.Change
	tips   workspace.Tips
	spec   workspace.Spec // as the remote has it; zero unless it is private

	inUse bool // the files may hold work of this run's
	box   sandbox.Box
	saved string // the last commit that this run saved

	savedSpec string // the same, of a private spec
	folded    string // as in workspace.Work
}

func newTree(r *repo.Repo, pick Pick, commands *suite.Suite) *tree {
	files := r.Git.Worktree(pick.ID)
	disk := &diskWatch{repo: r, suite: commands, files: files, since: time.Now()}
	return &tree{repo: r, suite: commands, files: files, disk: disk, ticketID: pick.ID, key: pick.Key, stage: pick.Stage}
}

func (t *tree) workOn(change stages.Change, tips workspace.Tips, spec workspace.Spec) {
	t.change, t.tips, t.spec = change, tips, spec
}

func (t *tree) PrivateSpec() string { return cmp.Or(t.savedSpec, t.spec.Commit) }

func (t *tree) Head() string { return cmp.Or(t.saved, t.tips.Head) }

// newest is the commit that the worktree holds.
func (t *tree) newest() string { return cmp.Or(t.Head(), t.tips.BaseTip) }

func (t *tree) Checkout(ctx context.Context, commit, merge string) (conflicts []string, err error) {
	if conflicts, err = t.files.Prepare(ctx, t.startAt(commit, merge)); err != nil {
		return nil, err
	}
	box, err := t.suite.Box(ctx, t.files)
	t.enter(box)
	return conflicts, err
}

func (t *tree) Resume(ctx context.Context) (bool, error) {
	resumed, err := t.files.Resume(ctx, t.startAt(t.tips.Head, ""), suite.Settings(t.repo.Config))
	if resumed && err == nil {
		t.enter(t.suite.ColdBox(t.files)) // with the cache that its setup used
	}
	return resumed, err
}

func (t *tree) Keep() error { return t.files.Keep(suite.Settings(t.repo.Config)) }

func (t *tree) startAt(commit, merge string) workspace.Start {
	cfg := t.repo.Config
	spec := workspace.Spec{Dir: t.spec.Dir, Commit: t.PrivateSpec()}
	return workspace.Start{Spec: spec, Branch: t.change.Branch, Commit: commit, Tips: t.tips, Merge: merge, CopyFrom: cfg.Root, CopyFiles: cfg.Repo.CopyFiles}
}

// enter notes that the files are ready, and adds what is the ticket's to their sandbox.
func (t *tree) enter(box sandbox.Box) {
	box.Readable = append(box.Readable, attachmentsDir(t.repo.Dir, t.ticketID))
	box.Env = append(box.Env, "BUREAU_TICKET="+t.key, "BUREAU_STAGE="+string(t.stage), "BUREAU_SPEC_DIR="+t.change.SpecDir)
	t.inUse, t.box = true, box
}

func (t *tree) Save(ctx context.Context, subject string) (workspace.Saved, error) {
	return t.SaveAs(ctx, t.key+": "+subject)
}

func (t *tree) SaveAs(ctx context.Context, message string) (workspace.Saved, error) {
	if err := t.disk.check(); err != nil {
		return workspace.Saved{}, err
	}
	saved, err := t.files.Save(ctx, message, mayEdit(t.stage, t.change))
	if err != nil {
		return saved, err
	}
	if len(saved.Dropped) > 0 {
		return saved, fault.WorktreeDirty.Errorf("the agent changed files that the %s stage may not, and those edits were reverted: %s",
			t.stage, text.Line(strings.Join(saved.Dropped, ", "), 500))
	}
	t.savedSpec = saved.Spec
	if hasBranch := t.tips.Head != "" || saved.Commit != t.tips.BaseTip; hasBranch {
		t.saved = saved.Commit
	}
	return saved, nil
}

func (t *tree) Reword(ctx context.Context, message string, pushes map[string]string) (string, error) {
	commit, kept, err := t.files.Reword(ctx, message, pushes)
	if err == nil && commit != "" {
		t.saved, t.folded = commit, kept
	}
	return commit, err
}

func (t *tree) AddEmptyCommit(ctx context.Context, message string) (string, error) {
	commit, err := t.files.AddEmptyCommit(ctx, message)
	if err == nil {
		t.saved = commit
	}
	return commit, err
}

func (t *tree) Discard(ctx context.Context) error {
	t.saved, t.savedSpec, t.folded = "", "", ""
	if err := t.finish(ctx); err != nil {
		return err
	}
	_, err := t.Checkout(ctx, t.newest(), "")
	return err
}

// mayEdit says which of a stage's edits may be saved.
func mayEdit(stage ticket.Stage, change stages.Change) func(path string) bool {
	allows := stages.Of(stage).MayEdit
	return func(path string) bool { return allows != nil && allows(change, path) }
}

// unpushed is what a stage that ended well has saved.
func (t *tree) unpushed() workspace.Work {
	work := workspace.Work{Branch: t.change.Branch, From: t.tips.Head, Folded: t.folded}
	if t.Head() != t.tips.Head {
		work.Commit = t.saved
	}
	if t.PrivateSpec() != t.spec.Commit {
		work.Spec, work.SpecFrom = t.savedSpec, t.spec.Commit
	}
	return work
}

// rescue saves what a stage that failed has left. If it cannot, the files stay for the next pick.
func (t *tree) rescue(ctx context.Context) (workspace.Work, error) {
	if !t.inUse {
		return workspace.Work{}, nil
	}
	work, _, err := t.files.Unsaved(ctx, t.key+": work saved from an unfinished "+string(t.stage), mayEdit(t.stage, t.change))
	t.inUse = err == nil
	return work, err
}

// rescueEarlier saves what this machine's last run left, and says which change that run was working on.
func (t *tree) rescueEarlier(ctx context.Context, last note) (workspace.Work, stages.Change, error) {
	branch, err := t.files.UnfinishedBranch()
	if err != nil {
		return workspace.Work{}, stages.Change{}, err
	}
	change := last.Change
	if change.Branch != branch { // the memo is lost, or of version 1
		change = changeOn(branch, t.repo.Config.Repo.SpecsDir)
	}
	work, _, err := t.files.Unsaved(ctx, t.key+": work saved from an interrupted run", mayEdit(last.Stage, change))
	if err == nil {
		work, err = withoutStaleSpec(ctx, t.repo.Git, t.ticketID, work)
	}
	t.inUse = err == nil
	return work, change, err
}

// finish says that the files hold nothing that is still to be pushed.
func (t *tree) finish(ctx context.Context) error {
	if !t.inUse {
		return nil
	}
	t.inUse = false
	return t.files.Finish(ctx)
}

// freeDependencies gives back the space of a ticket that now waits for CI or a person.
func (t *tree) freeDependencies(ctx context.Context, posted ticket.Record) error {
	switch {
	case posted.Outcome == ticket.Parked || posted.AwaitsPerson():
		return t.repo.RemoveWorktrees(ctx, func(name string) bool { return name == t.files.Name })
	case ticket.By(ticket.CodeReview, ticket.Finished)(posted):
		return t.files.DropDependencies(ctx) // a large checkout takes seconds to delete, and the merge would wait for that
	}
	return nil
}
