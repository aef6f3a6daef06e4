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

// hub is the repository on GitHub.
type hub struct {
	github.Repository
	client     *github.Client
	name, base string
	protection func() (gate.Protection, error)
}

func (e *exam) readHub() (h *hub, err error) {
	h = &hub{}
	if h.client, h.name, err = repo.OpenGitHub(e.ctx, e.cfg); err != nil {
		return nil, err
	}
	h.Repository, err = h.client.Repository(e.ctx)
	h.base = cmp.Or(e.cfg.Repo.BaseBranch, h.DefaultBranch)
	h.protection = sync.OnceValues(func() (gate.Protection, error) { return h.client.Protection(e.ctx, h.base) })
	return h, err
}

func onGitHub(run func(*exam, *hub) Result) func(*exam) Result {
	return func(e *exam) Result {
		h, err := e.hub()
		if err != nil {
			return skip("github")
		}
		return run(e, h)
	}
}

func (e *exam) github() Result {
	h, err := e.hub()
	if err != nil {
		return failed(err, "check origin, repo.github and the GitHub login")
	}
	return ok("%s, base branch %s", h.name, h.base)
}

func (e *exam) push(h *hub) Result {
	if !h.CanPush {
		return fail("the token may read "+h.name+" but not write to it", "ask for write access, or set GH_TOKEN to a token that has it")
	}
	checkout, _ := e.checkout()
	if checkout.Remote == "" {
		return skip("git")
	}
	// The API's word is not enough: git may log in another way, such as by SSH.
	origin, _ := github.Locate(checkout.Remote, e.cfg.Repo.GitHub) // as the github check found it
	token, _ := github.Token(origin.Host, e.cfg.GitHubToken)
	clone, err := workspace.Open(e.ctx, workspace.Options{Checkout: checkout, Token: token, TokenHost: origin.Host, ReadOnly: true})
	if err == nil {
		defer clone.Close()
		err = clone.CanPush(e.ctx)
	}
	if err != nil {
		return fail(err.Error(), "make `git push` work here without a prompt")
	}
	return ok("git may push to %s", checkout.Remote)
}

func (e *exam) ci(h *hub) Result {
	ci, err := h.client.BranchCI(e.ctx, h.base)
	if err != nil {
		return failed(err, "check the token's rights")
	}
	rules, _ := h.protection() // its own check reports an error
	agents := e.cfg.Agents
	switch {
	case e.cfg.On(ticket.Merge) && !agents.MergeRequireGreenCI:
		return warn("agents.merge_require_green_ci is off, so bureau merges without CI", "remove that setting once the repository has CI")
	case h.HasWorkflows || len(ci.CheckRuns)+len(ci.Statuses)+len(rules.Required)+len(agents.RequiredChecks) > 0:
		return ok("the repository has CI, and the token can read its checks")
	case e.cfg.On(ticket.Merge) && agents.MergeMinRequiredChecks > 0:
		return fail(h.name+" has no workflow and no check on "+h.base+", and the gate merges nothing untested",
			"add a workflow that tests pull requests, name another CI's check in agents.required_checks, or run `bureau init --merge=false`")
	}
	return warn(h.name+" has no CI", "add a workflow that tests pull requests")
}

func (e *exam) protection(h *hub) Result {
	rules, err := h.protection()
	if err != nil {
		return failed(err, "check repo.base_branch")
	}
	if _, err := rules.Method(e.cfg.Agents.MergeStrategy); err != nil {
		return fail("the rules of "+h.base+" leave no merge method", "allow squash, merge or rebase")
	}
	switch {
	case len(rules.Required) == 0:
		return warn(h.base+" requires no check, so only bureau's own gate guards it",
			"require your CI under Settings, Rules (private repositories need a paid plan)")
	case rules.Reviews > 0:
		return ok("%s requires checks, and each pull request waits for a person's review", h.base)
	}
	return ok("%s requires checks", h.base)
}
