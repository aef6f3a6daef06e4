package runner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Change says where a ticket's work goes. The first run chooses it, and keeps
// it in the claim's note until a record's marker names the branch. So neither a
// new title nor a kill can move the work. It is part of a stored format.
type Change struct {
	Branch  string `json:"branch"`
	SpecDir string `json:"spec_dir"`
	PR      int    `json:"pr,omitempty"` // 0 until one is opened
}

// changeOn is the change that lives on a branch, or none if there is no branch.
func changeOn(branch, specsDir string) Change {
	if branch == "" {
		return Change{}
	}
	return Change{Branch: branch, SpecDir: path.Join(specsDir, path.Base(branch))}
}

func (r *run) branch() string  { return r.note.Change.Branch }
func (r *run) specDir() string { return r.note.Change.SpecDir }

// markedChange is the change that the ticket's records name, or none.
func (r *run) markedChange() Change {
	change := changeOn(r.s.Branch, r.Repo.Config.Repo.SpecsDir)
	change.PR = r.s.PR
	return change
}

// couldHaveChosen reports whether bureau gives this ticket's branches such names.
func (r *run) couldHaveChosen(branch string) bool {
	_, number, _ := strings.Cut(r.s.Key, "-")
	return strings.HasPrefix(branch, path.Join(r.Repo.Config.Repo.BranchPrefix, number+"-"))
}

// unlessRemarked gives the record of work on a branch. If the ticket's marker
// names another by now, all that is left of it is its cost: a person's marker wins.
func (r *run) unlessRemarked(record ticket.Record, branch string) (_ ticket.Record, remarked bool) {
	isAboutWork := record.Stage != ticket.Answer && record.Stage != ticket.Deploy && record.Outcome != ticket.Merged
	if branch == "" || r.s.Branch == "" || branch == r.s.Branch || !isAboutWork {
		return record, false
	}
	left := interrupted(fmt.Sprintf("The ticket's branch is now %s. Any work of this run is on a branch whose name begins with %s.", r.s.Branch, branch))
	left.ID, left.Stage, left.Repo, left.Visit, left.USD = record.ID, record.Stage, record.Repo, record.Visit, record.USD
	return left, true
}

// fetch reads the tips, and chooses the change if the ticket has none. A branch
// that no marker names is someone else's, so a new one takes the first name that is free.
func (r *run) fetch(ctx context.Context) (err error) {
	if r.s.Branch != "" {
		r.note.Change = r.markedChange()
		r.tips, err = r.Repo.Git.Fetch(ctx, r.s.Branch)
		return err
	}
	for try := 1; ; try++ {
		name := path.Join(r.Repo.Config.Repo.BranchPrefix, branchName(r.s, try))
		if r.tips, err = r.Repo.Git.Fetch(ctx, name); err != nil {
			return err
		}
		if r.tips.Head == "" {
			r.note.Change = changeOn(name, r.Repo.Config.Repo.SpecsDir)
			return nil
		}
	}
}

// slugWords begin with a letter. A number after a hyphen could read as
// another ticket's id, and Linear would link that ticket.
var slugWords = regexp.MustCompile(`[a-z][a-z0-9]*`)

// branchName names a new branch, without its prefix. Tries count from 1.
func branchName(s *ticket.Snapshot, try int) string {
	_, number, _ := strings.Cut(s.Key, "-")
	slug := strings.Join(slugWords.FindAllString(strings.ToLower(text.Redact(s.Title)), -1), "-")
	slug = cmp.Or(strings.Trim(slug[:min(len(slug), 48)], "-"), "ticket")
	if reopened := s.Records.Where(ticket.Is(ticket.Reopened)); len(reopened) > 0 {
		slug += fmt.Sprintf("-round%d", len(reopened)+1)
	}
	if try > 1 {
		slug += fmt.Sprintf("-v%d", try)
	}
	return number + "-" + slug
}
