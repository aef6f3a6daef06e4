package runner

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/stages"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// deployer is a stage's stages.Deployer.
type deployer struct {
	repo *repo.Repo
	tree *tree
	log  *logger
}

func (d deployer) Since(ctx context.Context, since time.Time) (ticket.Records, error) {
	return d.repo.DeploysSince(ctx, since)
}

// Prepare starts from an empty cache. A deploy runs unconfined on what setup
// leaves, so only the merged code may shape that.
func (d deployer) Prepare(ctx context.Context, tips workspace.Tips, commit string) error {
	t := d.tree
	t.workOn(t.change, tips, workspace.Spec{})
	if _, err := t.files.Prepare(ctx, t.startAt(commit, "")); err != nil {
		return err
	}
	t.inUse = true
	if d.repo.Config.SetupCmd() == "" {
		return nil
	}
	if err := t.files.DropCache(); err != nil {
		return err
	}
	t.enter(t.suite.ColdBox(t.files))
	switch failed, err := t.suite.Install(ctx, t.files, t.box); {
	case err != nil:
		return err
	case failed != nil:
		return stages.SetupError(failed)
	}
	return t.files.RenewGit()
}

func (d deployer) Run(ctx context.Context, commit string) (string, int, error) {
	return d.runUnconfined(ctx, d.repo.Config.Repo.DeployCmd, commit)
}

func (d deployer) Verify(ctx context.Context, commit string) (string, int, error) {
	return d.runUnconfined(ctx, d.repo.Config.Repo.VerifyCmd, commit)
}

func (d deployer) runUnconfined(ctx context.Context, script, commit string) (string, int, error) {
	var output text.End
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Stdout = d.tree.files.Dir, io.MultiWriter(&output, d.log.transcript)
	cmd.Stderr = cmd.Stdout
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "BUREAU_GITHUB_APP_") })
	cmd.Env = slices.Concat(inherited, d.repo.Config.RepoEnv(), []string{"BUREAU_TICKET=" + d.tree.key, "BUREAU_COMMIT=" + commit})
	code, err := sandbox.Run(ctx, cmd.Dir, cmd)
	return string(output), code, err
}
