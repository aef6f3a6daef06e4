package stages

import (
	"cmp"
	"context"
	"fmt"
	"unicode/utf8"

	"bureau/pkg/convention"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// publishBuild opens or updates the pull request, and answers the comments that the build dealt with.
func publishBuild(ctx context.Context, j *Job, record *ticket.Record) error {
	if record.Outcome == ticket.Concluded {
		return publishResponse(ctx, j)
	}
	if record.Outcome != ticket.Finished || record.To == "" {
		return nil
	}
	record.Proposal = j.Ticket.Proposed(record.Proposal)
	if !j.Ticket.FirstBuild().Exists() { // a later summary tells only of its rework
		record.Proposal.Description = cmp.Or(record.Proposal.Description, record.Summary)
	}
	if hasPR(j) {
		if err := revisePR(ctx, j, record.Proposal, *record); err != nil {
			return err
		}
	}
	if err := openPR(ctx, j, *record); err != nil {
		return err
	}
	record.PR = j.PR.Number
	if gate.MayMarkReady(j.PR, j.Ticket) {
		if err := j.GitHub.MarkReady(ctx, j.PR); err != nil {
			return err
		}
	}
	if err := answerReviewComments(ctx, j, *record); err != nil {
		return err
	}
	record.Proposal = ticket.Proposal{} // GitHub has it, so the ticket need not repeat it
	return nil
}

// needPR fails unless the ticket has an open pull request. It replaces one
// that a finished build lacks, such as after a person closed it and resumed the ticket.
func needPR(ctx context.Context, j *Job) error {
	isOpen := j.PR != nil && j.PR.State == gate.StateOpen
	if err := needBranch(j); err != nil || isOpen {
		return err
	}
	built := j.Ticket.LastFinished(ticket.Build)
	if !built.Exists() {
		return missing(fault.NoPR, ticket.InBuild, "pull request")
	}
	err := openPR(ctx, j, built)
	if err == nil {
		j.PR, err = j.GitHub.PR(ctx, j.PR.Number)
	}
	return err
}

func hasPR(j *Job) bool { return j.PR != nil && j.PR.State != gate.StateClosed }

// openPR adopts the open pull request or opens one for a build, and links it on the ticket.
func openPR(ctx context.Context, j *Job, built ticket.Record) error {
	if !hasPR(j) {
		if err := createPR(ctx, j, built); err != nil {
			return err
		}
	}
	j.Ticket.PR = j.PR.Number
	return j.Linear.Link(ctx, j.PR.URL, fmt.Sprintf("Pull request #%d", j.PR.Number))
}

// createPR starts from the text of the closed pull request that it replaces, if there is one.
func createPR(ctx context.Context, j *Job, built ticket.Record) error {
	draft, err := draftPR(ctx, j, built.Proposal, built)
	if err != nil {
		return err
	}
	var words gate.Text
	if j.PR != nil && j.PR.Text().IsSealed() {
		words = j.PR.Text().Revised(draft, keyedTitle(j))
	} else {
		proposal := built.Proposal
		proposal.Description = cmp.Or(proposal.Description, j.Ticket.FirstBuild().Summary, built.Summary)
		if draft, err = draftPR(ctx, j, proposal, built); err != nil {
			return err
		}
		draft.Title = cmp.Or(draft.Title, plainTitle(j))
		words = draft.New()
	}
	opened, err := j.GitHub.CreatePR(ctx, j.Change.Branch, j.Tips.Base, words.Title, words.Body)
	if err == nil {
		j.PR, j.Ticket.PRState = opened, ticket.PROpenOrUnread
	}
	return err
}

// revisePR brings the pull request's text up to date, as of a record that may not be posted yet.
func revisePR(ctx context.Context, j *Job, proposal ticket.Proposal, latest ticket.Record) error {
	draft, err := draftPR(ctx, j, proposal, latest)
	if err != nil {
		return err
	}
	return applyDraft(ctx, j, draft)
}

// applyDraft writes only what has changed, since an edit can start CI again.
func applyDraft(ctx context.Context, j *Job, draft gate.Revision) error {
	if j.PR.Text().Revised(draft, keyedTitle(j)) == j.PR.Text() {
		return nil
	}
	// A person may have edited it while the agent ran.
	fresh, err := j.GitHub.PR(ctx, j.PR.Number)
	if err != nil {
		return err
	}
	return editPR(ctx, j, fresh, draft)
}

// editPR applies a draft to a pull request that was read a moment ago.
func editPR(ctx context.Context, j *Job, fresh *gate.PR, draft gate.Revision) error {
	words := fresh.Text()
	revised := words.Revised(draft, keyedTitle(j))
	fits := utf8.RuneCountInString(revised.Body) <= maxBody
	if revised != words && fits && fresh.State == gate.StateOpen {
		if err := j.GitHub.EditPR(ctx, fresh, revised); err != nil {
			return err
		}
		words = revised
	}
	j.PR.Title, j.PR.Body = words.Title, words.Body
	return nil
}

// draftPR makes a proposal safe to post, and adds the brief.
func draftPR(ctx context.Context, j *Job, proposal ticket.Proposal, latest ticket.Record) (draft gate.Revision, err error) {
	if err := needTips(ctx, j); err != nil {
		return draft, err
	}
	draft.Title = safeTitle(j, proposal.Title)
	if proposal.Description != "" {
		files := j.Git.Files(ctx, j.Tips.BaseTip)
		description := convention.Fill(convention.Templates(files), text.Head(proposal.Description, ticket.MaxDescription))
		if files.Err() != nil {
			return draft, files.Err()
		}
		draft.Description = github.Markdown(description, j.Ticket.Key)
	}
	draft.Brief, err = mergersBrief(ctx, j, latest)
	return draft, err
}

// needTips is for a run that only finishes another's writes, and so has fetched nothing.
func needTips(ctx context.Context, j *Job) (err error) {
	if j.Tips.Base == "" {
		j.Tips, err = j.Git.Fetch(ctx, j.Change.Branch)
	}
	return err
}

const maxTitle, maxBody = 240, 65_536 // characters

// safeTitle is "" for a title that would read as a person's wish to hold the merge.
func safeTitle(j *Job, title string) string {
	title = text.Line(github.Neutral(text.Line(title, maxTitle), j.Ticket.Key), maxTitle)
	if ticket.TitleSaysNotYet(title) {
		return ""
	}
	return title
}

// plainTitle is the title of a pull request whose builder gave none.
func plainTitle(j *Job) string {
	if title := text.Line(j.Ticket.Title, maxTitle); convention.IsConventional(title) {
		return text.Line(github.Neutral(title, j.Ticket.Key), maxTitle)
	}
	return keyedTitle(j)
}

func keyedTitle(j *Job) string {
	return text.Line(j.Ticket.Key+": "+github.Neutral(j.Ticket.Title, j.Ticket.Key), maxTitle)
}
