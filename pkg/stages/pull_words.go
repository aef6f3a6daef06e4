package stages

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync"

	"bureau/pkg/convention"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/markdown"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// This file has the builder's side of a pull request's words: what it is shown
// in order to write them, and how new ones mend a check that they failed.

// prNumber is what a merge adds to a title.
var prNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` \(#\d+\)$`) })

// conventionSections shows the builder how this repository words a change, and what the pull request says so far.
func conventionSections(ctx context.Context, j *Job) string {
	files := j.Git.Files(ctx, j.Tips.BaseTip)
	templates := strings.Join(convention.Templates(files), "\n\n(Or, for another kind of change:)\n\n")
	recent, err := j.Git.Recent(ctx, j.Tips.BaseTip)
	j.Frame.Warn(cmp.Or(err, files.Err()))
	var titles strings.Builder
	for _, message := range recent[:min(len(recent), 8)] {
		subject, _, _ := strings.Cut(message, "\n")
		titles.WriteString(text.Line(prNumber().ReplaceAllString(subject, ""), 120) + "\n")
	}
	heading := "Recent titles in this repository"
	if convention.ReadCommits(files, recent).Conventional {
		heading += ", which asks for conventional commits"
	}
	all := section("The pull request template", text.Head(templates, maxDocument)) + section(heading, titles.String())
	if j.PR != nil {
		// Only someone with write access can have edited it. Escapes that the builder copied would be escaped again.
		description := markdown.FromGitHub(j.PR.Text().Description())
		all += section("The pull request's title and description so far", j.PR.Title+"\n\n"+text.Head(description, maxDocument))
	}
	return all
}

// saveBuild commits the builder's work, and lets its new words mend red CI.
func saveBuild(ctx context.Context, j *Job, report ticket.Report) (workspace.Saved, error) {
	usual := plainTitle(j)
	if j.Ticket.FirstBuild().Exists() {
		usual = j.Ticket.Key + ": rework"
	}
	return saveWithWords(ctx, j, report, usual, j.Ticket.OpenChangeRequest())
}

// saveWithWords commits under the report's message, or else the usual one. red is the record that sent the work back, if any.
func saveWithWords(ctx context.Context, j *Job, report ticket.Report, usual string, red ticket.Record) (workspace.Saved, error) {
	given := cmp.Or(github.Neutral(strings.TrimSpace(report.CommitMessage), j.Ticket.Key), safeTitle(j, report.Title))
	saved, err := j.Tree.SaveAs(ctx, cmp.Or(given, usual))
	if err != nil || report.Outcome != ticket.Finished || red.Cause != ticket.RedCI || j.PR == nil {
		return saved, err
	}
	commit, err := mendWithWords(ctx, j, red, report, saved, given)
	saved.Commit = cmp.Or(commit, saved.Commit)
	return saved, err
}

// mendWithWords applies the builder's new title, description or commit message to
// a pull request whose CI is red. It gives the branch's new commit, if that takes one.
func mendWithWords(ctx context.Context, j *Job, red ticket.Record, report ticket.Report, saved workspace.Saved, message string) (commit string, err error) {
	failed := red.As[ticket.FailedCI]()
	failed.Text = cmp.Or(failed.Text, j.PR.Text().Digest())
	draft, err := draftPR(ctx, j, j.Ticket.Proposed(report.Proposal), ticket.Record{})
	if err != nil {
		return "", err
	}
	// The edit comes before the push, since a workflow reads the text as it was when the push set it off.
	if err := applyDraft(ctx, j, gate.Revision{Title: draft.Title, Description: draft.Description}); err != nil {
		return "", err
	}
	sameFiles, err := j.Git.CarriesOver(ctx, cmp.Or(red.Commit, j.Tips.Head), saved.Commit, j.Tips.BaseTip)
	if err != nil {
		return "", err
	}
	onlyNewText := sameFiles && j.PR.Text().Digest() != failed.Text
	onlyNewMessage := sameFiles && cmp.Or(report.CommitMessage, saved.Amended) != ""
	blamesCommits := failed.Commits && (sameFiles || message != "")
	mayBeCommits := onlyNewText && !failed.NamesText
	if onlyNewMessage || blamesCommits || mayBeCommits {
		commit, err = j.Tree.Reword(ctx, cmp.Or(saved.Amended, message, j.PR.Title), j.Ticket.Pushes())
	}
	if err != nil || commit != "" || !onlyNewText {
		return commit, err
	}
	// A rerun would be given the old text again, and few workflows start on an edit.
	return j.Tree.AddEmptyCommit(ctx, j.PR.Title+"\n\nThe pull request was reworded, so its checks run again.")
}

// keptPersonsTitle reports, after mendWithWords, whether the proposal's title was passed over for a person's.
func keptPersonsTitle(j *Job, proposal ticket.Proposal) bool {
	title := safeTitle(j, proposal.Title)
	return j.PR != nil && title != "" && title != j.PR.Title
}
