package merge

import (
	"cmp"
	"context"
	"fmt"

	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/markdown"
)

// commitMessage is the merge commit's: the pull request's own title and description, as plain text.
func (m *Merger) commitMessage(ctx context.Context, t Target) (title, body string, err error) {
	title = t.PR.Title
	if gate.SkipsCI(title) {
		title = github.Neutral(title, t.Ticket.Key)
	}
	description := cmp.Or(markdown.FromGitHub(t.PR.Text().Description()), t.Ticket.FirstBuild().Summary)
	body, err = m.Reader.Git.MergeBody(ctx, github.Neutral(description, t.Ticket.Key))
	return fmt.Sprintf("%s (#%d)", title, t.PR.Number), body, err
}
