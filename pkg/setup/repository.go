package setup

import (
	"cmp"
	"path"

	"bureau/pkg/fault"
	"bureau/pkg/github"
	"bureau/pkg/repo"
	"bureau/pkg/workspace"
)

func (in *interview) chooseRepository() error {
	checkout, _ := workspace.Inspect(in.ctx, in.cfg.Root) // the closing checks report what git lacks
	_, unknown := github.Locate(checkout.Remote, in.cfg.Repo.GitHub)
	return in.flagOrAsk(in.GitHub, unknown != nil, "GitHub repository, as owner/name", "", func(name string) error {
		found, err := github.Locate(checkout.Remote, name)
		if err != nil {
			return fault.BadConfig.Errorf("bureau cannot tell the GitHub repository; give it as owner/name (--github), or point origin at it")
		}
		in.cfg.Repo.GitHub = found.String()
		in.set("repo.github", found.String())
		return nil
	})
}

// chooseBase leaves the default branch unwritten, so that bureau follows a rename.
func (in *interview) chooseBase() error {
	const unknown = "the remote's default"
	usual, open := unknown, in.firstRun && in.cfg.Repo.BaseBranch == ""
	if open && in.form != nil {
		if client, _, err := repo.OpenGitHub(in.ctx, in.cfg); err == nil {
			found, _ := client.Repository(in.ctx) // the closing checks report a failure
			usual = cmp.Or(found.DefaultBranch, unknown)
		}
	}
	return in.flagOrAsk(in.Base, open, "Base branch", usual, func(branch string) error {
		if branch == usual && in.Base == "" {
			return nil
		}
		in.cfg.Repo.BaseBranch = branch
		return in.setChecked("repo.base_branch", branch)
	})
}

// chooseSpecs keeps specs out of a repository that has none. Only the first run does, so an upgrade changes nothing.
func (in *interview) chooseSpecs() error {
	if !in.firstRun || in.cfg.Source("repo.keep_specs") != "" {
		return nil
	}
	// A directory of that name may hold tests, so only a spec's own files count.
	specs, _ := workspace.Git(in.ctx, in.cfg.Root, "ls-files", "--", path.Join(in.cfg.Repo.SpecsDir, "*/spec.md")) // the closing checks report what git lacks
	if specs == "" {
		in.cfg.Repo.KeepSpecs = false
		in.set("repo.keep_specs", false)
	}
	return nil
}

func (in *interview) chooseTests() error {
	open := in.firstRun && in.cfg.Source("repo.test_cmd") == ""
	return in.flagOrAsk(in.TestCmd, open, "Test command", in.cfg.TestCmd(), func(command string) error {
		if command != "" {
			in.cfg.Repo.TestCmd = command
			in.set("repo.test_cmd", command)
		}
		return nil
	})
}

// chooseChecks asks nothing: detected checks are not written, so that each can be left out on its own.
func (in *interview) chooseChecks() error {
	if in.CheckCmd != "" {
		in.cfg.Repo.CheckCmd = in.CheckCmd
		in.set("repo.check_cmd", in.CheckCmd)
	}
	return nil
}
