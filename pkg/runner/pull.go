package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// publishBuild opens the pull request, and answers the comments that the build dealt with.
func (r *run) publishBuild(ctx context.Context, record *ticket.Record) error {
	if record.Outcome != ticket.Finished || record.To == "" {
		return nil
	}
	if err := r.openPR(ctx, record.Summary); err != nil {
		return err
	}
	record.PR = r.pr.Number
	if r.pr.Draft {
		if err := r.Repo.GitHub.MarkReady(ctx, r.pr); err != nil {
			return err
		}
	}
	return r.answerRemarks(ctx, *record)
}

// openPR adopts the open pull request or opens one, and links it on the ticket.
func (r *run) openPR(ctx context.Context, summary string) (err error) {
	if r.pr == nil || r.pr.State == gate.StateClosed {
		if r.tips.Base == "" { // this run only finishes another's writes
			if r.tips, err = r.Repo.Git.Fetch(ctx, r.branch()); err != nil {
				return err
			}
		}
		// "skip" keeps Linear's GitHub integration from moving the ticket.
		body := fmt.Sprintf("%s\n%s\n\n---\nOpened by bureau for [%s](%s).\n\nskip %[3]s",
			gate.Marker("pr"), r.quote(summary), r.s.Key, r.ticketURL())
		if r.pr, err = r.Repo.GitHub.CreatePR(ctx, r.branch(), r.tips.Base, r.prTitle(), body); err != nil {
			return err
		}
		r.s.PRState = ticket.PROpenOrUnread
	}
	r.s.PR, r.note.Change.PR = r.pr.Number, r.pr.Number
	return r.Repo.Tickets.Attach(ctx, r.s.ID, r.pr.URL, fmt.Sprintf("Pull request #%d", r.pr.Number))
}

// ticketURL leaves out the slug, which repeats the title and any other ticket that it names.
func (r *run) ticketURL() string {
	if before, _, ok := strings.Cut(r.s.URL, "/"+r.s.Key); ok {
		return before + "/" + r.s.Key
	}
	return r.s.URL
}

func (r *run) prTitle() string {
	return text.Line(r.s.Key+": "+github.Neutral(r.s.Title, r.s.Key), 240)
}

// quote makes an agent's words safe for GitHub: no link, image, mention or keyword acts.
func (r *run) quote(words string) string {
	return text.Fence("text", github.Neutral(text.Head(words, 50_000), r.s.Key))
}

// needPR fails unless the ticket has an open pull request. It replaces one
// that a finished build lacks, such as after a person closed it and resumed the ticket.
func (r *run) needPR(ctx context.Context) error {
	if err := r.needBranch(); err != nil || r.pr != nil && r.pr.State == gate.StateOpen {
		return err
	}
	built := r.s.Round.Last(ticket.By(ticket.Build, ticket.Finished))
	if built.Outcome == "" {
		return missing(fault.NoPR, ticket.InBuild, "pull request")
	}
	err := r.openPR(ctx, built.Summary)
	if err == nil {
		r.pr, err = r.Repo.GitHub.PR(ctx, r.pr.Number)
	}
	return err
}

// answerRemarks replies once in each thread, and once in the conversation.
// Resolving a thread is left to whoever opened it.
func (r *run) answerRemarks(ctx context.Context, record ticket.Record) error {
	var threads []int64
	for _, sent := range r.s.Open(ticket.Build).Where(func(rec ticket.Record) bool { return rec.Cause == ticket.Remarks }) {
		for _, ref := range sent.As[ticket.ReviewComments]().Refs {
			_, thread, _ := strings.Cut(ref, "/")
			root, _ := strconv.ParseInt(thread, 10, 64)
			threads = append(threads, root)
		}
	}
	slices.Sort(threads)
	body := fmt.Sprintf("What was done, as of %s:\n\n%s", record.Commit, r.quote(record.Summary))
	for _, root := range slices.Compact(threads) {
		marker := fmt.Sprintf("reply: %s %d", record.ID, root)
		exists := slices.ContainsFunc(r.pr.Threads, func(t gate.ReviewThread) bool { return len(t.Comments) > 0 && t.Comments[0].ID == root })
		var err error
		switch {
		case r.pr.HasMarker(marker):
		case root == 0:
			err = r.Repo.GitHub.Comment(ctx, r.pr.Number, marker, body)
		case exists:
			err = r.Repo.GitHub.Reply(ctx, r.pr.Number, root, marker, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// publishReview shows the verdict to people. The gate never reads it back.
func (r *run) publishReview(ctx context.Context, record *ticket.Record) error {
	marker := "review: " + record.ID
	if r.pr == nil || r.pr.HasMarker(marker) || record.Cause == ticket.Missing || record.Cause == ticket.Unreviewed ||
		record.Outcome != ticket.Finished && record.Outcome != ticket.Rework {
		return nil
	}
	words := record.Summary + "\n"
	for _, finding := range record.Findings {
		words += "\n" + finding.String()
	}
	return r.Repo.GitHub.Comment(ctx, r.pr.Number, marker, fmt.Sprintf("**%s** at %s\n\n%s", record.Title, record.Commit, r.quote(words)))
}
