package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/intake"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// fileLater files a ticket for each of the record's findings, and then posts it.
// After a kill or an outage there is no record, so the step is repeated.
func (r *run) fileLater(ctx context.Context, record ticket.Record) error {
	s := r.ticket
	if s.PRState != ticket.PRMerged {
		return r.conclude(ctx, ticket.Record{
			Outcome: ticket.Deferred, Cause: ticket.NotMerged, Title: "No finding is filed for later, since the pull request has not merged",
		})
	}
	var filed ticket.LaterTickets
	for i, finding := range record.Findings {
		later, err := intake.File(ctx, r.repo, r.laterTicket(s.LaterID(i), finding))
		if isBeyondRetry(err) {
			record.Cause, record.Summary = ticket.Forbidden, err.Error()
			record.Title = fmt.Sprintf("The work is merged, but %d of its findings for later could not be filed", len(record.Findings)-i)
			record.Remedy = "File by hand those that you want. bureau does not try again."
			break
		}
		if err != nil {
			return fmt.Errorf("it is merged, and its findings for later are yet to be filed: %w", err)
		}
		filed.Keys = append(filed.Keys, later.Key)
	}
	record.Detail = filed
	return r.conclude(ctx, record)
}

// laterTicket has no label and no state to start in, so only a person can admit it.
func (r *run) laterTicket(id string, finding ticket.Finding) intake.Filing {
	s := r.ticket
	description := finding.Text
	if file := strings.ReplaceAll(finding.File, "`", ""); file != "" {
		description += "\n\nIn `" + file + "`"
		if finding.Line > 0 {
			description += fmt.Sprintf(", near line %d", finding.Line)
		}
		description += "."
	}
	return intake.Filing{
		ID: id, Team: s.Team, ProjectID: s.Project.ID, Related: []string{s.ID}, Origin: ticket.Origin{Source: s.ID},
		From:  fmt.Sprintf("An agent found this while checking %s, in pull request %d of %s, and left it for later", s.Key, s.PR, r.repo.Name),
		Title: finding.Headline(), Description: description,
	}
}

// isBeyondRetry is true for a refusal, or a team that has no backlog. Neither may pass for an outage of all tickets.
func isBeyondRetry(err error) bool {
	_, isOutage := errors.AsType[*fault.Outage](err)
	isTeamsFault := fault.Is(err, fault.BadConfig) && !isOutage
	return isTeamsFault || errors.Is(err, fault.ErrRefused) || errors.Is(err, linear.ErrNotFound)
}
