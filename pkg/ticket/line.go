package ticket

import (
	"cmp"
	"slices"
	"time"
)

// Every merge puts the other pull requests behind the base, or in conflict with
// it. So they take turns, and only the first is brought up to date or mended.

// The causes that concern a pull request's turn.
const (
	Turn     Cause = "turn"      // its wait for a person is over, and it is first in line
	BusyBase Cause = "busy-base" // the base moves faster than CI, so it has stepped aside
)

// conflictPatience is how long a pull request that waits for a person keeps others from being mended.
const conflictPatience = 24 * time.Hour

// formMergeLine lets only the first approved pull request go to the gate.
func formMergeLine(plan []Entry, outOfLine map[string]bool) {
	var line []*Entry
	for i, e := range plan {
		merging := e.runs(Merge) || e.Hold == ForClaim
		if merging && e.AtGate() && e.MayMerge() && !e.InQueue() && !outOfLine[e.ID] {
			line = append(line, &plan[i])
		}
	}
	// One that is already being merged stays first, and so does one whose turn has begun.
	rank := func(e *Entry) int {
		return slices.Index([]bool{e.Hold == ForClaim, e.Latest().Cause == Turn, true}, true)
	}
	slices.SortStableFunc(line, func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Approval().At.Compare(b.Approval().At))
	})
	for place, e := range line {
		if place > 0 && e.Do == Run {
			e.Step = e.wait(ForTurn, "number %d in the merge line, behind %s", place+1, line[0].Key)
		}
	}
}

// postponeConflicts is the line for pull requests that wait for a person. A
// conflict is left while an earlier one changes the same file, since its merge would bring the conflict back.
func postponeConflicts(plan []Entry, conflicts map[string][]string, now time.Time) {
	if len(conflicts) == 0 {
		return
	}
	var line []*Entry
	for i, e := range plan {
		if e.mergesSoon(now) {
			line = append(line, &plan[i])
		}
	}
	slices.SortFunc(line, func(a, b *Entry) int { return byPriority(*a, *b) })
	first := map[string]string{} // ticket key, by file
	for _, e := range line {
		files := conflicts[e.ID]
		if at := slices.IndexFunc(files, func(file string) bool { return first[file] != "" }); at >= 0 && e.runs(Merge) && e.Told() {
			e.Step = e.wait(ForPR, "its conflict in %s is mended after %s has merged, or at the reply `merge`", files[at], first[files[at]])
			e.Stage = Merge
			continue
		}
		for _, file := range slices.Concat(e.Files(), files) {
			first[file] = cmp.Or(first[file], e.Key)
		}
	}
}

// mergesSoon reports whether the pull request is at the gate or being mended, or has only just been left to a person.
func (e Entry) mergesSoon(now time.Time) bool {
	if e.AwaitsAtGate(e.Step) {
		told := e.Latest()
		return slices.Contains([]Cause{MergeOff, Protected, HumanReview}, told.Cause) && now.Sub(told.At) < conflictPatience
	}
	isBeingMended := e.LastRework(Merge).Cause == Conflict && !e.State.Closed()
	return e.progressing() && (e.AtGate() || isBeingMended)
}

// ConflictsMended counts the conflicts that were sent to the builder since a person last asked for the merge.
func (s *Snapshot) ConflictsMended() int {
	asked := s.Requested(MergeIt, DeployIt)
	return len(s.Round.Where(func(r Record) bool { return r.Outcome == Rework && r.Cause == Conflict && r.At.After(asked) }))
}

// onlyMendsConflict reports whether the build has nothing to do but resolve a conflict of an approved change.
func (h *History) onlyMendsConflict() bool {
	asked := h.Open(Build).Where(Is(Rework))
	return len(asked) == 1 && asked[0].Cause == Conflict && len(h.FollowUps()) == 0
}

// UpdatesCountFrom is the commit after which updates from the base count towards
// their cap: the approved one, or the head at which a person asked for more.
func (s *Snapshot) UpdatesCountFrom() string {
	approval, asked := s.Approval(), s.Requested(MergeIt, DeployIt)
	answered := s.Round.Last(func(r Record) bool { return r.Cause == BusyBase && r.At.After(approval.At) && r.At.Before(asked) })
	return cmp.Or(answered.Commit, approval.Commit)
}

// MetBusyBase reports whether the pull request has had to step aside for a busy base.
func (h *History) MetBusyBase() bool {
	return h.Round.Last(func(r Record) bool { return r.Cause == BusyBase }).Exists()
}
