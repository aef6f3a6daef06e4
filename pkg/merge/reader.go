// Package merge takes a pull request from approved to merged.
//
// Reader is the only reader of merge facts. It hands them to pkg/gate, which
// decides, and writes nothing itself. The merge stage, a flight's CI gate,
// `bureau gate`, the dispatcher and the board all ask it. Merger then takes the
// step that the gate named: it updates the branch, deals with red CI, or lands.
package merge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/home"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// Reader asks GitHub for results and rules, and git for tips and ancestry.
type Reader struct {
	GitHub *github.Client
	Git    *workspace.Clone
	Policy gate.Policy

	ReviewBots []string // whose comments count as a maintainer's
	Protect    ProtectedFiles
	LastMerge  home.File[gate.LastMerge]
	sightings  home.File[map[int]sighting]
}

// Target is the pull request to judge.
type Target struct {
	PR     *gate.PR
	Tips   workspace.Tips
	Ticket *ticket.Snapshot // nil if it has none
}

// Judgement is a verdict with the facts behind it.
type Judgement struct {
	Facts   gate.Facts
	Verdict gate.Verdict
}

// Judge reads all that the decision needs, and decides. If a read fails, it
// gives the error, and a verdict that names what is missing and is never "merge".
func (r *Reader) Judge(ctx context.Context, t Target) (Judgement, error) {
	facts, err := r.Facts(ctx, t)
	j, baseErr := r.decide(ctx, facts, gate.Decide)
	return j, cmp.Or(err, baseErr)
}

// Preview is Judge without the base's health, so its step may be gate.ReadBase.
func (r *Reader) Preview(ctx context.Context, t Target) (Judgement, error) {
	facts, err := r.Facts(ctx, t)
	return Judgement{facts, gate.Decide(facts, r.Policy)}, err
}

// JudgeCI is Judge for a flight's step, which asks only for green CI.
func (r *Reader) JudgeCI(ctx context.Context, t Target) (Judgement, error) {
	facts := t.facts()
	pr := *t.PR
	pr.Head = t.Tips.Head // GitHub's copy may lag the step's push
	facts.PR = &pr
	ci, err := r.GitHub.CI(ctx, pr.Head)
	if err != nil {
		return Judgement{}, err
	}
	facts.CI = ci
	facts.Now, facts.Pushed = time.Now(), latest(t.Ticket.FirstNamed(pr.Head), pr.CreatedAt)
	facts.HeadAge = facts.Now.Sub(facts.Pushed)
	return r.decide(ctx, facts, gate.DecideCI)
}

// Explain is Judge for any pull request, where nothing will be done about the
// answer. What cannot be read becomes a reason to wait, as does all in unread.
func (r *Reader) Explain(ctx context.Context, pr *gate.PR, s *ticket.Snapshot, unread ...string) gate.Verdict {
	t := Target{PR: pr, Ticket: s, Tips: workspace.Tips{Base: pr.Base}}
	if pr.State != gate.StateOpen || pr.Fork { // refused whatever else is true
		return gate.Decide(t.facts(), r.Policy)
	}
	switch tips, err := r.Git.Fetch(ctx, pr.Branch); {
	case err != nil:
		unread = append(unread, "the branches: "+err.Error())
	case tips.Head == "":
		unread = append(unread, "the tip of "+pr.Branch+": the remote has no such branch")
	default:
		t.Tips = tips
	}
	facts, _ := r.Facts(ctx, t) // its Unread says the same as the error
	facts.Unread = append(facts.Unread, unread...)
	j, _ := r.decide(ctx, facts, gate.Decide)
	return j.Verdict
}

// decide reads the base's health only if the gate asks for it.
func (r *Reader) decide(ctx context.Context, facts gate.Facts, decide func(gate.Facts, gate.Policy) gate.Verdict) (Judgement, error) {
	verdict := decide(facts, r.Policy)
	if verdict.Step.Action != gate.ReadBase {
		return Judgement{facts, verdict}, nil
	}
	health, err := r.baseHealth(ctx, facts.BaseTip)
	if err != nil {
		facts.Unread = append(facts.Unread, "the CI results of "+facts.BaseBranch+": "+err.Error())
	} else {
		facts.Base = &health
	}
	return Judgement{facts, decide(facts, r.Policy)}, err
}

func (t Target) facts() gate.Facts {
	return gate.Facts{Ticket: t.Ticket, PR: t.PR, BaseBranch: t.Tips.Base, BaseTip: t.Tips.BaseTip, HeadTip: t.Tips.Head}
}

// Facts reads everything but the base's health. Each read that fails is listed
// in Unread, and the error is one of theirs.
func (r *Reader) Facts(ctx context.Context, t Target) (gate.Facts, error) {
	f := t.facts()
	var committed time.Time
	var reads readGroup
	reads.start("CI results", func() (err error) {
		f.CI, err = r.GitHub.CI(ctx, t.PR.Head)
		return err
	})
	reads.start("the rules of "+t.Tips.Base, func() (err error) {
		f.Protection, err = r.GitHub.Protection(ctx, t.Tips.Base)
		return err
	})
	reads.start("who wrote the review comments", func() (err error) {
		f.Holder, err = r.GitHub.Holder(ctx, t.PR, r.ReviewBots)
		if err == nil && t.Ticket != nil {
			f.Remarks, err = r.GitHub.Remarks(ctx, t.PR, r.ReviewBots)
		}
		return err
	})
	if t.Tips.Head != "" {
		reads.start("the branch", func() (err error) {
			f.Purged, err = r.purged(ctx, t)
			if err != nil || len(f.Purged) > 0 {
				return err
			}
			if committed, err = r.readHistory(ctx, t, &f); err != nil {
				return err
			}
			return r.readFiles(ctx, t, &f)
		})
	}
	reads.wait.Wait()
	f.Now, f.Unread = time.Now(), reads.unread
	dateHead(&f, committed)
	return f, reads.err
}

// readHistory notes how the head stands to the base and to bureau's review. It gives the head's own date.
func (r *Reader) readHistory(ctx context.Context, t Target, f *gate.Facts) (committed time.Time, err error) {
	base, head := t.Tips.BaseTip, t.Tips.Head
	commit, err := r.Git.Commit(ctx, head)
	if err != nil {
		return commit.When, err
	}
	f.SkipsCI = gate.SkipsCI(commit.Message)
	if t.Ticket != nil && t.Ticket.Approval().Commit != "" {
		f.Approved, err = r.Git.CarriesOver(ctx, t.Ticket.Approval().Commit, head, base)
		if err != nil {
			return commit.When, err
		}
	}
	f.Current, err = r.Git.IsAncestor(ctx, base, head)
	if err == nil && !f.Current {
		f.Updated, f.Conflicts, err = r.Git.Merge(ctx, head, base, "Merge "+t.Tips.Base+" into "+t.PR.Branch)
	}
	if err == nil && f.Updated != "" && t.Ticket != nil {
		err = r.readUpdates(ctx, t, f)
	}
	return commit.When, err
}

// readFiles notes what changed, which of it is protected, and whether a person has approved that.
func (r *Reader) readFiles(ctx context.Context, t Target, f *gate.Facts) (err error) {
	f.Changed, err = r.Git.Changed(ctx, t.Tips.BaseTip, t.Tips.Head)
	if err != nil {
		return err
	}
	f.Empty = len(f.Changed) == 0
	f.Guards, err = r.guards(ctx, t.Tips, f.Changed)
	needsPerson := len(f.Guards.Protected(f.Changed)) > 0 || len(f.BrokenTests()) > 0
	if err == nil && needsPerson {
		f.ApprovedByWriter, err = r.GitHub.Approved(ctx, t.PR)
	}
	return err
}

// dateHead estimates when the head was pushed, which no API says. Opening the
// pull request counts as a push, and so does ending its draft: both start CI.
func dateHead(f *gate.Facts, committed time.Time) {
	opened := latest(f.PR.CreatedAt, f.PR.DraftChanged)
	if f.Ticket != nil {
		if recorded := f.Ticket.FirstNamed(f.HeadTip); !recorded.IsZero() { // a record follows its push at once
			f.Pushed = latest(recorded, opened)
			f.HeadAge = f.Now.Sub(f.Pushed)
			return
		}
	}
	// A date far in the future comes from a wrong clock, and would hold the merge until then.
	plausible := func(at time.Time) time.Time {
		if at.After(f.Now.Add(time.Hour)) {
			return time.Time{}
		}
		return at
	}
	f.Pushed = latest(plausible(committed), opened)
	// A person's commit may be much older than its push, and CI's first result is not.
	f.HeadAge = f.Now.Sub(latest(f.Pushed, plausible(f.CI.Began())))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// readGroup runs reads side by side, so that an outage costs one wait and not one for each.
type readGroup struct {
	wait   sync.WaitGroup
	mu     sync.Mutex
	unread []string
	err    error
}

func (g *readGroup) start(what string, read func() error) {
	g.wait.Go(func() {
		if err := read(); err != nil {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.unread, g.err = append(g.unread, what+": "+err.Error()), cmp.Or(g.err, err)
		}
	})
}
