package gate

import "slices"

// Decision is the gate's answer.
type Decision string

// Refuse outranks Wait, and Wait outranks Merge.
const (
	Merge  Decision = "merge"
	Wait   Decision = "wait"   // it may clear by itself
	Refuse Decision = "refuse" // someone must act
)

// Kind says what stands in the way, so that a caller can act on it.
type Kind string

// The kinds that refuse.
const (
	Merged           Kind = "merged"
	Closed           Kind = "closed"
	Draft            Kind = "draft"
	Fork             Kind = "fork"
	WrongBase        Kind = "wrong-base"
	Label            Kind = "label"
	Marked           Kind = "marked" // as "not yet", in the title, the description or a command
	Purged           Kind = "purged" // the branch has commits that a force-push took off the base
	Empty            Kind = "empty"
	Unapproved       Kind = "unapproved"
	ChangesRequested Kind = "changes-requested"
	Thread           Kind = "thread"
	Conflict         Kind = "conflict"
	CIRed            Kind = "ci-red"
	CIBroken         Kind = "ci-broken"  // CI gave no verdict
	CISkipped        Kind = "ci-skipped" // the head commit's message turns CI off
	Behind           Kind = "behind"
	NewRemarks       Kind = "new-remarks"   // review comments that no build has had
	AskedToWait      Kind = "asked-to-wait" // by a comment that also asked for a change
	Reworded         Kind = "reworded"      // the ticket has changed since its review
	Dequeued         Kind = "dequeued"      // by GitHub
	TakenOut         Kind = "taken-out"     // of the merge queue, by a person
	NoMethod         Kind = "no-method"
)

// The kinds that wait.
const (
	Unread         Kind = "unread"
	HeadMoved      Kind = "head-moved"
	CIPending      Kind = "ci-pending"
	CIMissing      Kind = "ci-missing" // nothing real has reported, or a required name is absent
	Settling       Kind = "settling"
	NeedsReview    Kind = "needs-review" // CI is green, and GitHub still wants something of a person
	MergeState     Kind = "merge-state"
	Queued         Kind = "queued"
	TicketNotReady Kind = "ticket-not-ready" // it is held, or another stage comes first
	UnreadWords    Kind = "unread-words"     // people have written since the review
	MergeOff       Kind = "merge-off"
	Protected      Kind = "protected"
	BaseUnread     Kind = "base-unread" // see ReadBase
	BaseRed        Kind = "base-red"
	BaseUnproven   Kind = "base-unproven"
)

// Reason is one thing that stands in the way.
type Reason struct {
	Kind     Kind     `json:"kind"`
	Decision Decision `json:"decision"`
	Text     string   `json:"text"`
}

// Item is one condition of the gate, and how it stands.
type Item struct {
	Name     string   `json:"name"`
	Decision Decision `json:"result"` // so that a script which looks for "decision" finds only the gate's
}

// Verdict is a decision with its grounds.
type Verdict struct {
	Decision  Decision `json:"decision"`
	Reasons   []Reason `json:"reasons"` // weightiest first
	Failed    []Check  `json:"failed,omitempty"`
	Checklist []Item   `json:"checklist"`          // the conditions that were judged
	Unjudged  []string `json:"unjudged,omitempty"` // those that were not, for want of a ticket or of the commits
	Step      Step     `json:"-"`
}

// Has says whether any reason is of one of these kinds.
func (v Verdict) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(v.Reasons, func(r Reason) bool { return slices.Contains(kinds, r.Kind) })
}

// Only says whether there are reasons, and all are of these kinds.
func (v Verdict) Only(kinds ...Kind) bool {
	return len(v.Reasons) > 0 && !slices.ContainsFunc(v.Reasons, func(r Reason) bool { return !slices.Contains(kinds, r.Kind) })
}

func (d Decision) weight() int { return slices.Index([]Decision{Merge, Wait, Refuse}, d) }

// judge enters one condition, with whatever stands against it.
func (v *Verdict) judge(condition string, against reasons) {
	item := Item{condition, Merge}
	for _, r := range against {
		if r.Decision.weight() > item.Decision.weight() {
			item.Decision = r.Decision
		}
	}
	if item.Decision.weight() > v.Decision.weight() {
		v.Decision = item.Decision
	}
	v.Checklist = append(v.Checklist, item)
	v.Reasons = append(v.Reasons, against...)
	slices.SortStableFunc(v.Reasons, func(a, b Reason) int { return b.Decision.weight() - a.Decision.weight() })
}

type reasons []Reason

func (rs *reasons) refuseIf(holds bool, kind Kind, text string) {
	if holds {
		*rs = append(*rs, Reason{kind, Refuse, text})
	}
}

func (rs *reasons) waitIf(holds bool, kind Kind, text string) {
	if holds {
		*rs = append(*rs, Reason{kind, Wait, text})
	}
}
