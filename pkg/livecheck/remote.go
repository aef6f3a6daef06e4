package livecheck

import (
	"context"
	"errors"
	"fmt"

	"bureau/pkg/clock"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/repo"
	"bureau/pkg/workspace"
)

// This file checks claims, the branch and the pull request.

// claimName is no ticket's id, so no dispatcher adopts the claim.
func (r *run) claimName() string { return "live-check-" + r.folder.id() }

func (r *run) branch() string { return branchName(r.repo.Config, r.folder.id()) }

func (r *run) claim(ctx context.Context) Result {
	if err := r.repo.Connect(); err != nil {
		return unanswered(err)
	}
	if err := r.folder.intend(func(n *note) { n.Claim = r.claimName() }); err != nil {
		return unanswered(err)
	}
	var err error
	r.lease, err = r.repo.Git.Claim(r.ctx, r.claimName(), "")
	if err == nil {
		r.claims = append(r.claims, r.lease.Commit())
		err = r.lease.SetNote(ctx, claimNote)
	}
	if err != nil {
		return fail("a claim could not be pushed and renewed, so no stage could start",
			"give bureau's login the right to push, and exempt refs/bureau/ from the repository's push rules and hooks").because(err)
	}
	r.claims = append(r.claims, r.lease.Commit())
	return ok("a claim was pushed and renewed")
}

const claimNote = `{"version":2}`

// fetchClaim looks from an empty clone, as a second machine would.
func (r *run) fetchClaim(ctx context.Context) Result {
	other, err := repo.New(ctx, r.repo.Config)
	if err != nil {
		return unanswered(err)
	}
	other.Dir, other.WorkDir = r.folder.path("second-machine"), ""
	defer other.Close()
	if err := other.Connect(); err != nil {
		return unanswered(err)
	}
	const fix phrase = "let the server, and any proxy or mirror before it, show and serve refs/bureau/"
	claims, err := other.Git.Claims(ctx)
	if err != nil {
		return fail("another clone cannot fetch a claim", fix).because(err)
	}
	if claims[r.claimName()].Note != claimNote {
		return fail("another clone does not see the claim, so two machines could work on one ticket", fix)
	}
	return ok("another clone fetched the claim and its note")
}

// pushBranch pushes twice, since a ruleset may allow a new branch and forbid its update.
func (r *run) pushBranch(ctx context.Context) Result {
	tips, err := r.repo.Git.Fetch(ctx, r.branch())
	if err != nil {
		return unanswered(err)
	}
	r.base = tips.Base
	if err := r.folder.intend(func(n *note) { n.Branch, n.Base = r.branch(), tips.BaseTip }); err != nil {
		return unanswered(err)
	}
	head, parent := "", tips.BaseTip
	for _, subject := range []string{"Try a new branch", "Try a second push"} {
		commit, err := r.repo.Git.EmptyCommit(ctx, parent, subject)
		if err != nil {
			return fail("no commit could be made", "check user.name, user.email and the signing key in git's settings").because(err)
		}
		head, err = r.lease.Push(ctx, workspace.Push{Branch: r.branch(), Commit: commit, From: head})
		if err != nil {
			return fail("a branch could not be created and updated in one atomic push with the claim",
				"exempt branches under repo.branch_prefix from the repository's rulesets, let bureau's login bypass them, or choose another prefix").because(err)
		}
		parent, r.claims = head, append(r.claims, r.lease.Commit())
	}
	return ok("a branch under repo.branch_prefix was created and updated, each in one atomic push with the claim")
}

func (r *run) openDraft(ctx context.Context) Result {
	if len(r.tickets) == 0 {
		return skip("ticket")
	}
	t := r.tickets[0].peek()
	if err := r.reread(ctx, t); err != nil {
		return unanswered(err)
	}
	r.stateAtOpen = t.State
	if err := r.folder.intend(func(n *note) { n.Draft = true }); err != nil {
		return unanswered(err)
	}
	words := gate.Revision{
		Title:       t.Key + ": " + ticketTitle + ", do not merge",
		Description: "`bureau doctor --live` opened this draft to try its connection, and closes it within minutes. It changes nothing.",
		Brief:       fmt.Sprintf("Opened by bureau for [%s](%s).\n\nskip %[1]s", t.Key, t.URL),
	}.New()
	pr, err := r.repo.GitHub.CreateDraft(ctx, r.branch(), r.base, words.Title, words.Body)
	switch {
	case errors.Is(err, github.ErrNoDrafts):
		return notTried("this repository has no drafts, and the check opens nothing that could be merged", "watch your first ticket's pull request open")
	case err != nil:
		return fail("no pull request could be opened", "give bureau's token or App the right to write pull requests").because(err)
	}
	if _, err := r.repo.GitHub.PR(ctx, pr.Number); err != nil {
		return fail("a pull request cannot be read as the gate reads it", "give bureau's token or App the right to read pull requests; if it has, "+reportIt).because(err)
	}
	if err := r.repo.Tickets.Attach(ctx, t.ID, pr.URL, fmt.Sprintf("Pull request #%d", pr.Number)); err != nil {
		return fail("Linear took no link to the pull request", "give bureau's key or app the right to write to the team").because(err)
	}
	r.pr = pr
	return ok("a draft was opened, read and attached to the ticket")
}

func (r *run) skipAtOpen(ctx context.Context) Result {
	const fix phrase = `set every pull request automation to "No action" in the team's workflow settings in Linear`
	clock.Sleep(ctx, settleTime(r.repo.Config))
	t := r.tickets[0].peek()
	if err := r.reread(ctx, t); err != nil {
		return unanswered(err)
	}
	// Most automations pass over a draft, so a link shows what would happen to a real pull request.
	switch isLinked, err := r.repo.Tickets.IsLinkedByGitHub(ctx, t.ID); {
	case err != nil:
		return unanswered(err)
	case t.State != r.stateAtOpen:
		return fail("opening a pull request moved its ticket, in spite of `skip`", fix).about("it went to " + t.StateName)
	case isLinked && len(t.team.Automations) > 0:
		return fail("Linear linked the pull request in spite of `skip`, so the team's automations would move real tickets", fix)
	case isLinked:
		return ok("Linear linked the pull request in spite of `skip`, but the team has no automation that would move a ticket")
	}
	return ok("with the key in the title and bureau's attachment, Linear neither linked the draft nor moved the ticket")
}

// claimCI runs after the waits, so that CI has had time to report.
func (r *run) claimCI(ctx context.Context) Result {
	for _, commit := range r.claims {
		ci, err := r.repo.GitHub.CI(ctx, commit)
		if err != nil {
			return fail("CI's results cannot be read", "use `gh auth login`, a classic token or a GitHub App that may read checks, statuses and actions").because(err)
		}
		if len(ci.CheckRuns)+len(ci.WorkflowRuns)+len(ci.Statuses) > 0 {
			return fail("pushing a claim starts CI, and every running stage renews its claim about once a minute",
				"have that CI build only branches, tags and pull requests, or pass over refs/bureau/").about("see commit " + commit)
		}
	}
	return ok("no CI reported on the claim's commits")
}

func (r *run) releaseClaim(ctx context.Context) Result {
	err := r.lease.Release(ctx)
	if err != nil {
		return fail("a claim could not be deleted, so other machines would wait for each to expire",
			"exempt refs/bureau/ from the repository's rules against deletion").because(err)
	}
	return ok("the claim was deleted")
}
