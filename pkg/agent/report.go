package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bureau/pkg/markdown"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// parseReport validates a report, and redacts its text.
func parseReport(data []byte) (ticket.Report, error) {
	bad := func(format string, args ...any) (ticket.Report, error) {
		return ticket.Report{}, &Failure{Kind: BadReport, Detail: fmt.Sprintf(format, args...)}
	}
	var report ticket.Report
	if len(data) == 0 {
		return bad("the agent ended without one")
	}
	if err := json.Unmarshal(data, &report); err != nil {
		return bad("%v", err)
	}
	if !slices.Contains([]ticket.Outcome{ticket.Finished, ticket.Partial, ticket.Rework, ticket.AsksPerson}, report.Outcome) {
		return bad("unknown outcome %q", report.Outcome)
	}
	if strings.TrimSpace(report.Summary) == "" {
		return bad("the summary is missing")
	}
	report.Summary = text.Redact(report.Summary)
	report.Title, report.CommitMessage = text.Redact(report.Title), text.Redact(report.CommitMessage)
	report.Description = strings.TrimSpace(markdown.WithoutComments(text.Redact(report.Description)))
	for i, reply := range report.Replies {
		report.Replies[i].Text = text.Redact(reply.Text)
	}
	for i, finding := range report.Findings {
		if !slices.Contains([]string{"blocker", "major", "minor"}, finding.Severity) {
			return bad("unknown severity %q", finding.Severity)
		}
		report.Findings[i].File, report.Findings[i].Text = text.Redact(finding.File), text.Redact(finding.Text)
	}
	for i, part := range report.Parts {
		report.Parts[i].Title, report.Parts[i].Description = text.Redact(part.Title), text.Redact(part.Description)
	}
	for i, item := range report.Items {
		report.Items[i] = text.Redact(item)
	}
	return report, nil
}
