package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/standin"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// origin has a host of its own, so that git never shows the stand-in's token
// to github.com when it fetches a submodule.
const origin = "https://standin.invalid/" + standin.Repo

// createFolder makes the trial's folder, and gives the child's environment.
func (t *Trial) createFolder(ctx context.Context) (env []string, err error) {
	trials := filepath.Join(t.cfg.WorkHome(), "trials")
	if err = cmp.Or(home.MakeWork(t.cfg.WorkHome()), os.MkdirAll(trials, 0o700)); err == nil {
		t.dir, err = os.MkdirTemp(trials, "")
	}
	if err != nil {
		return nil, fault.BadConfig.Errorf("%w; set BUREAU_HOME to a folder that you can write", err)
	}
	env, dotenv := t.cfg.Detached()
	if err := t.copyCommit(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(t.copyFiles(dotenv), t.configure(), t.hideOriginals(), t.shareLFS(ctx), t.shareCache(ctx)); err != nil {
		return nil, err
	}
	// This beats an .lfsconfig that names the real server.
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	return append(env, "BUREAU_HOME="+t.path("home"), "BUREAU_CONFIG="+t.path("bureau.json"), fmt.Sprint("GIT_CONFIG_COUNT=", n+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=lfs.url", n), fmt.Sprintf("GIT_CONFIG_VALUE_%d=file://%s", n, t.path("remote.git"))), nil
}

func (t *Trial) copyCommit(ctx context.Context) error {
	base, remote := cmp.Or(t.cfg.Repo.BaseBranch, "main"), t.path("remote.git")
	author, _ := workspace.Inspect(ctx, t.cfg.Root) // a trial needs neither a remote nor an author
	for _, args := range [][]string{
		{"init", "--bare", "--template=", "--initial-branch", base, remote},
		{"--git-dir", remote, "config", "core.hooksPath", os.DevNull},
		{"--git-dir", remote, "fetch", "--no-tags", t.cfg.Root, t.Commit + ":refs/heads/" + base, "refs/tags/*:refs/tags/*"},
		// The checkout is read only to see which files exist, so large ones stay pointers.
		{"-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false",
			"clone", "--template=", "--origin=origin", remote, "checkout", "--config", "url." + remote + ".insteadOf=" + origin,
			"--config", "user.name=" + cmp.Or(author.AuthorName, "bureau"), "--config", "user.email=" + cmp.Or(author.AuthorEmail, "bureau@standin.invalid")},
		{"-C", "checkout", "remote", "set-url", "origin", origin},
	} {
		if _, err := workspace.Git(ctx, t.dir, args...); err != nil {
			return fmt.Errorf("copy the repository: %w", err)
		}
	}
	return nil
}

// copyFiles adds what a run takes from the operator's checkout and not from a commit.
func (t *Trial) copyFiles(dotenv []byte) error {
	names := slices.Clone(t.cfg.Repo.CopyFiles)
	prompts, _ := fs.Glob(os.DirFS(t.cfg.Root), ".bureau/*/*.md") // also flights and personas
	// The commit may hold links, and a root does not follow them outside.
	checkout, err := os.OpenRoot(t.path("checkout"))
	if err != nil {
		return err
	}
	defer checkout.Close()
	put := func(name string, data []byte) error {
		return cmp.Or(checkout.RemoveAll(name), checkout.MkdirAll(filepath.Dir(name), 0o700), checkout.WriteFile(name, data, 0o600))
	}
	if err := checkout.RemoveAll(".bureau"); err != nil {
		return err
	}
	for _, name := range append(names, prompts...) {
		data, err := os.ReadFile(filepath.Join(t.cfg.Root, name))
		if err == nil {
			err = put(name, data)
		}
		if err != nil {
			return fault.BadConfig.Errorf("%w; fix the file, or take it out of repo.copy_files", err)
		}
	}
	return put(".env", dotenv)
}

func (t *Trial) configure() error {
	profiles := map[string]config.ServiceProfile{}
	for name, profile := range t.cfg.ServiceProfiles {
		profile.GitHubTokenEnv = ""
		profiles[name] = profile
	}
	changes := []config.Change{
		config.Set("linear", nil), config.Set("linear.teams.0.key", team),
		config.Set("telegram", nil), config.Set("heartbeat_url", nil), config.Set("service_profiles", profiles),
		config.Set("repo.env_file", nil), config.Set("repo.github", nil), config.Set("repo.deploy_cmd", nil), config.Set("agents.merge", false),
		config.Set("repo.verify_cmd", nil),
		config.Set("agents.split", false),                     // parts wait for each other's merge, and a trial gives one branch
		config.Set("agents.approve_plan", nil),                // nobody could reply
		config.Set("sandbox.readable", t.cfg.ReadablePaths()), // a relative one starts at the operator's checkout
		config.Set("repo.test_command", nil), config.Set("repo.test_cmd", t.cfg.TestCmd()), config.Set("repo.setup_cmd", t.cfg.SetupCmd()),
	}
	if t.cfg.Missing {
		for _, row := range ticket.Stages {
			if row.Usual && row.Agent {
				changes = append(changes, config.Set("agents."+row.Key, true))
			}
		}
	}
	data, _, err := config.Edited(t.cfg.Path, changes...)
	if err != nil {
		return err
	}
	return os.WriteFile(t.path("bureau.json"), data, 0o600)
}

// hideOriginals keeps the operator's checkouts and home out of the sandbox, which
// hides every path in the child's registry. They are registered under the trial's
// own repository name, so that none of them competes for the ticket.
func (t *Trial) hideOriginals() error {
	others, err := repo.Registry(t.cfg.Home).Read()
	if err != nil {
		return fault.BadConfig.Wrap(err)
	}
	return repo.Registry(t.path("home")).Update(func(all *[]repo.Registered) error {
		places := []string{t.cfg.Root, t.cfg.Home, t.cfg.WorkHome(), t.cfg.Path, t.cfg.EnvPath()}
		for _, other := range others {
			places = append(places, other.Root, config.EnvPathOf(other.Root))
		}
		for _, place := range places {
			*all = append(*all, repo.Registered{Name: standin.Repo, Root: place})
		}
		return nil
	})
}

// shareCache gives the trial the repository's shared cache. Only the base's code
// may fill that, so any other commit gets a copy, which its next trial finds again.
func (t *Trial) shareCache(ctx context.Context) error {
	checkout, _ := workspace.Inspect(ctx, t.cfg.Root)
	workDir := repo.WorkDirOf(t.cfg, checkout)
	cache := workspace.SharedCacheIn(workDir)
	if checkout.Remote != "" && !t.isOnBase(ctx) {
		copied := workspace.SharedCacheIn(workDir + "+trial")
		if copied.Edition().Commit != t.Commit {
			if err := cmp.Or(copied.Drop(ctx), cache.CopyTo(ctx, copied)); err != nil {
				return err
			}
		}
		cache = copied
	}
	link := string(workspace.SharedCacheIn(repo.Folder(t.path("home"), standin.Repo)))
	return cmp.Or(os.MkdirAll(string(cache), 0o700), os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(string(cache), link))
}

// isOnBase reports whether origin's base branch holds the trial's commit.
func (t *Trial) isOnBase(ctx context.Context) bool {
	const origin = "refs/remotes/origin/"
	remoteDefault, _ := workspace.Git(ctx, t.cfg.Root, "symbolic-ref", origin+"HEAD")
	base := cmp.Or(t.cfg.Repo.BaseBranch, strings.TrimPrefix(remoteDefault, origin), "main")
	_, err := workspace.Git(ctx, t.cfg.Root, "merge-base", "--is-ancestor", t.Commit, origin+base)
	return err == nil
}

// shareLFS serves large files from the operator's own store, where the branch will also need them.
func (t *Trial) shareLFS(ctx context.Context) error {
	store, err := workspace.Git(ctx, t.cfg.Root, "rev-parse", "--path-format=absolute", "--git-common-dir")
	store = filepath.Join(store, "lfs")
	if _, missing := os.Stat(store); err != nil || errors.Is(missing, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(store, t.path("remote.git", "lfs"))
}
