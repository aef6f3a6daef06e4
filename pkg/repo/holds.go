package repo

import (
	"context"
	"strings"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// recallHoldsFor bounds the search. Each new ticket names the holding labels again, renamed or not.
const recallHoldsFor = 90 * 24 * time.Hour

// recordedHolds is what any machine has recorded of the holding labels. It has a
// client of its own, since the repository's cannot read before it has this answer.
func recordedHolds(ctx context.Context, cfg *config.Config, auth linear.Auth) (words []string, err error) {
	client := linear.New(linearOptions(cfg, auth))
	comments, err := client.CommentsSince(ctx, time.Now().Add(-recallHoldsFor), ticket.InEveryHolds)
	rules := &ticket.Rules{Self: client.Viewer(), Trusted: cfg.Linear.TrustedAuthors}
	for _, record := range ticket.Read(&ticket.Ticket{Comments: comments}, rules).Records {
		words = append(words, strings.Fields(record.Holds)...)
	}
	return words, err
}
