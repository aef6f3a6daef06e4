package stages

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// publishBuild opens the pull request, and answers the comments that the build dealt with.
func publishBuild(ctx context.Context, j *Job, record *ticket.Record) error {
	if record.Outcome != ticket.Finished || record.To == "" {
		return nil
	}
	if err := openPR(ctx, j, record.Summary); err != nil {
		return err
	}
	record.PR = j.PR.Number
	if gate.MayMarkReady(j.PR, j.Ticket) {
		if err := j.GitHub.MarkReady(ctx, j.PR); err != nil {
			return err
		}
	}
	return answerReviewComments(ctx, j, *record)
}

// openPR adopts the open pull request or opens one, and links it on the ticket.
func openPR(ctx context.Context, j *Job, summary string) (err error) {
	if j.PR == nil || j.PR.State == gate.StateClosed {
		if j.Tips.Base == "" { // this run only finishes another's writes
			j.Tips, err = j.Git.Fetch(ctx, j.Change.Branch)
			if err != nil {
				return err
			}
		}
		body := gate.Description(quote(j, summary), j.Ticket.Key, ticketURL(j))
		j.PR, err = j.GitHub.CreatePR(ctx, j.Change.Branch, j.Tips.Base, prTitle(j), body)
		if err != nil {
			return err
		}
		j.Ticket.PRState = ticket.PROpenOrUnread
	}
	j.Ticket.PR = j.PR.Number
	return j.Linear.Link(ctx, j.PR.URL, fmt.Sprintf("Pull request #%d", j.PR.Number))
}

// ticketURL leaves out the slug, which repeats the title and any other ticket that it names.
func ticketURL(j *Job) string {
	if before, _, ok := strings.Cut(j.Ticket.URL, "/"+j.Ticket.Key); ok {
		return before + "/" + j.Ticket.Key
	}
	return j.Ticket.URL
}

func prTitle(j *Job) string {
	return text.Line(j.Ticket.Key+": "+github.Neutral(j.Ticket.Title, j.Ticket.Key), 240)
}

// quote makes an agent's words safe for GitHub: no link, image, mention or keyword acts.
func quote(j *Job, words string) string {
	return text.Fence("text", github.Neutral(text.Head(words, 50_000), j.Ticket.Key))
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
	err := openPR(ctx, j, built.Summary)
	if err == nil {
		j.PR, err = j.GitHub.PR(ctx, j.PR.Number)
	}
	return err
}

// answerReviewComments replies once in each thread, and once in the conversation.
// Resolving a thread is left to whoever opened it.
func answerReviewComments(ctx context.Context, j *Job, record ticket.Record) error {
	var threads []int64
	for _, sent := range j.Ticket.Open(ticket.Build) {
		for _, ref := range slices.Concat(sent.As[ticket.ReviewComments]().Refs, sent.As[ticket.Screening]().Refs) {
			threads = append(threads, gate.ThreadOf(ref))
		}
	}
	slices.Sort(threads)
	body := fmt.Sprintf("What was done, as of %s:\n\n%s", record.Commit, quote(j, record.Summary))
	for _, root := range slices.Compact(threads) {
		marker := fmt.Sprintf("reply: %s %d", record.ID, root)
		exists := slices.ContainsFunc(j.PR.Threads, func(t gate.ReviewThread) bool { return len(t.Comments) > 0 && t.Comments[0].ID == root })
		var err error
		switch {
		case j.PR.HasMarker(marker):
		case root == 0:
			err = j.GitHub.Comment(ctx, j.PR.Number, marker, body)
		case exists:
			err = j.GitHub.Reply(ctx, j.PR.Number, root, marker, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// publishReview shows the verdict to people. The gate never reads it back.
func publishReview(ctx context.Context, j *Job, record *ticket.Record) error {
	marker := "review: " + record.ID
	reviewed := record.Cause != ticket.Missing && record.Cause != ticket.Unreviewed
	isVerdict := record.Outcome == ticket.Finished || record.Outcome == ticket.Rework
	if !reviewed || !isVerdict || j.PR == nil || j.PR.HasMarker(marker) {
		return nil
	}
	words := record.Summary + "\n"
	for _, finding := range record.Findings {
		words += "\n" + finding.String()
	}
	return j.GitHub.Comment(ctx, j.PR.Number, marker, fmt.Sprintf("**%s** at %s\n\n%s", record.Title, record.Commit, quote(j, words)))
}
