package merge

import (
	"context"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// mendCI reruns red CI or sends its logs to the builder. CI that could not run at all is an outage.
func (m *Merger) mendCI(ctx context.Context, j Judgement) (ticket.Record, error) {
	step, failed := j.Verdict.Step, j.Verdict.Failed
	red := step.Record
	evidence, ran, err := m.evidence(ctx, failed)
	if err != nil {
		return ticket.Record{}, err
	}
	// The same words would fail again.
	mayBeFlake := !ran || !gate.JudgesWords(evidence)
	if step.Action == gate.RerunCI && mayBeFlake && m.rerun(ctx, failed) {
		return ticket.Record{Outcome: ticket.Rerun, Commit: red.Commit, Fault: fault.Waiting, Title: "CI failed, and runs once more", Summary: red.Summary}, nil
	}
	if !ran && !j.Facts.EditsCI() {
		m.rerun(ctx, failed) // for the next tick to find
		cause := fault.BuildFailed.Errorf("CI could not run for %s:\n%s", j.Facts.Ticket.Key, evidence)
		return ticket.Record{}, &fault.Outage{Err: cause, Key: ciOutage, Remedy: "See why CI cannot run. Work resumes by itself."}
	}
	red.Evidence = evidence
	red.Detail = ticket.FailedCI{Text: j.Facts.PR.Text().Digest(), Commits: gate.JudgesCommits(evidence), NamesText: gate.NamesText(evidence)}
	return red, nil
}

// rerun reports whether it could: the token may lack the right, which is no reason to stop.
func (m *Merger) rerun(ctx context.Context, failed []gate.Check) bool {
	err := rerunAll(ctx, m.Reader.GitHub, failed)
	m.Warn(err)
	return err == nil
}

func rerunAll(ctx context.Context, client *github.Client, failed []gate.Check) error {
	asked := map[int64]bool{0: true}
	for _, check := range failed {
		if !asked[check.RunID] {
			asked[check.RunID] = true
			if err := client.Rerun(ctx, check.RunID); err != nil {
				return err
			}
		}
	}
	return nil
}

// evidence is what the first few failed checks say, and whether any of them really ran.
func (m *Merger) evidence(ctx context.Context, failed []gate.Check) (all string, ran bool, err error) {
	failed = slices.Clone(failed)
	// Jobs that were cancelled because another failed have nothing to say.
	if slices.ContainsFunc(failed, func(c gate.Check) bool { return !c.Broken() }) {
		failed = slices.DeleteFunc(failed, gate.Check.Broken)
	}
	failed = failed[:min(len(failed), 3)]
	for _, check := range failed {
		found, err := m.Reader.GitHub.Evidence(ctx, check)
		if err != nil {
			return "", false, err
		}
		// The start names the job and holds its annotations; the end holds the failure.
		share := ticket.MaxEvidence/len(failed) - 100
		if lead := share / 4; len(found.Text) > share {
			found.Text = strings.ToValidUTF8(found.Text[:lead], "") + "\n" + text.Tail(found.Text[lead:], share-lead)
		}
		gaveVerdict := !found.NeverRan && !check.Broken()
		all, ran = all+found.Text+"\n\n", ran || gaveVerdict
	}
	return all, ran, nil
}
