package merge

import (
	"context"
	"slices"

	"bureau/pkg/workspace"
)

// purged lists the commits that the head would bring back to the base after a
// force-push took them off it, newest first. GitHub remembers the tips that were
// replaced, so the answer does not depend on what this machine has seen.
func (r *Reader) purged(ctx context.Context, t Target) (purged []string, err error) {
	ahead, err := r.Git.Ahead(ctx, t.Tips.BaseTip, t.Tips.Head)
	if err != nil {
		return nil, err
	}
	// A merge only joins other commits, and each of those is asked about itself.
	mayBeForeign := func(c workspace.Revision) bool { return !c.IsMerge && (t.Ticket == nil || !t.Ticket.Made(c.ID)) }
	if !slices.ContainsFunc(ahead, mayBeForeign) {
		return nil, nil
	}
	formerTips, err := r.GitHub.ReplacedTips(ctx, t.Tips.Base)
	if err != nil {
		return nil, err
	}
	// The pull request's own copy of the base covers a force-push that GitHub has yet to list.
	if t.PR.Base == t.Tips.Base && t.PR.EarlierBase != t.Tips.BaseTip {
		formerTips = append(formerTips, t.PR.EarlierBase)
	}
	purged, err = r.Git.Purged(ctx, t.Tips, formerTips)
	if err != nil || len(purged) == 0 {
		return nil, err
	}
	if harmless, err := r.onlyReworded(ctx, t, purged); harmless || err != nil {
		return nil, err
	}
	return purged, nil
}

// onlyReworded reports whether the base still has all that the purged commits
// changed, as after an amended message. A squash then brings nothing back.
func (r *Reader) onlyReworded(ctx context.Context, t Target, purged []string) (bool, error) {
	rules, err := r.GitHub.Protection(ctx, t.Tips.Base)
	if method, _ := rules.Method(r.Policy.Method); err != nil || method != "squash" || rules.Queue || t.PR.Queue.Required {
		return false, err
	}
	for _, commit := range purged {
		if harmless, err := r.Git.AddsNothing(ctx, t.Tips.BaseTip, commit); !harmless {
			return false, err
		}
	}
	return true, nil
}
