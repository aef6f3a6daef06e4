package runner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"bureau/pkg/config"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// changeOn is the change that lives on a branch, or none if there is no branch.
func changeOn(branch, specsDir string) stages.Change {
	if branch == "" {
		return stages.Change{}
	}
	return stages.Change{Branch: branch, SpecDir: path.Join(specsDir, path.Base(branch))}
}

// markedChange is the change that the ticket's records name, or none.
func markedChange(s *ticket.Snapshot, cfg *config.Config) stages.Change {
	change := changeOn(s.Branch, cfg.Repo.SpecsDir)
	change.SpecDir, change.PR = cmp.Or(s.SpecDir, change.SpecDir), s.PR
	return change
}

// chooseChange reads the tips, and chooses the change if the ticket has none. A branch
// that no record names is someone else's, so a new one takes the first name that is free.
func chooseChange(ctx context.Context, r *repo.Repo, s *ticket.Snapshot) (stages.Change, workspace.Tips, error) {
	if s.Branch != "" {
		tips, err := r.Git.Fetch(ctx, s.Branch)
		return markedChange(s, r.Config), tips, err
	}
	for try := 1; ; try++ {
		name := path.Join(r.Config.Repo.BranchPrefix, branchName(s, try))
		if tips, err := r.Git.Fetch(ctx, name); err != nil || tips.Head == "" {
			return changeOn(name, r.Config.Repo.SpecsDir), tips, err
		}
	}
}

// couldHaveChosen reports whether bureau gives this ticket's branches such names.
func couldHaveChosen(s *ticket.Snapshot, cfg *config.Config, branch string) bool {
	_, number, _ := strings.Cut(s.Key, "-")
	return strings.HasPrefix(branch, path.Join(cfg.Repo.BranchPrefix, number+"-"))
}

// isForOldBranch reports whether the record is of work on a branch that a person's marker has replaced.
func isForOldBranch(s *ticket.Snapshot, record ticket.Record, branch string) bool {
	isAboutWork := !record.Stage.Info().OnRequest && record.Outcome != ticket.Merged
	return isAboutWork && branch != "" && s.Branch != "" && branch != s.Branch
}

// costOnly is what is left of such a record: a person's marker wins.
func costOnly(s *ticket.Snapshot, record ticket.Record, branch string) ticket.Record {
	left := interrupted(fmt.Sprintf("The ticket's branch is now %s. Any work of this run is on a branch whose name begins with %s.", s.Branch, branch))
	left.ID, left.Stage, left.Repo, left.Visit, left.USD = record.ID, record.Stage, record.Repo, record.Visit, record.USD
	return left
}

// slugWords begin with a letter. A number after a hyphen could read as
// another ticket's id, and Linear would link that ticket.
var slugWords = regexp.MustCompile(`[a-z][a-z0-9]*`)

// branchName names a new branch, without its prefix. Tries count from 1.
func branchName(s *ticket.Snapshot, try int) string {
	_, number, _ := strings.Cut(s.Key, "-")
	words := cmp.Or(s.Filing().As[ticket.Origin]().Slug, s.Title)
	slug := strings.Join(slugWords.FindAllString(strings.ToLower(text.Redact(words)), -1), "-")
	slug = cmp.Or(strings.Trim(slug[:min(len(slug), 48)], "-"), "ticket")
	// Numbers repeat across teams, and a name that was used before would lead to that ticket's pull request.
	if teams := s.Rules.Teams; len(teams) > 1 && !strings.EqualFold(s.Team, teams[0].Key) {
		slug = strings.ToLower(s.Team) + "-" + slug
	}
	if round := s.RoundNumber(); round > 1 {
		slug += fmt.Sprintf("-round%d", round)
	}
	if try > 1 {
		slug += fmt.Sprintf("-v%d", try)
	}
	return number + "-" + slug
}
