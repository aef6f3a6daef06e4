package stages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/exit"
	"bureau/pkg/gate"
	"bureau/pkg/ticket"
)

// move is what the merge stage does about a pull request.
type move int

const (
	hold     move = iota // a person has been told, and it is their turn
	poll                 // it may clear by itself
	straggle             // the same, but for so long that others may pass
	tell                 // leave the record
	mendCI
	update
	land
)

// ruling is a move with its grounds.
type ruling struct {
	move   move
	why    string
	record ticket.Record
}

// or gives the ruling's record or, if it has none, the reason to wait.
func (r ruling) or(key string) (ticket.Record, error) {
	if r.move == tell {
		return r.record, nil
	}
	return ticket.Record{}, exit.Waiting.Errorf("%s waits: %s", key, r.why)
}

const (
	// CIDeadline is how long CI may take before the ticket parks.
	CIDeadline = 2 * time.Hour

	// A pull request gives up its place in the line when its CI is this late.
	lateToStart, lateToFinish = 5 * time.Minute, time.Hour
)

// rule is the merge stage's whole decision. Only the gate's own "merge" can land a pull request.
func (v *survey) rule() ruling {
	verdict, agents := v.verdict, v.cfg.Agents
	reviewed := v.On(ticket.CodeReview)
	switch {
	case v.queued:
		return v.pending("it is in the merge queue", true)
	case verdict.Has(gate.HeadMoved):
		return v.pending(v.reasons(), false)
	case !v.facts.Approved && reviewed:
		return v.sendBack(ticket.Record{Cause: ticket.Unreviewed, To: ticket.BuildReview, Title: "The branch has a commit that was not reviewed"})
	case len(v.remarks) > 0:
		return v.sendBack(v.remarksRecord())
	case len(v.conflicts) > 0 && fixes(agents.FixConflicts, v.Snapshot, ticket.NoConflictFix):
		return v.sendBack(ticket.Record{
			Cause: ticket.Conflict, To: ticket.InBuild, Files: v.conflicts,
			Title: "The branch conflicts with " + v.tips.Base, Summary: strings.Join(v.conflicts, "\n"),
		})
	case verdict.Has(gate.CIRed, gate.CIBroken) && v.tooSoonToMend():
		return v.pending(v.reasons(), true)
	case verdict.Has(gate.CIRed, gate.CIBroken):
		return ruling{move: mendCI, why: v.reasons()}
	case !reviewed:
		return v.await(ticket.MergeOff, "The pull request waits for a person", "Review it, and merge it by hand.", "")
	case !v.MayMerge() && len(v.protected) > 0:
		return v.await(ticket.MergeOff, "Approved, and waiting for a person to merge. It touches protected files",
			"Read these files, then merge the pull request or reply `merge`.", strings.Join(v.protected, "\n"))
	case !v.MayMerge():
		return v.await(ticket.MergeOff, "Approved, and waiting for a person to merge", "Merge the pull request, or reply `merge`.", "")
	case len(v.protected) > 0 && !v.Cleared():
		return v.await(ticket.Protected, "This change touches protected files, so a person must approve it",
			"Read these files in the pull request, then reply `merge`.", strings.Join(v.protected, "\n"))
	case verdict.Has(gate.Draft, gate.Fork, gate.WrongBase, gate.Label, gate.Empty, gate.CISkipped), len(v.conflicts) > 0,
		verdict.Has(gate.ChangesRequested, gate.Thread) && !v.answered():
		return v.refuse()
	case verdict.Has(gate.NeedsReview, gate.ChangesRequested, gate.Thread):
		return v.await(ticket.HumanReview, "The pull request waits for a person's review", "Review it on GitHub, and resolve its threads. It then merges by itself.", v.reasons())
	case verdict.Has(gate.Behind) && v.updated != "":
		return ruling{move: update, why: "it is behind " + v.tips.Base}
	case verdict.Decision == gate.Refuse && !verdict.Only(gate.Conflict, gate.Behind): // git says neither, and GitHub lags
		return v.refuse()
	case verdict.Decision != gate.Merge:
		return v.pending(v.reasons(), verdict.Has(gate.CIPending, gate.CIMissing))
	case v.Latest().Cause == ticket.Queued && v.Latest().Commit == v.tips.Head:
		return v.refuse("GitHub took the pull request out of the merge queue")
	}
	return ruling{move: land, why: "the gate is open"}
}

func (v *survey) reasons() string {
	var lines []string
	for _, reason := range v.verdict.Reasons {
		lines = append(lines, reason.Text)
	}
	return strings.Join(lines, "\n")
}

// answered reports whether the objections have had their build, so that the turn is the reviewer's.
func (v *survey) answered() bool {
	return v.facts.PR.Answered() && v.Round.Last(func(r ticket.Record) bool { return r.Cause == ticket.Remarks }).Outcome != ""
}

func (v *survey) record(r ticket.Record) ruling {
	r.Commit = v.tips.Head
	return ruling{tell, r.Title, r}
}

func (v *survey) sendBack(r ticket.Record) ruling {
	r.Outcome = ticket.Rework
	return v.record(r)
}

// remarksRecord takes as many comments as one record can hold. The rest get the next round.
func (v *survey) remarksRecord() ticket.Record {
	r := ticket.Record{Cause: ticket.Remarks, To: ticket.InBuild, Title: "The pull request has review comments"}
	for _, remark := range v.remarks {
		said := ticket.Finding{Severity: "major", File: remark.File, Line: remark.Line, Text: remark.Author + ": " + remark.Body}.String()
		if len(r.Refs) > 0 && (len(r.Summary)+len(said) > ticket.MaxSummary || len(r.Refs) == 100) {
			break
		}
		r.Summary += said + "\n\n"
		r.Refs = append(r.Refs, remarkRef(remark))
	}
	return r
}

func (v *survey) refuse(more ...string) ruling {
	if len(v.conflicts) > 0 {
		more = append(more, "conflicts in "+strings.Join(v.conflicts, ", "))
	}
	reasons := strings.TrimSpace(v.reasons() + "\n" + strings.Join(more, "\n"))
	return v.record(ticket.Record{Outcome: ticket.Refused, Code: exit.Waiting, Title: "The gate refused the merge", Summary: reasons})
}

// await tells a person once, and again in answer to a command that changes nothing.
func (v *survey) await(cause ticket.Cause, title, remedy, detail string) ruling {
	// GitHub may dismiss a review at any push, even one that only merges the base.
	if told := v.Latest(); v.Told() && told.Cause == cause && (cause != ticket.HumanReview || told.Commit == v.tips.Head) {
		return ruling{move: hold, why: title}
	}
	return v.record(ticket.Record{Outcome: ticket.Awaiting, Cause: cause, Title: title, Remedy: remedy, Summary: detail})
}

// pending waits. With a deadline, it parks the ticket once that has passed.
func (v *survey) pending(why string, deadline bool) ruling {
	since, latest := v.pushed, v.Latest()
	for _, run := range v.facts.CI.WorkflowRuns {
		if run.Attempt > 1 {
			since = later(since, run.StartedAt)
		}
	}
	if slices.Contains([]ticket.Outcome{ticket.Started, ticket.Rerun}, latest.Outcome) {
		since = later(since, latest.At)
	}
	switch waited := v.now.Sub(since); {
	case deadline && waited > CIDeadline && latest.Outcome == ticket.Parked:
		return v.record(ticket.Record{Outcome: ticket.Started, Code: exit.Waiting, Title: "Waiting for CI again"})
	case deadline && waited > CIDeadline:
		park := ticket.Park(ticket.RedCI, fmt.Sprintf("CI has not passed %.0f hours after the push", waited.Hours()),
			"See why CI did not run or finish. A repository without CI needs `agents.merge_min_required_checks` set to 0.")
		park.Summary = why
		return v.record(park)
	case waited > lateToFinish, waited > lateToStart && !v.queued && !v.verdict.Has(gate.CIPending, gate.Settling):
		return ruling{move: straggle, why: why}
	}
	return ruling{move: poll, why: cmp.Or(why, "GitHub is catching up")}
}
