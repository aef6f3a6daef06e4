package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/ticket"
)

// Action is what to do about a pull request.
type Action string

// The actions that wait.
const (
	Hold     Action = "hold"     // it is a person's turn, and they know
	Poll     Action = "poll"     // it may clear by itself
	Straggle Action = "straggle" // like Poll, but it has taken so long that those behind it in the line go first
)

// The actions that do something.
const (
	ReadBase   Action = "read-base"   // read Facts.Base and decide again; it costs requests, so it is read last
	ReportBase Action = "report-base" // alert that the base is red
	RerunBase  Action = "rerun-base"  // or ReportBase, if GitHub will not
	Post       Action = "post"        // leave Step.Record on the ticket
	Screen     Action = "screen"      // have the screen stage read what people wrote
	Update     Action = "update"      // push Facts.Updated, and leave Step.Record, if any
	RerunCI    Action = "rerun-ci"    // or FixCI, if GitHub will not
	FixCI      Action = "fix-ci"      // send the ticket back with the logs of Verdict.Failed
	Park       Action = "park"        // the repository's settings allow no merge
	Land       Action = "land"        // merge
	Enqueue    Action = "enqueue"     // leave Step.Record, if any, and join the merge queue
	Dequeue    Action = "dequeue"     // leave the merge queue, and then Step.Record
	Proceed    Action = "proceed"     // a flight's step has passed
)

// Waits reports whether there is nothing to do for now.
func (a Action) Waits() bool { return a == Hold || a == Poll || a == Straggle }

// Step is an action with its grounds.
type Step struct {
	Action    Action
	Why       string
	Record    ticket.Record // for Post; for RerunCI and FixCI, the record of red CI, without its logs
	Method    string        // for Land
	OutOfTurn bool          // it need not wait for the pull requests ahead in the line

	// Postponable lists the files in conflict, if mending them can wait for others that change them.
	Postponable []string
}

const (
	// CIDeadline is how long CI may take before the ticket parks.
	CIDeadline = 2 * time.Hour

	// A pull request gives up its place in the line when its CI is this late.
	lateToStart, lateToFinish = 5 * time.Minute, time.Hour
)

// planner chooses the step that answers a verdict's reasons.
type planner struct {
	Facts
	policy  Policy
	verdict Verdict
}

// mergeStep puts first what an agent can mend, then what a person must do, and
// last what only needs time.
func (p planner) mergeStep() Step {
	v := p.verdict
	if p.Ticket == nil { // bureau acts only for tickets, but the verdict still needs its facts
		if v.Has(BaseUnread) {
			return Step{Action: ReadBase}
		}
		return Step{Action: Hold, Why: "the pull request has no ticket"}
	}
	reviewIsOn := p.Ticket.On(ticket.CodeReview)
	onlyAPersonCanMend := v.Has(Fork, WrongBase, Empty, CISkipped) || len(p.Conflicts) > 0
	threadUnanswered := v.Has(Thread) && !p.threadsAnswered()
	// Review comments are still worked on during a hold, which often waits for just that.
	onHold := v.Has(Draft, Label, Marked) && !v.Has(NewRemarks, UnreadWords)
	// If git agreed with GitHub about a conflict or a stale branch, an earlier case would apply.
	gitHubLags := v.Only(Conflict, Behind)
	switch {
	case v.Has(Queued):
		return p.queuedStep()
	case v.Has(HeadMoved, Unread):
		return p.wait(p.reasons())
	case v.Has(TicketNotReady):
		return Step{Action: Hold, Why: p.reasonOf(TicketNotReady)}
	case v.Has(Purged):
		return p.askToDropPurged()
	case onHold:
		return p.hold()
	case v.Has(Unapproved) && reviewIsOn:
		return p.sendBack(ticket.Record{Cause: ticket.Unreviewed, To: ticket.BuildReview, Title: "The branch has a commit that was not reviewed"})
	case v.Has(Reworded) && reviewIsOn:
		return p.sendBack(ticket.Record{Cause: ticket.Unreviewed, To: ticket.BuildReview, Title: "The ticket was edited after its review, so it is reviewed again"})
	case v.Has(UnreadWords): // first, so that all which the comments ask for goes to one build
		return Step{Action: Screen, Why: p.reasonOf(UnreadWords), OutOfTurn: true}
	case v.Has(AskedToWait):
		return p.post(ticket.Park(ticket.OnHold, "The change is made, and a comment asked to hold the merge", "Nothing, until it may merge."))
	case v.Has(NewRemarks):
		return p.sendBack(p.remarksRecord())
	case len(p.Conflicts) > 0 && p.policy.fixesConflicts(p.Ticket):
		return p.mendConflict()
	case v.Has(CIRed, CIBroken):
		return p.mendCI()
	case v.Has(Protected) && p.builderMayMendTests():
		return p.sendBack(p.brokenTestsRecord())
	case !reviewIsOn:
		return p.askPerson(ticket.MergeOff, "The pull request waits for a person", "Review it, and merge it by hand.", p.brokenTestsNote())
	case len(p.Ticket.Rules.NoMerge) > 0:
		why := slices.Concat(p.Ticket.Rules.NoMerge, p.unapprovedFiles())
		return p.askPerson(ticket.MergeOff, "Approved, and a setting forbids bureau to merge", "Merge the pull request by hand.", strings.Join(why, "\n"))
	case v.Has(Protected) && len(p.BrokenTests()) > 0:
		return p.askAboutTests()
	case v.Has(MergeOff) && len(p.unapprovedFiles()) > 0:
		return p.askPerson(ticket.MergeOff, "Approved, and waiting for a person to merge. It touches protected files",
			"Read these files, then merge the pull request or reply `merge`.", strings.Join(p.unapprovedFiles(), "\n"))
	case v.Has(MergeOff):
		return p.askPerson(ticket.MergeOff, "Approved, and waiting for a person to merge", "Merge the pull request, or reply `merge`.", p.ignoredCommand())
	case v.Has(Protected):
		return p.askPerson(ticket.Protected, "This change touches protected files, so a person must approve it",
			"Read these files in the pull request, then reply `merge`.", strings.Join(p.unapprovedFiles(), "\n"))
	case v.Has(TakenOut):
		return p.askPerson(ticket.TakenOut, "A person took the pull request out of the merge queue", "Queue it again on GitHub, or reply `merge`.", "")
	case onlyAPersonCanMend, v.Has(Dequeued), threadUnanswered:
		return p.refuse()
	case v.Has(ChangesRequested, Thread, NeedsReview):
		return p.askPerson(ticket.HumanReview, "The pull request waits for a person's review",
			"Review it on GitHub, and resolve its threads. It then merges by itself.", p.reasons())
	case v.Has(Behind) && p.Updated != "":
		return p.takeTurn()
	case v.Has(NoMethod):
		return Step{Action: Park, Why: p.reasonOf(NoMethod)}
	case v.Decision == Merge, v.Only(BaseUnread, BaseRed, BaseUnproven):
		return p.onGreenBase(p.land())
	case v.Decision == Refuse && !gitHubLags:
		return p.refuse()
	case v.Has(CIPending, CIMissing):
		return p.waitForCI(p.reasons())
	}
	return p.wait(p.reasons())
}

func (p planner) ciStep() Step {
	switch p.verdict.Decision {
	case Merge:
		return Step{Action: Proceed, Why: "CI is green"}
	case Refuse:
		return p.mendCI()
	}
	return p.waitForCI(p.reasons())
}

// onGreenBase gives step if the base's health allows it. Nothing merges into a
// red base, takes it in, or is blamed for what it broke.
func (p planner) onGreenBase(step Step) Step {
	against := p.baseHealthy()
	if !p.policy.RequireGreen || len(against) == 0 {
		return step
	}
	switch against[0].Kind {
	case BaseUnread:
		return Step{Action: ReadBase, Why: step.Why, OutOfTurn: step.OutOfTurn}
	case BaseRed:
		if p.Base.Repeatable {
			return Step{Action: RerunBase, Why: against[0].Text}
		}
		return Step{Action: ReportBase, Why: against[0].Text}
	}
	return Step{Action: Poll, Why: against[0].Text}
}

func (p planner) land() Step {
	if p.usesQueue() {
		return p.enqueue()
	}
	method, _ := p.Protection.Method(p.policy.Method) // having none is a reason, NoMethod
	return Step{Action: Land, Why: "the gate is open", Method: method}
}

// reasons gives the verdict's reasons as a record's summary, which the builder
// may read. Those about a person's permission have records of their own.
func (p planner) reasons() string {
	var lines []string
	for _, reason := range p.verdict.Reasons {
		if !slices.Contains([]Kind{MergeOff, Protected, Draft, Label, Marked}, reason.Kind) {
			lines = append(lines, reason.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// reasonOf is the text of a reason that the verdict has.
func (p planner) reasonOf(kind Kind) string {
	return p.verdict.Reasons[slices.IndexFunc(p.verdict.Reasons, func(r Reason) bool { return r.Kind == kind })].Text
}

// threadsAnswered reports whether the builder has replied in every open thread, so that it is the reviewer's turn.
func (p planner) threadsAnswered() bool { return p.PR.Answered() && p.Ticket.HadRemarks() }

func (p planner) post(r ticket.Record) Step {
	r.Commit = p.HeadTip
	// A conflict waits for its turn, since the merges ahead of it may cause another.
	return Step{Action: Post, Why: r.Title, Record: r, OutOfTurn: len(p.Conflicts) == 0}
}

func (p planner) sendBack(r ticket.Record) Step {
	r.Outcome = ticket.Rework
	return p.post(r)
}

func (p planner) remarksRecord() ticket.Record {
	requests := p.ChangeRequests()
	said, refs := Quote("", nil, requests)
	return ticket.Record{
		Cause: ticket.Remarks, To: ticket.InBuild, Title: "The pull request has review comments", Summary: said,
		Detail: ticket.ReviewComments{Refs: refs, ByPeople: AllByPeople(requests)},
	}
}

func (p planner) refuse() Step {
	reasons := p.reasons()
	if len(p.Conflicts) > 0 {
		reasons += "\nconflicts in " + strings.Join(p.Conflicts, ", ")
	}
	return p.post(ticket.Record{Outcome: ticket.Refused, Fault: fault.Waiting, Title: "The gate refused the merge", Summary: reasons})
}

func (p planner) askPerson(cause ticket.Cause, title, remedy, detail string) Step {
	return p.tellOnce(ticket.Record{Outcome: ticket.Awaiting, Cause: cause, Title: title, Remedy: remedy, Summary: detail})
}

// tellOnce posts a record that waits for a person, unless they have had it. A
// `merge` reply that changes nothing gets it again, as its answer.
func (p planner) tellOnce(r ticket.Record) Step {
	told := p.Ticket.Latest()
	// GitHub may dismiss a review at any push, even one that only merges the base.
	reviewLapsed := r.Cause == ticket.HumanReview && told.Commit != p.HeadTip
	if p.Ticket.Told() && told.Cause == r.Cause && !reviewLapsed {
		return Step{Action: Hold, Why: r.Title}
	}
	step := p.post(r)
	step.OutOfTurn = true
	return step
}

func (p planner) hold() Step {
	var marks []string
	for _, reason := range p.holds() {
		marks = append(marks, reason.Text)
	}
	return p.tellOnce(ticket.Record{
		Outcome: ticket.Refused, Cause: ticket.OnHold, Title: "A person has put the merge on hold",
		Summary: strings.Join(marks, "\n"), Remedy: "Lift the hold when it may merge. It then goes on by itself.",
	})
}

// askToDropPurged leaves the branch to a person, since only a force-push can take commits off it.
func (p planner) askToDropPurged() Step {
	rebase := fmt.Sprintf("git rebase --onto origin/%s %s", p.BaseBranch, p.Purged[0])
	return p.askPerson(ticket.Purged, "The branch has commits that were purged from the base",
		"Do not merge it. Rebase the branch as shown, and force-push it. It is then reviewed again, and goes on by itself.",
		p.reasonOf(Purged)+"\n"+rebase)
}

// ignoredCommand explains why a `merge` line in the description has had no effect.
func (p planner) ignoredCommand() string {
	if ticket.DescribedCommand(p.Ticket.Orders()) == "" || p.Ticket.Described() != "" {
		return ""
	}
	return "The command in the description does not count: Linear does not show that only approvers wrote it."
}

// wait keeps the pull request's place in the line, unless it is late.
func (p planner) wait(why string) Step {
	waited := p.waited()
	underWay := p.verdict.Has(CIPending, Settling)
	neverStarted := waited > lateToStart && !underWay
	if neverStarted || waited > lateToFinish {
		return Step{Action: Straggle, Why: why}
	}
	return Step{Action: Poll, Why: cmp.Or(why, "GitHub is catching up"), OutOfTurn: p.usesQueue()}
}

// waitForCI is wait, but parks the ticket once CIDeadline has passed.
func (p planner) waitForCI(why string) Step {
	waited := p.waited()
	if waited <= CIDeadline {
		return p.wait(why)
	}
	// The time that it spent parked or on hold is not CI's.
	if latest := p.Ticket.Latest(); latest.Outcome == ticket.Parked || latest.Cause == ticket.OnHold {
		return p.post(ticket.Record{Outcome: ticket.Started, Fault: fault.Waiting, Title: "Waiting for CI again"})
	}
	park := ticket.Park(ticket.RedCI, fmt.Sprintf("CI has not passed %.0f hours after the push", waited.Hours()),
		"See why CI did not run or finish. A repository without CI needs `agents.merge_min_required_checks` set to 0.")
	park.Summary = why
	return p.post(park)
}

// waited is the time since CI was last given cause to run.
func (p planner) waited() time.Duration {
	starts := []time.Time{p.Pushed}
	for _, run := range p.CI.WorkflowRuns {
		if run.Attempt > 1 {
			starts = append(starts, run.StartedAt)
		}
	}
	if latest := p.Ticket.Latest(); latest.Outcome == ticket.Started || latest.Outcome == ticket.Rerun {
		starts = append(starts, latest.At)
	}
	return p.Now.Sub(slices.MaxFunc(starts, time.Time.Compare))
}
