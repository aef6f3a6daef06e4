package repo

import (
	"context"
	"time"

	"bureau/pkg/ticket"
)

// Recent gives this repository's tickets that gained records since then, on
// any machine. Each holds only its key, its title and those records.
func (r *Repo) Recent(ctx context.Context, since time.Time) (recent []*ticket.Snapshot, err error) {
	threads, err := r.Tickets.ThreadsSince(ctx, since, ticket.InEveryRecord)
	rules := r.Rules()
	for _, t := range threads {
		s := ticket.Read(t, rules)
		s.Records = s.Records.InRepo(r.Name)
		if len(s.Records) > 0 {
			recent = append(recent, s)
		}
	}
	return recent, err
}
