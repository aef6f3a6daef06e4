package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// appPermissions is what a GitHub App needs. Without one that is optional, only some tickets stop.
var appPermissions = []struct {
	key, level, name, purpose string
	optional                  bool
}{
	{"contents", "write", "Contents", "push and merge", false},
	{"pull_requests", "write", "Pull requests", "open pull requests and reply", false},
	{"checks", "read", "Checks", "read CI", false},
	{"statuses", "read", "Commit statuses", "read CI", false},
	{"actions", "read", "Actions", "read workflow runs and their logs", false},
	{"actions", "write", "Actions", "run a cancelled job again", true},
	{"workflows", "write", "Workflows", "push a branch that changes a workflow", true},
}

// gitHubApp does not need the github check to pass, since a missing permission may be why it fails.
func (c *checker) gitHubApp() Result {
	if !c.cfg.HasGitHubApp() {
		return ok("not used: bureau acts with a person's token")
	}
	gh, _ := c.gitHub()
	if gh == nil {
		return skip("github")
	}
	installation, err := gh.client.Installation(c.ctx)
	if err != nil {
		return skip("github")
	}
	var missing, wanted []string
	report := warn
	for _, need := range appPermissions {
		if has := installation.Permissions[need.key]; has == need.level || has == "write" {
			continue
		}
		missing = append(missing, fmt.Sprintf("%s: %s (to %s)", need.name, need.level, need.purpose))
		wanted = append(wanted, need.name)
		if !need.optional {
			report = fail
		}
	}
	if len(missing) > 0 {
		return report(installation.Bot()+" lacks "+list(missing),
			"grant "+list(slices.Compact(wanted))+" under Permissions & events in the App's settings, then accept the change at "+installation.URL)
	}
	return ok("bureau acts as %s, with every permission that it needs", installation.Bot())
}

// reviews says when the approvals that the base demands could never be given.
func (c *checker) reviews(gh *gitHubRepo) Result {
	rules, err := gh.client.ReviewRules(c.ctx, gh.base)
	switch {
	case err != nil:
		return warn("the review rules of "+gh.base+" cannot be read: "+err.Error(), "check repo.base_branch and the token's rights")
	case rules.Count == 0 && !rules.CodeOwners:
		return ok("%s requires no review", gh.base)
	}
	author, others, err := gh.client.Approvers(c.ctx)
	if err != nil {
		return warn("who may approve cannot be read: "+err.Error(), "check that enough people besides bureau's account have write access")
	}
	fix := "give more people write access, or require fewer reviews"
	if !gh.client.IsApp() {
		fix = "have bureau act as a GitHub App, so that your own approval counts (docs/github-app.md); or " + fix
	}
	if len(others) < rules.Count {
		report := warn // a person who merges by hand may be allowed to bypass the rule
		if c.cfg.On(ticket.Merge) {
			report = fail
		}
		return report(fmt.Sprintf("required reviews can never be met: %s needs %d, %s cannot approve its own pull requests, and others with write access number %d",
			gh.base, rules.Count, author, len(others)), fix)
	}
	if paths := ownedByNoneOf(others, c.codeOwners()); rules.CodeOwners && len(paths) > 0 {
		return warn(fmt.Sprintf("no code owner could ever approve a change to %s: each is %s, who opens the pull request, or has no write access", list(paths), author),
			"name another owner in CODEOWNERS; or "+fix)
	}
	return ok("%d people can give the approvals that %s requires", len(others), gh.base)
}

// codeOwners is the text of the file that GitHub would use.
func (c *checker) codeOwners() string {
	for _, dir := range []string{".github", ".", "docs"} {
		if data, err := os.ReadFile(filepath.Join(c.cfg.Root, dir, "CODEOWNERS")); err == nil {
			return string(data)
		}
	}
	return ""
}

// ownedByNoneOf lists the patterns that have owners, none of whom can be among these people.
func ownedByNoneOf(people []string, codeOwners string) (patterns []string) {
	mayApprove := func(owner string) bool {
		login, isAccount := strings.CutPrefix(owner, "@")
		if isTeamOrEmail := !isAccount || strings.Contains(login, "/"); isTeamOrEmail {
			return len(people) > 0
		}
		return slices.ContainsFunc(people, func(person string) bool { return strings.EqualFold(person, login) })
	}
	for line := range strings.Lines(codeOwners) {
		rule, _, _ := strings.Cut(line, "#")
		if words := strings.Fields(rule); len(words) > 1 && !slices.ContainsFunc(words[1:], mayApprove) {
			patterns = append(patterns, words[0])
		}
	}
	return patterns
}
