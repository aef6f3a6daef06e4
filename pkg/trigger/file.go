package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"bureau/pkg/flight"
	"bureau/pkg/intake"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// filedBy opens the description of every ticket that a trigger files.
const filedBy = "Filed by the flight "

// cause is the event in a few of bureau's own words.
func (e event) cause() string {
	switch e.Kind {
	case flight.Cron:
		return "its run of " + e.Due
	case flight.Push:
		return fmt.Sprintf("the push of %.7s", e.After)
	case flight.IssueOpened:
		return fmt.Sprint("issue ", e.Number)
	}
	return fmt.Sprint("pull request ", e.Number)
}

// taken lists the events to be filed. Those of a flight that this checkout lacks are left to another machine.
func (p *poll) taken() []event {
	return slices.DeleteFunc(slices.Clone(p.cache.Ledger.Events), func(e event) bool { return e.State != taken || p.flight(e.Flight) == nil })
}

// fileTaken files the taken events, and then marks them in the ledger. One that fails stays taken, for the next poll.
func (p *poll) fileTaken(ctx context.Context) (filedAny bool, err error) {
	settled := map[string]state{}
	for _, e := range p.taken() {
		outcome, fileErr := p.file(ctx, e)
		if fileErr == nil {
			settled[e.Ticket], filedAny = outcome, filedAny || outcome == filed
			continue
		}
		err = cmp.Or(err, fmt.Errorf("%s, for %s: %w", e.Flight, e.cause(), fileErr))
		if p.repo.Tickets.Ping(ctx) != nil {
			break
		}
	}
	return filedAny, errors.Join(err, p.changeLedger(ctx, func(l *ledger) {
		for id, outcome := range settled {
			l.settle(id, outcome, p.now.UTC())
		}
	}))
}

func (p *poll) file(ctx context.Context, e event) (state, error) {
	f := p.flight(e.Flight)
	filing := intake.Filing{
		ID: e.Ticket, Team: p.repo.Config.Team().Key, Title: f.Title + ": " + e.cause(), From: filedBy + f.Name + ", for " + e.cause(),
		Origin: ticket.Origin{Flight: f.Name, Route: f.RouteKind(), Trigger: string(e.Kind)}, StartAt: ticket.Triage,
	}
	if err := p.repo.Connect(); err != nil {
		return "", err
	}
	isWanted := true
	var err error
	switch e.Kind {
	case flight.Cron:
		filing.Title = f.Title + ": " + e.Due
	case flight.Push:
		err = p.describePush(ctx, e, &filing)
	default:
		isWanted, err = p.describeIssue(ctx, e, &filing)
	}
	if err != nil {
		return "", err
	}
	if !isWanted {
		// A filing that has begun is finished all the same.
		if _, err := p.repo.Ticket(ctx, e.Ticket); errors.Is(err, linear.ErrNotFound) {
			return passed, nil
		} else if err != nil {
			return "", err
		}
	}
	filing.Origin.Source = filing.Link
	s, err := intake.File(ctx, p.repo, filing)
	if err != nil {
		return "", err
	}
	fmt.Fprintf(p.Progress, "%s: filed by the flight %s, for %s\n", s.Key, f.Name, e.cause())
	if isHeld := slices.Contains(filing.Labels, ticket.NeedsHuman) && s.Has(ticket.NeedsHuman); isHeld {
		return filed, p.reportUnread(ctx, e, s)
	}
	return filed, nil
}

func (p *poll) describePush(ctx context.Context, e event, filing *intake.Filing) error {
	base, err := p.baseBranch(ctx)
	filing.Origin.Before, filing.Origin.After = cmp.Or(e.Before, base), e.After
	filing.Link = p.repo.GitHub.WebURL() + "/commit/" + e.After
	filing.Description = fmt.Sprintf("%s pushed %.7s to the branch %s.", cmp.Or(e.By, "A merge queue"), e.After, e.Branch)
	return err
}
