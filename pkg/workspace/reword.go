package workspace

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"bureau/pkg/fault"
)

// This file makes commits that change no file, to satisfy a rule about commits.

// AddEmptyCommit gives the branch a new head, for which CI runs again.
func (w *Worktree) AddEmptyCommit(ctx context.Context, message string) (string, error) {
	s, err := w.preparedState()
	if err != nil {
		return "", err
	}
	commit, err := w.clone.commit(ctx, s.Tip+"^{tree}", message, s.Tip)
	if err != nil {
		return "", err
	}
	return commit, w.moveTip(s, commit)
}

// Reword folds bureau's own commits at the end of the branch into one with this
// message. It stops at the first that may be a person's, which is kept, and gives
// no commit if it can change nothing. pushes is as from ticket.History.Pushes.
func (w *Worktree) Reword(ctx context.Context, message string, pushes map[string]string) (commit, kept string, err error) {
	s, err := w.preparedState()
	if err != nil {
		return "", "", err
	}
	c := w.clone
	kept, err = c.belowOwnCommits(ctx, s, pushes)
	if err != nil || kept == s.Tips.Head {
		return "", "", err
	}
	commit, err = c.fold(ctx, kept, s.Tip, s.Tips.BaseTip, message)
	if err != nil {
		return "", "", err
	}
	old, oldErr := c.Commit(ctx, s.Tip)
	made, madeErr := c.Commit(ctx, commit)
	isSame := old.Message == made.Message && slices.Equal(old.Parents, made.Parents) && old.Signed == made.Signed && old.Author == made.Author
	if err := cmp.Or(oldErr, madeErr); err != nil || isSame {
		return "", "", err
	}
	s.Folded = kept
	return commit, kept, w.moveTip(s, commit)
}

func (w *Worktree) moveTip(s state, commit string) error {
	s.Tip = commit
	if err := w.writeState(s); err != nil {
		return err
	}
	return w.folder(".").writeDotGit(s)
}

// belowOwnCommits is the newest commit of the branch that is the base's, or not known to be bureau's.
func (c *Clone) belowOwnCommits(ctx context.Context, s state, pushes map[string]string) (string, error) {
	id, onto := s.Tip, s.Tips.Head // this run's commits are bureau's too
	for id != s.Folded {
		if strings.HasPrefix(id, onto) {
			onto = pushes[id]
		}
		info, err := c.Commit(ctx, id)
		if err != nil {
			return "", err
		}
		onBase, err := c.IsAncestor(ctx, id, s.Tips.BaseTip)
		if err != nil || onBase || len(info.Parents) == 0 {
			return id, err
		}
		isOwn := onto != ""
		if len(info.Parents) > 1 {
			mergesBase, err := c.IsAncestor(ctx, info.Parents[1], s.Tips.BaseTip)
			if err != nil {
				return "", err
			}
			// The gate's updates leave no record. git and GitHub word a person's merge otherwise.
			isUpdate := info.Author == c.author() && strings.Contains(info.Message, "erge "+s.Tips.Base+" into ")
			if isUpdate && !isOwn { // the operator may have typed the same words, over edits of their own
				if isUpdate, err = c.CarriesOver(ctx, info.Parents[0], id, s.Tips.BaseTip); err != nil {
					return "", err
				}
			}
			isOwn = mergesBase && len(info.Parents) == 2 && (isOwn || isUpdate)
		}
		if !isOwn {
			return id, nil
		}
		id = info.Parents[0]
	}
	return id, nil
}

// fold makes one commit with head's files, on top of kept, which may be "", and of as much of the base as head has.
func (c *Clone) fold(ctx context.Context, kept, head, baseTip, message string) (string, error) {
	base, err := c.mergeBase(ctx, head, baseTip)
	if err != nil {
		return "", err
	}
	kept = cmp.Or(kept, base)
	shared, err := c.mergeBase(ctx, kept, base)
	if err != nil {
		return "", err
	}
	parents := []string{kept, base}
	switch shared {
	case base:
		parents = []string{kept}
	case kept:
		parents = []string{base}
	}
	return c.commit(ctx, head+"^{tree}", message, parents...)
}

// refusedForCommits reports whether a ruleset turned a push down for a commit's message, author or signature.
func refusedForCommits(err error) bool {
	return errors.Is(err, fault.ErrRefused) && mentions(err.Error(), "verified signatures", "commit message", "author email", "committer email")
}

var messageRule = regexp.MustCompile(`(?m)message must match a given regex pattern: (.*?)\s*$`)

// remake folds work that was refusedForCommits into one commit, under today's
// settings, with the first subject that fits the pattern in the refusal.
func (c *Clone) remake(ctx context.Context, refusal error, head, work string, subjects []string) (string, error) {
	info, err := c.Commit(ctx, work)
	if err != nil {
		return "", err
	}
	message := info.Message
	if stated := messageRule.FindStringSubmatch(refusal.Error()); stated != nil {
		if rule, err := regexp.Compile(stated[1]); err == nil {
			if i := slices.IndexFunc(subjects, func(subject string) bool { return subject != "" && rule.MatchString(subject) }); i >= 0 {
				message = subjects[i]
			}
		}
	}
	return c.fold(ctx, head, work, c.ref(baseRef), message)
}
