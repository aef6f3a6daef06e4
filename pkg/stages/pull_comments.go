package stages

import (
	"context"
	"fmt"
	"slices"

	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// quote makes an agent's words safe for a comment on GitHub.
func quote(j *Job, words string) string {
	return github.Markdown(text.Head(words, 25_000), j.Ticket.Key)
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
	for _, root := range slices.Compact(threads) {
		marker := fmt.Sprintf("reply: %s %d", record.ID, root)
		exists := slices.ContainsFunc(j.PR.Threads, func(t gate.ReviewThread) bool { return len(t.Comments) > 0 && t.Comments[0].ID == root })
		var err error
		switch {
		case j.PR.HasMarker(marker):
		case root == 0:
			err = j.GitHub.Comment(ctx, j.PR.Number, marker, fmt.Sprintf("What was done, as of %s:\n\n%s", record.Commit, quote(j, record.Summary)))
		case exists:
			err = j.GitHub.Reply(ctx, j.PR.Number, root, marker, replyIn(j, root, record))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replyIn never passes the summary off as an answer, since the builder may have overlooked the thread.
func replyIn(j *Job, thread int64, record ticket.Record) string {
	if answer := record.Proposal.ReplyTo(thread); answer != "" {
		return fmt.Sprintf("%s\n\nAs of %s.", quote(j, answer), record.Commit)
	}
	return fmt.Sprintf("The builder gave this thread no answer of its own, so check that it is dealt with. Its summary, as of %s:\n\n%s",
		record.Commit, quote(j, record.Summary))
}

// publishReview shows the verdict to people. The gate never reads it back.
func publishReview(ctx context.Context, j *Job, record *ticket.Record) error {
	reviewed := record.Cause != ticket.Missing && record.Cause != ticket.Unreviewed
	isVerdict := record.Outcome == ticket.Finished || record.Outcome == ticket.Rework
	if !reviewed || !isVerdict || j.PR == nil {
		return nil
	}
	// A build that a person overruled still holds what it had to say.
	draft, err := draftPR(ctx, j, j.Ticket.LastFinished(ticket.Build).Proposal, *record)
	if err != nil {
		return err
	}
	var fresh *gate.PR
	if marker := "review: " + record.ID; !j.PR.HasMarker(marker) {
		body := fmt.Sprintf("**%s** at %s\n\n%s\n", record.Title, record.Commit, quote(j, record.Summary))
		for _, finding := range record.Findings {
			body += "\n- " + inline(j, finding.String(), 1500)
		}
		if fresh, err = j.GitHub.CommentAndRead(ctx, j.PR, marker, body); err != nil {
			return err
		}
	}
	switch {
	case record.Outcome != ticket.Finished: // the build that follows brings the brief up to date
		return nil
	case fresh != nil:
		return editPR(ctx, j, fresh, draft)
	}
	return applyDraft(ctx, j, draft)
}
