package runner

import (
	"context"
	"strings"

	"bureau/pkg/merge"
	"bureau/pkg/ticket"
)

// merge sees a pull request through. It holds the claim on the base, so that
// nothing else of bureau's lands between its gate and its merge.
func (r *run) merge(ctx context.Context) (ticket.Record, error) {
	if err := r.needPR(ctx); err != nil {
		return ticket.Record{}, err
	}
	if r.s.MayMerge() {
		held, release, err := r.exclusively(ctx, "merge")
		if err != nil {
			return ticket.Record{}, err
		}
		defer release()
		ctx = held
	}
	return r.merger().Advance(ctx, r.mergeTarget())
}

func (r *run) merger() *merge.Merger {
	return &merge.Merger{Reader: merge.NewReader(r.Repo), Lease: r.lease, Alerts: r.Repo.Alerts, ReadTicket: r.Repo.Ticket, Warn: r.warn, Title: r.prTitle()}
}

func (r *run) mergeTarget() merge.Target { return merge.Target{PR: r.pr, Tips: r.tips, Ticket: r.s} }

// exclusively takes the claim on an act that one ticket at a time may do to the base.
func (r *run) exclusively(ctx context.Context, act string) (context.Context, func(), error) {
	lease, err := r.Repo.Git.Claim(ctx, act+"-"+strings.ReplaceAll(r.tips.Base, "/", "-"), "")
	if err != nil {
		return nil, nil, err
	}
	return lease.Context(), func() {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		r.warn(lease.Release(ctx))
	}, nil
}
