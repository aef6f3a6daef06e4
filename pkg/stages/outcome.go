package stages

import (
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/suite"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Verdict is an error that already knows the record it leaves, so it is no crash.
type Verdict struct{ Record ticket.Record }

func (v Verdict) Error() string { return v.Record.Title }

// CommandError is a command of the operator's that failed, with what it printed.
type CommandError struct {
	Err    error
	Output string
}

func (c CommandError) Error() string { return c.Err.Error() }
func (c CommandError) Unwrap() error { return c.Err }

// SetupError is the error for a setup command that failed where nobody can mend it.
func SetupError(failed *suite.Failure) error {
	return CommandError{fault.BuildFailed.Errorf("the setup command failed: %s", failed.Command), failed.Evidence()}
}

// BaseRemedy says what to do about commands that fail on the base.
func BaseRemedy(base suite.BaseFailure) string {
	return base.Remedy() + " Work resumes by itself. If a ticket is meant to mend this, comment on it."
}

// missing sends the ticket back to the stage that makes what it lacks.
func missing(kind fault.Kind, to ticket.State, what string) error {
	return Verdict{ticket.Record{Outcome: ticket.Rework, Cause: ticket.Missing, To: to, Fault: kind, Title: "This ticket has no " + what}}
}

// passed is the record of a stage that sends the ticket on.
func passed(j *Job, title string, report ticket.Report) ticket.Record {
	return ticket.Record{
		Outcome: ticket.Finished, To: j.Ticket.After(j.Stage, report), Commit: j.Tree.Head(),
		Title: title, Summary: report.Summary, Findings: report.Findings,
	}
}

// notPassed is the record of a report whose outcome is not "done". Rework goes
// to the state back. A stage that has no such state can only ask a person.
func notPassed(j *Job, report ticket.Report, back ticket.State) ticket.Record {
	record := ticket.Record{Outcome: report.Outcome, Summary: report.Summary, Findings: report.Findings}
	switch {
	case report.Outcome == ticket.Partial:
		record.Title = fmt.Sprintf("The %s stage is not finished", j.Stage)
	case report.Outcome == ticket.AsksPerson, back == "":
		record.Title, record.Cause = fmt.Sprintf("The %s stage has a question", j.Stage), ticket.Question
		record = record.Parked("")
		record.Remedy = "Reply in this comment's thread, which resumes the ticket. Or answer in a comment, and remove the `" + string(ticket.NeedsHuman) + "` label."
	default:
		record.Title, record.To = fmt.Sprintf("The %s stage asks for changes", j.Stage), back
	}
	return record
}

// strict does not let "done" stand beside a finding that must be fixed.
func strict(report ticket.Report) ticket.Report {
	if report.Outcome == ticket.Finished && slices.ContainsFunc(report.Findings, ticket.Finding.Blocks) {
		report.Outcome = ticket.Rework
	}
	return report
}

// Describe is a record in plain words, for alerts and errors.
func Describe(record ticket.Record) string {
	parts := []string{record.Title, text.Head(record.Summary, 1500)}
	for _, finding := range record.Findings {
		parts = append(parts, finding.String())
	}
	parts = append(parts, text.Tail(record.Evidence, 1500))
	var b strings.Builder
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			b.WriteString(part + "\n")
		}
	}
	return text.Redact(text.Plain(strings.TrimSpace(b.String())))
}
