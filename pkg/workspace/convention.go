package workspace

import (
	"context"
	"strings"

	"bureau/pkg/convention"
)

// Recent gives the messages of the newest commits on a base branch. A pull request's merge gives its title.
func (c *Clone) Recent(ctx context.Context, tip string) (messages []string, err error) {
	const depth = 20
	for range depth {
		info, err := c.Commit(ctx, tip)
		if err != nil {
			return nil, err
		}
		switch subject, body, _ := strings.Cut(info.Message, "\n"); {
		case strings.HasPrefix(subject, "Merge pull request") && body != "":
			messages = append(messages, strings.TrimSpace(body))
		case !strings.HasPrefix(subject, "Merge "):
			messages = append(messages, info.Message)
		}
		if len(info.Parents) == 0 {
			break
		}
		tip = info.Parents[0]
	}
	return messages, nil
}

// CommitRules is what the operator's git settings and the base branch ask of a commit's message.
func (c *Clone) CommitRules(ctx context.Context) (rules convention.Commits, err error) {
	if tip := c.ref(baseRef); tip != "" {
		recent, err := c.Recent(ctx, tip)
		if err != nil {
			return rules, err
		}
		files := c.Files(ctx, tip)
		if rules = convention.ReadCommits(files, recent); files.Err() != nil {
			return rules, files.Err()
		}
	}
	rules.SignOff = rules.SignOff || c.opts.Checkout.signOff
	return rules, nil
}

// MergeBody makes the body of a commit that GitHub is to write follow the same rules as bureau's own.
func (c *Clone) MergeBody(ctx context.Context, body string) (string, error) {
	rules, err := c.CommitRules(ctx)
	return rules.Body(sanitizeMessage(body), c.author()), err
}

func (c *Clone) author() string {
	return c.opts.Checkout.AuthorName + " <" + c.opts.Checkout.AuthorEmail + ">"
}

// conform is the message that a commit gets.
func (c *Clone) conform(rules convention.Commits, message string) string {
	return rules.Conform(sanitizeMessage(message), c.author())
}
