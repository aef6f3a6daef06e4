package dispatch

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

const (
	// troubleKey, with a ticket's id, is the key of that ticket's alert.
	troubleKey = "trouble "
	// commonOutage is the key for what the checkup does not try, and manyTickets meet.
	commonOutage = "common"
	manyTickets  = 3
)

// review tells a person of each ticket that cannot go on by itself. It runs
// when the loop ends, and every minute until then. Its error is the watchdog's.
func (l *loop) review(ctx context.Context, acts map[string]int) error {
	plan := l.state.board.driven(l.state.plan)
	l.warn(ReportUnroutable(ctx, l.repo, plan))
	if common := l.state.commonTrouble(); common != nil {
		if !l.state.busy() { // or what still runs may yet show that it is no outage
			l.noteLocalOutage(ctx, common)
		}
		return nil
	}
	for _, e := range plan {
		if t := l.state.tracks[e.ID]; t != nil && t.inTrouble && e.Hold != ticket.ForRouting {
			l.warn(reportTrouble(ctx, l.repo, e, t.result))
		}
	}
	l.warn(l.repo.Alerts.ClearFunc(func(key string) bool {
		id, isTrouble := strings.CutPrefix(key, troubleKey)
		t := l.state.tracks[id]
		return isTrouble && t != nil && t.wentWell()
	}))
	if l.state.settings.goal != tickGoal {
		return nil
	}
	l.warn(journalClosed(ctx, l.repo))
	return l.watchdog(ctx, plan, acts)
}

// ReportUnroutable alerts once for each ticket on which no step can even be chosen, and for each such team.
func ReportUnroutable(ctx context.Context, r *repo.Repo, plan []ticket.Entry) error {
	err := reportTeams(ctx, r)
	for _, e := range plan {
		damagedByLinear := e.HasUnreadableRecord() && r.RecordsOutage() != nil // which has an alert of its own
		if e.Hold == ticket.ForRouting && !damagedByLinear && e.Rules.TeamTrouble == "" {
			message := alert.Alert{Ticket: e.Key, Title: e.Title, Fault: fault.Waiting, Reason: e.Why, Links: []string{e.URL}}
			err = errors.Join(err, r.Alerts.Once(ctx, routingKey(e), message))
		}
	}
	return err
}

// routingKey differs for each reason, but not with the text of an error, which may be new at every tick.
func routingKey(e ticket.Entry) string {
	return "routing " + e.ID + " " + strings.TrimSuffix(e.Why, e.Unreadable)
}

// commonTrouble is an outage if many tickets have failed, and nothing has worked
// for any. A service can fail in a part that the checkup does not try.
func (s state) commonTrouble() error {
	ids := s.trackIDs(func(t *track) bool { return t.inTrouble })
	somethingWorked := len(s.passed) > 0 || s.gitHubAnswered
	if len(ids) < manyTickets || somethingWorked {
		return nil
	}
	var keys []string
	for _, id := range ids {
		keys = append(keys, s.board.keyOf(id))
	}
	slices.Sort(keys)
	first := s.tracks[ids[0]].result
	return &fault.Outage{
		Err: first.Kind.Errorf("every ticket that was tried has failed (%s), for one: %s", strings.Join(keys, ", "), first.Reason),
		Key: commonOutage, Remedy: "Run `bureau doctor`. Work resumes by itself.",
	}
}

// reportTrouble alerts once for a fault that is this ticket's alone.
func reportTrouble(ctx context.Context, r *repo.Repo, e ticket.Entry, result Result) error {
	return r.Alerts.Once(ctx, troubleKey+e.ID, alert.Alert{
		Ticket: e.Key, Title: e.Title, Stage: string(e.Stage), Fault: result.Kind, Links: []string{e.URL},
		Reason: "This fails for this ticket, while Linear, GitHub and this machine work: " + result.Reason,
		Remedy: "See `bureau status " + e.Key + "`. Each tick tries again, and other tickets go on.",
	})
}

// reportFailedRequest is the checkup and the alert, for a step that no loop has started.
func reportFailedRequest(ctx context.Context, r *repo.Repo, e ticket.Entry, err error) error {
	if outage := Checkup(ctx, r); outage != nil {
		return runner.ReportOutage(ctx, r, outage)
	}
	return reportTrouble(ctx, r, e, resultOf(err, nil))
}
