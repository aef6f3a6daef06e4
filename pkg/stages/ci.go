package stages

import (
	"context"
	"slices"
	"strings"

	"bureau/pkg/exit"
	"bureau/pkg/gate"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// mendCI tries the cheap explanations of red CI before it pays for a fix: a
// red base, a stale base, a flake, and CI that could not run.
func (r *run) mendCI(ctx context.Context, v *survey) (ticket.Record, error) {
	var none ticket.Record
	if err := r.needGreenBase(ctx); err != nil {
		return none, err
	}
	if !fixes(r.Agents.FixCI, r.s, ticket.NoCIFix) {
		return v.refuse().record, nil
	}
	if v.updated != "" {
		return none, r.update(ctx, v)
	}
	if v.tooSoonToMend() {
		return v.pending(v.reasons(), true).or(r.s.Key)
	}
	failed := v.verdict.Failed
	if v.failedInActions() && v.lastRerun().Outcome == "" && r.rerun(ctx, failed) {
		return ticket.Record{Outcome: ticket.Rerun, Commit: r.tips.Head, Code: exit.Waiting, Title: "CI failed, and runs once more", Summary: v.reasons()}, nil
	}
	evidence, ran, err := r.evidence(ctx, failed)
	if err != nil {
		return none, err
	}
	if editsCI := slices.ContainsFunc(v.changed, func(file string) bool { return strings.HasPrefix(file, ".github/") }); !ran && !editsCI {
		r.rerun(ctx, failed) // for the next tick to find
		return none, &outage{exit.BuildFailed.Errorf("CI could not run for %s:\n%s", r.s.Key, evidence), ciOutage, "See why CI cannot run. Work resumes by itself."}
	}
	return v.sendBack(ticket.Record{Cause: ticket.RedCI, To: ticket.InBuild, Title: "CI is red", Summary: v.reasons(), Evidence: evidence}).record, nil
}

// tooSoonToMend holds because GitHub reruns only a finished run, and takes a moment to show that it does.
func (v *survey) tooSoonToMend() bool {
	return fixes(v.cfg.Agents.FixCI, v.Snapshot, ticket.NoCIFix) && v.updated == "" &&
		(v.failedInActions() && v.verdict.Has(gate.CIPending) || v.now.Sub(v.lastRerun().At) < Policy(v.cfg).Settle)
}

// failedInActions reports whether there is a run that GitHub could repeat.
func (v *survey) failedInActions() bool {
	return slices.ContainsFunc(v.verdict.Failed, func(c gate.Check) bool { return c.RunID != 0 })
}

func (v *survey) lastRerun() ticket.Record {
	return v.Round.Last(func(r ticket.Record) bool { return r.Outcome == ticket.Rerun && r.Commit == v.tips.Head })
}

// rerun reports whether it could: the token may lack the right, which is no reason to stop.
func (r *run) rerun(ctx context.Context, failed []gate.Check) bool {
	asked := map[int64]bool{0: true}
	for _, check := range failed {
		if !asked[check.RunID] {
			asked[check.RunID] = true
			if err := r.GitHub.Rerun(ctx, check.RunID); err != nil {
				r.warn(err)
				return false
			}
		}
	}
	return true
}

// evidence is what the first few failed checks say, and whether any of them really ran.
func (r *run) evidence(ctx context.Context, failed []gate.Check) (all string, ran bool, err error) {
	failed = slices.Clone(failed)
	// Jobs that were cancelled because another failed have nothing to say.
	if slices.ContainsFunc(failed, func(c gate.Check) bool { return !c.Broken() }) {
		failed = slices.DeleteFunc(failed, gate.Check.Broken)
	}
	failed = failed[:min(len(failed), 3)]
	for _, check := range failed {
		found, err := r.GitHub.Evidence(ctx, check)
		if err != nil {
			return "", false, err
		}
		// The start names the job and holds its annotations; the end holds the failure.
		share := ticket.MaxEvidence/len(failed) - 100
		if lead := share / 4; len(found.Text) > share {
			found.Text = strings.ToValidUTF8(found.Text[:lead], "") + "\n" + text.Tail(found.Text[lead:], share-lead)
		}
		all, ran = all+found.Text+"\n\n", ran || !found.NeverRan && !check.Broken()
	}
	return all, ran, nil
}
