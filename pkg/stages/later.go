package stages

import (
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// This file lets QA and the reviewer mark a finding for a ticket of its own. The mark is a word
// in the finding's text, and the message explains it, so neither costs a byte when it is off.

const laterMark = "Later:"

const laterRules = "Work that this change need not do, but that is worth a ticket of its own, is a `minor` finding whose text begins `" + laterMark + "`. " +
	"Its first sentence is the ticket's title, and the rest must do for someone who has not seen this change. " +
	"It is filed after the merge. Mark at most three, the weightiest first; none is the usual number. " +
	"What this change must fix keeps its severity, and is never for later. " +
	"Only your newest report counts, so repeat in that form, word for word, each `[later]` finding in this message that still stands and is not filed.\n\n"

// marksLater is false for a flight's review of one step, which is no reading of the whole change.
func marksLater(j *Job) bool {
	return j.Settings.Agents.FileFindings && (j.Stage == ticket.QA || j.Stage == ticket.CodeReview)
}

func laterSection(j *Job) string {
	if !marksLater(j) {
		return ""
	}
	var filed []string
	for _, finding := range j.Ticket.FiledFindings() {
		filed = append(filed, finding.Text)
	}
	return section("Findings that are filed as tickets", filed...) + laterRules
}

// withLater gives the marked findings their severity. One that blocks stays as it is, mark or none.
func withLater(j *Job, report ticket.Report) ticket.Report {
	if !marksLater(j) {
		return report
	}
	report.Findings = slices.Clone(report.Findings)
	for i, finding := range report.Findings {
		word, rest, _ := strings.Cut(finding.Text, ":")
		isMarked := strings.EqualFold(strings.Trim(word, "* ")+":", laterMark) // perhaps in bold
		if rest = strings.TrimSpace(strings.TrimLeft(rest, "*")); isMarked && rest != "" && !finding.Blocks() {
			report.Findings[i].Severity, report.Findings[i].Text = ticket.Later, rest
		}
	}
	return report
}
