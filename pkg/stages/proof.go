package stages

import (
	"context"
	"slices"
	"strings"

	"bureau/pkg/markdown"
	"bureau/pkg/proof"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Build, QA and code review each ask for the proof of the commit that they end
// on, and only a changed commit costs a run. Since code review asks too, every
// approval carries the proof of its own commit, whoever made that.

// prove gives the proof of the branch's newest commit.
func prove(ctx context.Context, j *Job) (proof.Result, error) {
	last := j.Ticket.LastWithProof()
	return proveAgain(ctx, j, proof.Result{Proof: last.Proof, Output: last.Evidence})
}

// proveAgain keeps what is known if the change is the same.
func proveAgain(ctx context.Context, j *Job, known proof.Result) (proof.Result, error) {
	plan, err := readEarlierSpec(ctx, j, j.Ticket.PlanningBeforeBuild(), "plan.md")
	if err != nil {
		return known, err
	}
	// A force-push can take the plan's commit. What earlier proofs read there still holds.
	mayChange, planIsGone := testsThatMustChange(plan), plan == ""
	if planIsGone {
		mayChange = j.Ticket.Proof().Planned
	}
	result, err := j.Tests.Prove(ctx, mayChange, known)
	if err != nil {
		return known, err
	}
	result.Quoted = nil // each review finds its own
	result.Dropped, err = dropped(ctx, j)
	if planIsGone && len(result.Dropped) == 0 {
		result.Dropped = j.Ticket.Proof().Dropped
	}
	return result, err
}

// withProof adds the proof to a record, with the output of the base's tests if they fail.
func withProof(record ticket.Record, result proof.Result) ticket.Record {
	record.Proof = result.Proof
	if len(result.Broken) > 0 {
		record.Evidence = text.Tail(result.Output, ticket.MaxEvidence)
	}
	return record
}

// proofSection is the proof as part of a message.
func proofSection(result proof.Result) string {
	said := section("The proof", result.String())
	if len(result.Broken) > 0 {
		said += section("What the base's tests print against this change", text.Tail(result.Output, ticket.MaxEvidence))
	}
	return said
}

// outputOf is what a record has to show of a command. That of the base's tests
// means nothing without the files, and asks for nothing once they are excused.
func outputOf(record ticket.Record) string {
	switch files := record.Proof.Unexcused(); {
	case len(record.Proof.Broken) == 0:
		return record.Evidence
	case len(files) == 0:
		return ""
	default:
		return record.Evidence + "\nThat is from the base's versions of these tests, which must still pass unless a person asked otherwise: " + strings.Join(files, ", ")
	}
}

// summarySection is a record without its output, for a reader who gets the tests and the proof as they stand.
func summarySection(title string, record ticket.Record) string {
	return recordSection(title, ticket.Record{Outcome: record.Outcome, Title: record.Title, Summary: record.Summary, Findings: record.Findings})
}

// buildSections is what QA and the reviewer are told of the build: what was asked of it, and what it claims.
func buildSections(ctx context.Context, j *Job) string {
	spec, err := readSpecFile(ctx, j, "spec.md")
	j.Frame.Warn(err)
	var requests []string
	for _, request := range j.Ticket.RequestsOnPR() {
		requests = append(requests, request.Summary)
	}
	return section("The spec", text.Head(spec, maxDocument)) +
		section("Comments on the pull request that the builder was given, oldest first", newestOf(slices.Compact(requests))...) +
		summarySection("The builder's summary", j.Ticket.LastFinished(ticket.Build))
}

// readEarlierSpec gives a file of the spec directory as it was when the record was written, or "" if that is not known.
func readEarlierSpec(ctx context.Context, j *Job, at ticket.Record, name string) (string, error) {
	content, err := readSpecFileAt(ctx, j, at.SpecVersion(), name)
	if err != nil {
		if has, hasErr := j.Git.Has(ctx, at.SpecVersion()); !has { // there is no spec, or a force-push took that commit
			return "", hasErr
		}
	}
	return content, err
}

func testsThatMustChange(plan string) (files []string) {
	listed := markdown.Sections(plan, func(line markdown.Line) bool {
		return strings.HasPrefix(strings.ToLower(line.Title), "tests that must change")
	})
	for _, span := range markdown.CodeSpans(listed) {
		files = append(files, strings.TrimPrefix(span, "./"))
	}
	return files
}
