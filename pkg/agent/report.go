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

// reportSchema describes ticket.Report. OpenAI's strict mode wants every
// property required and no others allowed.
const reportSchema = `{"type":"object","additionalProperties":false,` +
	`"required":["outcome","summary","findings","title","description","commit_message","replies","needs_design","needs_copy","changed_tests","items","size"],"properties":{` +
	`"outcome":{"type":"string","enum":["done","partial","rework","needs_human"]},` +
	`"summary":{"type":"string","description":"For people. Never empty."},` +
	`"findings":{"type":"array","items":{"type":"object","additionalProperties":false,` +
	`"required":["severity","file","line","text"],"properties":{` +
	`"severity":{"type":"string","enum":["blocker","major","minor"]},` +
	`"file":{"type":"string","description":"Empty if none."},` +
	`"line":{"type":"integer","description":"0 if none."},"text":{"type":"string"}}}},` +
	`"title":{"type":"string"},"description":{"type":"string"},"commit_message":{"type":"string"},` +
	`"replies":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["thread","text"],` +
	`"properties":{"thread":{"type":"integer"},"text":{"type":"string"}}}},` +
	`"needs_design":{"type":"boolean"},` +
	`"needs_copy":{"type":"boolean"},` +
	`"size":{"type":"string","enum":["small","normal"],"description":"normal unless your instructions ask for it."},` +
	`"changed_tests":{"type":"array","items":{"type":"object","additionalProperties":false,"required":["file","quote"],` +
	`"properties":{"file":{"type":"string"},"quote":{"type":"string"}}}},` +
	`"items":{"type":"array","items":{"type":"string"}}}}`

// lenientSchema is for a CLI that checks the report itself, and would spend a
// turn on asking for a field that is optional on reading.
func lenientSchema() string {
	return strings.NewReplacer(`,"findings","title","description","commit_message","replies","needs_design","needs_copy","changed_tests","items","size"]`, "]", `"severity","file","line","text"]`, `"severity","text"]`).Replace(reportSchema)
}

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
	for i, item := range report.Items {
		report.Items[i] = text.Redact(item)
	}
	return report, nil
}
