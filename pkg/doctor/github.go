package doctor

import (
	"cmp"
	"sync"

	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// gitHubRepo is the repository on GitHub.
type gitHubRepo struct {
	github.Repository
	client     *github.Client
	name, base string
	protection func() (gate.Protection, error)
}

func (c *checker) readGitHub() (gh *gitHubRepo, err error) {
	gh = &gitHubRepo{}
	gh.client, gh.name, err = repo.OpenGitHub(c.ctx, c.cfg)
	if err != nil {
		return nil, err
	}
	gh.Repository, err = gh.client.Repository(c.ctx)
	gh.base = cmp.Or(c.cfg.Repo.BaseBranch, gh.DefaultBranch)
	gh.protection = sync.OnceValues(func() (gate.Protection, error) { return gh.client.Protection(c.ctx, gh.base) })
	return gh, err
}

func onGitHub(run func(*checker, *gitHubRepo) Result) func(*checker) Result {
	return func(c *checker) Result {
		gh, err := c.gitHub()
		if err != nil {
			return skip("github")
		}
		return run(c, gh)
	}
}

func (c *checker) github() Result {
	gh, err := c.gitHub()
	if err != nil {
		return failed(err, "check origin, repo.github and the GitHub login")
	}
	return ok("%s, base branch %s", gh.name, gh.base)
}

func (c *checker) push(gh *gitHubRepo) Result {
	if !gh.CanPush {
		return fail("the token may read "+gh.name+" but not write to it", "ask for write access, or set GH_TOKEN to a token that has it")
	}
	checkout, _ := c.checkout()
	if checkout.Remote == "" {
		return skip("git")
	}
	// The API's answer is not enough: git may log in another way, such as by SSH.
	origin, _ := github.Locate(checkout.Remote, c.cfg.Repo.GitHub) // as the github check found it
	git := workspace.Options{Checkout: checkout, TokenHost: origin.Host, ReadOnly: true}
	fix := "make `git push` work here without a prompt"
	if gh.client.IsApp() {
		git.AppToken, git.AppRepo, fix = gh.client.AppToken, gh.name, "give the GitHub App write access to Contents, and check that git reaches "+origin.Host+" over https"
	} else {
		git.Token, _ = github.Token(origin.Host, c.cfg.GitHubToken)
	}
	clone, err := workspace.Open(c.ctx, git)
	if err == nil {
		defer clone.Close()
		err = clone.CanPush(c.ctx)
	}
	if err != nil {
		return fail(err.Error(), fix)
	}
	return ok("git may push to %s", checkout.Remote)
}

func (c *checker) ci(gh *gitHubRepo) Result {
	ci, err := gh.client.BranchCI(c.ctx, gh.base)
	if err != nil {
		return failed(err, "check the token's rights")
	}
	rules, _ := gh.protection() // its own check reports an error
	agents := c.cfg.Agents
	switch {
	case c.cfg.On(ticket.Merge) && !agents.MergeRequireGreenCI:
		return warn("agents.merge_require_green_ci is off, so bureau merges without CI", "remove that setting once the repository has CI")
	case gh.HasWorkflows || len(ci.CheckRuns)+len(ci.Statuses)+len(rules.Required)+len(agents.RequiredChecks) > 0:
		return ok("the repository has CI, and the token can read its checks")
	case c.cfg.On(ticket.Merge) && agents.MergeMinRequiredChecks > 0:
		return fail(gh.name+" has no workflow and no check on "+gh.base+", and the gate merges nothing untested",
			"add a workflow that tests pull requests, name another CI's check in agents.required_checks, or run `bureau init --merge=false`")
	}
	return warn(gh.name+" has no CI", "add a workflow that tests pull requests")
}

func (c *checker) protection(gh *gitHubRepo) Result {
	rules, err := gh.protection()
	if err != nil {
		return failed(err, "check repo.base_branch")
	}
	if _, err := rules.Method(c.cfg.Agents.MergeStrategy); err != nil {
		return fail("the rules of "+gh.base+" leave no merge method", "allow squash, merge or rebase")
	}
	switch {
	case len(rules.Required) == 0:
		return warn(gh.base+" requires no check, so only bureau's own gate guards it",
			"require your CI under Settings, Rules (private repositories need a paid plan)")
	case rules.Reviews > 0:
		return ok("%s requires checks, and each pull request waits for a person's review", gh.base)
	}
	return ok("%s requires checks", gh.base)
}
