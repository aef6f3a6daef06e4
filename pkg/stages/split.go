package stages

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// split ends a spec stage that found the ticket too large. Nothing is built on this
// ticket, so the spec and the parts go to Linear, and to no branch.
func split(ctx context.Context, j *Job, report ticket.Report) (ticket.Record, error) {
	if why := j.Ticket.WhyNotSplit(report.Parts); why != "" {
		return ticket.Record{Outcome: ticket.Partial, Title: "The spec's split cannot be filed", Summary: why}, nil
	}
	spec, err := readSpecFile(ctx, j, "spec.md")
	if err != nil {
		return ticket.Record{}, err
	}
	spec = cmp.Or(strings.TrimSpace(spec), report.Summary) // or the parts would be shown an earlier attempt's
	shown := j.Ticket.SpecCopy(j.Change.SpecDir, map[string][]byte{j.Change.SpecDir + "/spec.md": []byte(spec)})
	parts, detail := j.Ticket.ProposeParts(report.Parts)
	if err := j.Frame.Show(ctx, append(shown, parts...)); err != nil {
		return ticket.Record{}, err
	}
	return ticket.Record{
		Outcome: ticket.Finished, To: ticket.InBuild, Detail: detail, Title: fmt.Sprintf("The spec splits this ticket into %d parts", detail.Parts),
		Summary: ticket.Outline(report.Parts, 0) + "\n\n" + report.Summary, Findings: report.Findings,
	}, j.Tree.Discard(ctx)
}

func splitIsOff(s *ticket.Snapshot) string {
	if !s.Rules.NoSplit {
		return ""
	}
	return "Splitting is off: plan one pull request, whatever its size.\n\n"
}

// earlierSplit is for a spec that is written again, since no file holds the last one.
func earlierSplit(s *ticket.Snapshot) string {
	if !s.IsSplit() {
		return ""
	}
	var parts, filed []string
	for i, part := range s.Parts() {
		parts = append(parts, fmt.Sprintf("Part %d, after %v: %s\n%s", i+1, part.After, part.Title, part.Description))
	}
	for _, sub := range s.SubIssues() {
		filed = append(filed, fmt.Sprintf("%s (%s): %s", sub.Key, sub.State.Name(), text.Line(sub.Title, 150)))
	}
	return section("Your earlier spec", text.Head(s.CopiedSpec(), maxComments)) + section("Your earlier parts", parts...) +
		section("These were filed. Those that are Done are on the base, and your new plan cancels the rest", strings.Join(filed, "\n"))
}

// parentSections shows a filed sub-issue's agents the ticket that people wrote, and its spec.
func parentSections(s *ticket.Snapshot) string {
	parent := s.Parent
	if parent == nil {
		return ""
	}
	role := "An agent wrote this ticket, as one share of " + parent.Key + ". Do only this share, and do not split it. Where the two differ, the parent holds."
	if s.FiledAs() == ticket.FiledStep {
		role = "This ticket is only the steps above, of the work on " + parent.Key + ". Other tickets do the rest."
	}
	return role + "\n\n" +
		section("The parent ticket", parent.Title+"\n\n"+text.Head(parent.Description, maxDescription)) +
		section("The parent's spec", text.Head(parent.CopiedSpec(), maxComments))
}

// lastMergeOfSubIssues is the commit of the base that holds all their work, or "" if none has merged there.
func lastMergeOfSubIssues(ctx context.Context, j *Job) (last string, err error) {
	subs, err := j.Linear.SubIssues(ctx)
	if err != nil {
		return "", err
	}
	for _, sub := range subs {
		commit := sub.LastMerge().Commit
		if commit == "" {
			continue
		}
		// Git gives the order, since a person's merge may be recorded late.
		isLater, err := j.Git.Has(ctx, commit)
		if isLater {
			isLater, err = j.Git.IsAncestor(ctx, commit, j.Tips.BaseTip)
		}
		if isLater && last != "" {
			isLater, err = j.Git.IsAncestor(ctx, last, commit)
		}
		if err != nil {
			return "", err
		}
		if isLater {
			last = commit
		}
	}
	return last, nil
}
