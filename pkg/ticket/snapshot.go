package ticket

import (
	"cmp"
	"slices"
	"time"
)

// Course is the way that a flight takes through the route.
type Course string

// No course skips code review or the gate.
const (
	FullCourse  Course = ""
	ShortCourse Course = "short" // build, then code review
	StepCourse  Course = "steps" // the flight's steps in place of spec and build
)

// Records is a ticket's history, oldest first.
type Records []Record

// Last is the newest record that matches, or the zero record.
func (rs Records) Last(match func(Record) bool) Record {
	for _, r := range slices.Backward(rs) {
		if match(r) {
			return r
		}
	}
	return Record{}
}

// After is everything since the newest record that matches.
func (rs Records) After(match func(Record) bool) Records {
	for i, r := range slices.Backward(rs) {
		if match(r) {
			return rs[i+1:]
		}
	}
	return rs
}

// Where keeps the records that match.
func (rs Records) Where(match func(Record) bool) (kept Records) {
	for _, r := range rs {
		if match(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// USD is their spend.
func (rs Records) USD() (usd float64) {
	for _, r := range rs {
		usd += r.USD
	}
	return usd
}

// Is matches records by outcome.
func Is(outcomes ...Outcome) func(Record) bool {
	return func(r Record) bool { return slices.Contains(outcomes, r.Outcome) }
}

// By matches records by stage and outcome.
func By(stage Stage, outcomes ...Outcome) func(Record) bool {
	return func(r Record) bool { return r.Stage == stage && slices.Contains(outcomes, r.Outcome) }
}

// onRoute matches the work itself, as opposed to what is said about it.
func onRoute(r Record) bool { return r.Stage != "" && r.Stage != Answer && r.Stage != Deploy }

// Claim is what is known of the ticket's claim.
type Claim struct {
	Owner string // empty if nobody holds it
	Dead  bool
}

// PRState is what is known of the ticket's pull request. Stages always read
// it; a dispatcher reads it only for tickets that wait.
type PRState int

// An open pull request changes no decision, so it counts as unread.
const (
	PROpenOrUnread PRState = iota
	PRMerged
	PRClosed
)

// Snapshot is a ticket with its history worked out: all that Next looks at.
type Snapshot struct {
	*Ticket
	Rules *Rules
	Claim Claim

	Records  Records   // by trusted authors
	Round    Records   // since the ticket was last reopened
	Feedback []Comment // what people who may steer wrote, without a marker

	Repo, Branch string
	Flight       string
	Course       Course
	PR           int
	PRState      PRState
}

// Read works out a ticket's history.
func Read(t *Ticket, rules *Rules) *Snapshot {
	s := &Snapshot{Ticket: t, Rules: rules}
	for _, c := range t.Comments {
		record, isRecord := ParseRecord(c)
		switch {
		case isRecord && rules.Trusts(c.Author):
			s.Add(record)
		case !isRecord && rules.MaySteer(c.Author):
			s.Feedback = append(s.Feedback, c)
		}
	}
	return s
}

// Add appends a record to the history.
func (s *Snapshot) Add(r Record) {
	switch r.Outcome {
	case Reopened:
		s.Round, s.Branch, s.PR, r.PR = nil, "", 0, 0
	case Admitted:
		s.Flight, s.Course = r.Flight, r.Course
	}
	s.Repo, s.Branch, s.PR = cmp.Or(r.Repo, s.Repo), cmp.Or(r.Branch, s.Branch), cmp.Or(r.PR, s.PR)
	if r.Outcome != "" {
		s.Records, s.Round = append(s.Records, r), append(s.Round, r)
	}
}

// Posted reports whether the record with this id is on the ticket.
func (s *Snapshot) Posted(id string) bool {
	return slices.ContainsFunc(s.Records, func(r Record) bool { return r.ID == id })
}

// Latest is the newest record of work on the route.
func (s *Snapshot) Latest() Record { return s.Round.Last(onRoute) }

// Counted is what caps and spend are computed from: a person who resumes a
// parked ticket starts them afresh.
func (s *Snapshot) Counted() Records { return s.Round.After(Is(Parked)) }

// Accepted reports whether a person resumed the ticket after it parked for this cause.
func (s *Snapshot) Accepted(cause Cause) bool {
	park := s.Round.Last(Is(Parked, Finished))
	return park.Outcome == Parked && park.Cause == cause && !s.Has(NeedsHuman)
}

// Approval is code review's standing approval, or the zero record. Whether it
// covers the pull request's head is for git to prove.
func (s *Snapshot) Approval() Record {
	verdict := s.Round.Last(func(r Record) bool {
		return By(CodeReview, Finished, Rework, Parked)(r) || r.Cause == Unreviewed
	})
	if verdict.Stage != CodeReview || verdict.Outcome != Finished || verdict.Commit == "" {
		return Record{}
	}
	return verdict
}

// Open is what a stage has to deal with: what was sent back to it, and how
// its attempts have ended since it last finished. Another stage's park counts
// until that stage has spoken again, since a person may bring the ticket here.
func (s *Snapshot) Open(stage Stage) Records {
	return s.Round.After(func(r Record) bool { return By(stage, Finished)(r) && r.To != "" }).Where(func(r Record) bool {
		if r.Outcome == Parked && r.Stage != stage {
			return (len(r.Findings) > 0 || r.Evidence != "") && s.Round.Last(By(r.Stage, Finished, Rework, Parked)).ID == r.ID
		}
		return r.Outcome == Rework && r.To.Stage() == stage || By(stage, Partial, Crashed, Parked)(r) || r.Stage == stage && r.Cause == RedBase
	})
}

// SentBack reports whether a person returned the ticket to a stage that had passed it on.
func (s *Snapshot) SentBack(stage Stage) bool {
	moves := s.Round.Where(func(r Record) bool { return r.To != "" && r.Outcome != Crashed })
	return moves.Last(By(stage, Finished)).To != "" && moves[len(moves)-1].To.Stage() != stage && len(s.FollowUps()) == 0
}

// Unheard is the notes that no finished run of these stages has seen.
func (s *Snapshot) Unheard(stages ...Stage) Records {
	var heard int64
	for _, r := range s.Records {
		if slices.Contains(stages, r.Stage) {
			heard = max(heard, r.Heard)
		}
	}
	return s.Records.Where(func(r Record) bool { return r.Outcome == Noted && r.Summary != "" && r.At.UnixMilli() > heard })
}

// FollowUps is the notes that the builder has yet to act on.
func (s *Snapshot) FollowUps() Records {
	return s.Unheard(Build).Where(func(r Record) bool { return r.Cause != Question })
}

// Questions is the notes that want an answer. On a closed ticket, that is any note.
func (s *Snapshot) Questions() Records {
	if s.State.Closed() {
		return s.Unheard(Build, Answer)
	}
	return s.Unheard(Answer).Where(func(r Record) bool { return r.Cause == Question })
}

// Requested is when a trusted person last replied with one of the commands.
func (s *Snapshot) Requested(commands ...Command) (at time.Time) {
	for _, c := range s.Feedback {
		if slices.Contains(commands, ParseCommand(c.Body)) && s.Rules.MayApprove(c.Author) {
			at = c.At
		}
	}
	asked := s.Round.Last(func(r Record) bool { return r.Outcome == Asked && slices.Contains(commands, Command(r.Cause)) })
	if asked.At.After(at) {
		return asked.At
	}
	return at
}

// Described is the command in a description that only trusted people wrote.
func (s *Snapshot) Described() Command {
	if len(s.Writers) == 0 || slices.ContainsFunc(s.Writers, func(p Person) bool { return !s.Rules.MayApprove(p) }) {
		return ""
	}
	return DescribedCommand(s.Description)
}

// FirstNamed is when the commit first appeared on the ticket; zero if it has not.
func (s *Snapshot) FirstNamed(commit string) time.Time {
	if i := slices.IndexFunc(s.Round, func(r Record) bool { return commit != "" && r.Commit == commit }); i >= 0 {
		return s.Round[i].At
	}
	return time.Time{}
}

// Cleared reports whether a trusted person asked to merge the approved commit.
// A reply from before that commit existed was about other code.
func (s *Snapshot) Cleared() bool {
	shown := s.FirstNamed(s.Approval().Commit)
	asked := s.Requested(MergeIt, DeployIt)
	return !shown.IsZero() && asked.After(shown) && asked.After(s.Round.Last(Is(NoMerge)).At)
}

// MayMerge reports whether the configuration or a person lets bureau merge.
func (s *Snapshot) MayMerge() bool {
	held := s.Round.Last(Is(NoMerge)).Outcome != ""
	return s.Cleared() || !held && (s.On(Merge) || s.Described() != "")
}

// On reports whether the stage runs for this ticket.
func (s *Snapshot) On(stage Stage) bool {
	switch stage {
	case Research, Spec, ReviewSpec, UX, Copy:
		return !s.Rules.Off[stage] && s.Course == FullCourse
	case QA:
		return !s.Rules.Off[stage] && s.Course != ShortCourse
	}
	return !s.Rules.Off[stage]
}

// After is where the ticket goes when the stage passes it on, or is off. The
// report, if there is one, may ask for design and copy; so may labels.
func (s *Snapshot) After(stage Stage, report Report) State {
	wantsCopy := report.NeedsCopy || s.Has(NeedsCopy) || stage == UX && s.Round.Last(By(ReviewSpec, Finished)).Copy
	early := stage == Spec || stage == ReviewSpec
	switch {
	case stage == Spec && !s.On(Spec):
		return InBuild
	case stage == Spec && s.On(ReviewSpec):
		return SpecReview
	case early && s.On(UX) && (report.NeedsUX || s.Has(NeedsUX)):
		return Design
	case (early || stage == UX) && s.On(Copy) && wantsCopy:
		return InCopy
	case early || stage == UX || stage == Copy:
		return InBuild
	case stage == Build && s.On(QA):
		return InQA
	case stage != CodeReview && s.On(CodeReview), !s.Rules.MergeState:
		return BuildReview
	}
	return InMerge
}

// Ahead lists the stages from the ticket's state to the end, if each passes it on.
func (s *Snapshot) Ahead() (stages []Stage) {
	if s.State.Closed() || s.State == Elsewhere {
		return nil
	}
	for stage := s.State.Stage(); stage != Merge && !s.AtGate(); {
		if s.On(stage) {
			stages = append(stages, stage)
		}
		next := s.After(stage, Report{}).Stage()
		if next == stage {
			break
		}
		stage = next
	}
	if s.MayMerge() {
		stages = append(stages, Merge)
	}
	return stages
}
