package stages

import (
	"context"
	"regexp"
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
	result, err := j.Tests.Prove(ctx, testsThatMustChange(plan), known)
	if err != nil {
		return known, err
	}
	result.Quoted = nil // each review finds its own
	result.Dropped, err = dropped(ctx, j)
	return result, err
}

// withProof adds the proof to a record, with the output of the base's tests if they fail.
func withProof(record ticket.Record, result proof.Result) ticket.Record {
	record.Proof = result.Proof
	if record.Evidence == "" && len(result.Broken) > 0 {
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

// builderSummary is the last build's record, without the output that the proof's section has.
func builderSummary(j *Job) ticket.Record {
	built := j.Ticket.LastFinished(ticket.Build)
	built.Evidence = ""
	return built
}

// specSection is the spec as part of a message.
func specSection(ctx context.Context, j *Job) string {
	content, err := readSpecFile(ctx, j, "spec.md")
	j.Frame.Warn(err)
	return section("The spec", text.Head(content, maxDocument))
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

// dropped lists the tasks and requirements that were reviewed, and that the spec no longer has in those words.
func dropped(ctx context.Context, j *Job) (gone []string, err error) {
	for _, name := range []string{"spec.md", "tasks.md"} {
		reviewed, err := readEarlierSpec(ctx, j, j.Ticket.LastPlanning(), name)
		if err != nil {
			return nil, err
		}
		current, err := readSpecFile(ctx, j, name)
		if err != nil {
			return nil, err
		}
		gone = append(gone, droppedFrom(reviewed, current)...)
	}
	return gone, nil
}

var (
	requirement = regexp.MustCompile(`^[\s*_#>+\d.)-]*[A-Z]{2,3}-\d+\b`)
	struckOut   = regexp.MustCompile(`(?s)~~.*?~~|<!--.*?-->`)
)

func droppedFrom(reviewed, current string) (gone []string) {
	kept := commitments(struckOut.ReplaceAllString(current, ""))
	for _, item := range commitments(struckOut.ReplaceAllString(reviewed, "")) {
		// A note may follow it.
		if !slices.ContainsFunc(kept, func(line string) bool { return text.HasWords(line, item) }) {
			gone = append(gone, text.Line(item, 200))
		}
	}
	return gone
}

// commitments lists a document's tasks and numbered requirements.
func commitments(document string) (items []string) {
	for _, task := range parseTasks(document) {
		items = append(items, task.text)
	}
	for _, line := range markdown.Lines(document) {
		if !line.InCode() && requirement.MatchString(line.Text) {
			items = append(items, strings.Trim(line.Text, "-*+ \t\r\n"))
		}
	}
	return items
}
