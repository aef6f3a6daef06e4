package trigger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/github"
)

// lookAtIssues serves every trigger on issues and pull requests from one list.
func (p *poll) lookAtIssues(ctx context.Context) (look, error) {
	l := look{watches: p.watches(flight.IssueOpened, flight.PROpened, flight.PRLabeled), cursor: p.cache.Issues}
	if len(l.watches) == 0 {
		return l, nil
	}
	if err := p.repo.Connect(); err != nil {
		return l, err
	}
	issues, tag, err := p.repo.GitHub.UpdatedIssues(ctx, l.cursor.Tag, l.from(p.now))
	if err != nil {
		return l, err
	}
	if len(p.watches(flight.IssueOpened)) > 0 {
		err = p.repo.GitHub.CheckIssueAccess(ctx, false)
	}
	var newest time.Time
	for _, issue := range slices.Backward(issues) {
		err, newest = errors.Join(err, p.lookAtIssue(ctx, &l, issue)), latest(newest, issue.UpdatedAt)
	}
	slices.SortStableFunc(l.events, func(a, b event) int { return a.At.Compare(b.At) })
	if err == nil {
		l.complete(tag, newest)
	}
	return l, err
}

func (p *poll) lookAtIssue(ctx context.Context, l *look, issue github.Issue) error {
	labelings := sync.OnceValues(func() (map[string]github.Labeling, error) { return p.repo.GitHub.Labelings(ctx, issue.Number) })
	isOwn := sync.OnceValues(func() (bool, error) { return p.isOwnIssue(ctx, issue) })
	for _, w := range l.watches {
		// An issue has one ticket for each flight, whichever of its triggers finds it.
		e := event{Ticket: p.ticketID(w.flight, "issue", fmt.Sprint(issue.Number)), Flight: w.flight, Trigger: w.key, Kind: w.Event, Number: issue.Number, At: issue.UpdatedAt}
		if !w.matches(issue) || !p.isNews(w, e) {
			continue
		}
		acts, isKnown, err := w.acts(issue, labelings)
		if err != nil {
			return err
		}
		if !isKnown {
			l.mustRepeat = l.mustRepeat || p.isRecent(issue.UpdatedAt)
			continue
		}
		last, err := p.lastByWriters(ctx, w, acts)
		if err != nil {
			return err
		}
		e.At, e.By = last.at, last.by.Login
		if !p.isNews(w, e) {
			continue
		}
		if own, err := isOwn(); own || err != nil {
			return err
		}
		l.events = append(l.events, e)
	}
	return nil
}

// matches goes by the issue as it is now, whoever made it so.
func (w watch) matches(issue github.Issue) bool {
	isRightKind := (issue.PullRequest == nil) == (w.Event == flight.IssueOpened)
	lacksLabel := slices.ContainsFunc(w.Labels, func(label string) bool { return !issue.Has(label) })
	return issue.IsOpen() && isRightKind && !lacksLabel && (!w.takesAnyLabel() || len(issue.Labels) > 0)
}

func (w watch) takesAnyLabel() bool { return w.Event == flight.PRLabeled && len(w.Labels) == 0 }

// act is something that somebody did.
type act struct {
	by github.Account
	at time.Time
}

// acts gives what made the issue match: putting on each of the watch's labels or, if it has none, opening the issue.
func (w watch) acts(issue github.Issue, labelings func() (map[string]github.Labeling, error)) (acts []act, isKnown bool, err error) {
	labels := slices.Clone(w.Labels)
	if w.takesAnyLabel() {
		for _, label := range issue.Labels {
			labels = append(labels, label.Name)
		}
	}
	if len(labels) == 0 {
		return []act{{issue.User, issue.CreatedAt}}, true, nil
	}
	byName, err := labelings()
	for _, label := range labels {
		if labeling, ok := byName[strings.ToLower(label)]; ok {
			acts = append(acts, act{labeling.Actor, labeling.At})
		}
	}
	return acts, len(acts) == len(labels) || (w.takesAnyLabel() && len(acts) > 0), err
}

// lastByWriters gives the newest act of a person with write access. It is the zero act, which is never news,
// if the watch needs every act and one is somebody else's.
func (p *poll) lastByWriters(ctx context.Context, w watch, acts []act) (last act, err error) {
	if !slices.ContainsFunc(acts, func(a act) bool { return !a.at.Before(w.since) }) {
		return act{}, nil // all are history, so nobody's rights need be read
	}
	for _, a := range acts {
		isWriter, err := p.repo.GitHub.IsWriter(ctx, a.by)
		switch {
		case err != nil, !isWriter && !w.takesAnyLabel():
			return act{}, err
		case isWriter && a.at.After(last.at):
			last = a
		}
	}
	return last, nil
}
