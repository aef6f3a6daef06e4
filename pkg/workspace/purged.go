package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Revision is a commit in a list of them.
type Revision struct {
	ID      string
	IsMerge bool
}

// Ahead lists the commits that head has and base lacks, children before their parents.
func (c *Clone) Ahead(ctx context.Context, base, head string) (commits []Revision, err error) {
	out, err := c.ask(ctx, []string{base, head}, "rev-list", "--topo-order", "--parents", head, "^"+base)
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		commits = append(commits, Revision{ID: ids[0], IsMerge: len(ids) > 2})
	}
	return commits, err
}

// Purged lists the head's commits that one of the base's former tips had and
// its live tip lacks, children before their parents.
func (c *Clone) Purged(ctx context.Context, tips Tips, formerTips []string) (purged []string, err error) {
	formerTips, err = c.obtain(ctx, formerTips)
	if err != nil || len(formerTips) == 0 {
		return nil, err
	}
	out, err := c.command().reading(strings.Join(formerTips, "\n")+"\n").run(ctx, "rev-list", "^"+tips.BaseTip, "--stdin")
	if err != nil {
		return nil, err
	}
	removed := map[string]bool{}
	for id := range strings.FieldsSeq(out) {
		removed[id] = true
	}
	ahead, err := c.Ahead(ctx, tips.BaseTip, tips.Head)
	for _, commit := range ahead {
		if removed[commit.ID] {
			purged = append(purged, commit.ID)
		}
	}
	return purged, err
}

// obtain downloads the commits that the clone lacks. It leaves out those that the remote has deleted.
func (c *Clone) obtain(ctx context.Context, ids []string) (held []string, err error) {
	for _, id := range slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !isID(id) }) {
		has, err := c.Has(ctx, id)
		if err == nil && !has {
			err = retry(ctx, func() error {
				err := fetch(ctx, c.command(), []string{id})
				if failed, ok := errors.AsType[*gitError](err); ok && mentions(failed.words, "not our ref") {
					return nil
				}
				has = err == nil
				return err
			})
		}
		if err != nil {
			return nil, err
		}
		if has {
			held = append(held, id)
		}
	}
	return held, nil
}

// AddsNothing reports whether merging commit into base would leave base's files as they are.
func (c *Clone) AddsNothing(ctx context.Context, base, commit string) (bool, error) {
	fork, err := c.mergeBase(ctx, base, commit)
	if err != nil || fork == "" {
		return false, err
	}
	m, err := c.mergeTree(ctx, base, commit)
	if err != nil || len(m.conflicts) > 0 {
		return false, err
	}
	info, err := c.Commit(ctx, base)
	return info.Tree == m.tree, err
}
