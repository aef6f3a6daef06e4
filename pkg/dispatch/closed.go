package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/journal"
	"bureau/pkg/linear"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

// firstRecheck is how soon a closed ticket's open pull request is asked about again.
const firstRecheck = 20 * time.Minute

// journalClosed tells the journal of the tickets that closed where no stage of
// this checkout saw it, and whether they merged. It writes nothing to Linear, so
// any number of machines may do so. With no news it sends no request.
func journalClosed(ctx context.Context, r *repo.Repo) error {
	closed, complete := r.Tickets.LastClosed()
	if len(closed) == 0 || r.Config.DryRun {
		return nil
	}
	checks := r.Journal.Checks()
	isDue := func(c linear.Closed) bool { return needsCheck(c, checks[c.ID], time.Now()) }
	if !complete && slices.ContainsFunc(closed, isDue) {
		all, err := r.Tickets.AllClosed(ctx)
		if err != nil {
			return fmt.Errorf("list the closed tickets: %w", err)
		}
		closed = all
	}
	due := slices.DeleteFunc(slices.Clone(closed), func(c linear.Closed) bool { return !isDue(c) })
	// A batch at a time, so that hundreds take little memory, and a failure or a kill keeps what was found.
	checker := closedChecker{repo: r, earlier: checks}
	for batch := range slices.Chunk(due, linear.ClosedPerRequest) {
		if err := checker.check(ctx, batch); err != nil {
			return errors.Join(checker.gitHubDown, err)
		}
	}
	return checker.gitHubDown
}

// closedChecker finds out how tickets ended.
type closedChecker struct {
	repo       *repo.Repo
	earlier    map[string]journal.Check // by ticket id
	gitHubDown error                    // after which no other pull request is asked about
}

// check reads the tickets, and logs what it finds.
func (c *closedChecker) check(ctx context.Context, batch []linear.Closed) error {
	r := c.repo
	var ids []string
	found := map[string]journal.Finding{}
	for _, closed := range batch {
		ids = append(ids, closed.ID)
		found[closed.ID] = journal.Finding{Check: journal.Check{At: time.Now(), Covers: closed.UpdatedAt}}
	}
	tickets, err := r.Tickets.ReadClosed(ctx, ids)
	if err != nil {
		return fmt.Errorf("read the closed tickets: %w", err)
	}
	rules := r.Rules()
	for _, t := range tickets {
		s := ticket.Read(t, rules)
		if mayHaveMergedByHand(r, s) && c.gitHubDown == nil {
			c.gitHubDown = readPRState(ctx, r, s)
		}
		if mayHaveMergedByHand(r, s) && c.gitHubDown != nil {
			delete(found, s.ID) // so that the next tick tries again
			continue
		}
		found[s.ID] = findingOf(r, s, found[s.ID].Check, c.earlier[s.ID])
	}
	return r.Journal.LogFindings(found)
}

// needsCheck is true for a ticket that has changed since its last check. One
// that may yet merge is also checked each time that its age has doubled.
func needsCheck(c linear.Closed, last journal.Check, now time.Time) bool {
	pause := max(firstRecheck, last.At.Sub(last.Covers))
	return c.UpdatedAt.After(last.Covers) || (last.MayMerge && now.Sub(last.At) >= pause)
}

func isClosedHere(r *repo.Repo, s *ticket.Snapshot) bool {
	return s.State.Closed() && strings.EqualFold(s.Repo, r.Name)
}

func mayHaveMergedByHand(r *repo.Repo, s *ticket.Snapshot) bool {
	return isClosedHere(r, s) && s.MayHavePR() && !s.LastMerge().Exists()
}

// readPRState notes in s what became of its pull request. One that is missing or hidden counts as closed.
func readPRState(ctx context.Context, r *repo.Repo, s *ticket.Snapshot) error {
	if err := r.Connect(); err != nil {
		return err
	}
	pr, err := merge.ReadPR(ctx, r, s)
	if err != nil && !fault.Is(err, fault.NoPR) && !errors.Is(err, fault.ErrRefused) {
		return fmt.Errorf("read the pull request of %s, which is closed: %w", s.Key, err)
	}
	if pr == nil {
		s.PRState = ticket.PRClosed
	}
	return nil
}

// findingOf completes the check of a ticket that has been read, and its pull request too if that may have merged by hand.
func findingOf(r *repo.Repo, s *ticket.Snapshot, check, earlier journal.Check) journal.Finding {
	if !isClosedHere(r, s) {
		check.MayMerge = s.Unreadable != "" || !s.State.Closed() // a read can lag the list
		return journal.Finding{Check: check}
	}
	e := journal.Event{
		Kind: journal.Closed, Time: s.Since, Issue: s.Key, Title: s.Title, State: s.StateName, Branch: s.Branch, PR: s.PR,
		Flight: s.Flight, Tags: r.Tags(s), Began: s.Began(), TotalUSD: s.Records.USD(),
	}
	switch recorded := s.FirstMerge(); {
	case recorded.Exists():
		e.Time = recorded.At
	case s.PRState != ticket.PRMerged:
		check.MayMerge = s.State == ticket.Done && s.MayHavePR() && s.PRState == ticket.PROpenOrUnread
		return journal.Finding{Check: check, Event: e}
	case earlier.MayMerge && earlier.At.After(s.Since): // it merged after the ticket had closed
		e.Time = check.At
	}
	e.Outcome, e.Proof, check.MergedPR = journal.Merged, s.Proof().Verdict, s.PR
	return journal.Finding{Check: check, Event: e}
}
