package ticket

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/text"
)

// This file has the split of a ticket that is too large for one pull request. The spec
// stage posts a record for each part, since one comment could not hold ten, and then its
// own, which names that set of parts. The parent files them once its plan may be built.

// MaxParts is the most parts that a ticket may have.
const MaxParts = 10

// Proposed is the outcome of a record that holds one part.
const Proposed Outcome = "part"

// Part is one pull request's worth of a ticket, as the spec reports it.
type Part struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	After       []int  `json:"after"` // the parts that must merge first, counted from 1
}

// Split is the detail of the record of a spec that splits its ticket.
type Split struct {
	Parts int    `mark:"parts"`
	Set   string `mark:"set"` // a digest of the parts, so that those of another attempt are never mixed in
}

func (Split) isDetail() {}

var _ = storedAs[Split]("split")

// PartPlace is the detail of a Proposed record. The part's words are in its Proposal.
type PartPlace struct {
	Set    string `mark:"set"`
	Number int    `mark:"number"`
	After  string `mark:"after"` // numbers, joined by spaces
}

func (PartPlace) isDetail() {}

var _ = storedAs[PartPlace]("part")

// WhyNotSplit says what keeps these parts from being filed. It is empty if nothing does.
func (s *Snapshot) WhyNotSplit(parts []Part) string {
	switch {
	case s.Rules.NoSplit:
		return "Splitting is off. Plan this ticket as one pull request, or report needs_human."
	case s.IsSubIssue():
		return "This ticket is itself a part of another, and cannot be split again. Plan it as one pull request, or report needs_human."
	case len(parts) < 2, len(parts) > MaxParts:
		return fmt.Sprintf("A split needs 2 to %d parts, and the report has %d.", MaxParts, len(parts))
	}
	for i, part := range parts {
		isNoOtherPart := func(n int) bool { return n < 1 || n > len(parts) || n == i+1 }
		switch bad := slices.IndexFunc(part.After, isNoOtherPart); {
		case lettersOf(part.Title) == "":
			return fmt.Sprintf("Part %d has no title.", i+1)
		case len(part.Description) > MaxDescription:
			return fmt.Sprintf("The description of part %d has %d bytes, and the limit is %d. Move detail to spec.md.", i+1, len(part.Description), MaxDescription)
		case bad >= 0:
			return fmt.Sprintf("Part %d is after part %d. Name only other parts, counted from 1 to %d.", i+1, part.After[bad], len(parts))
		}
	}
	if len(inOrder(parts)) < len(parts) {
		return "The parts wait for each other in a circle, so some could never start."
	}
	return ""
}

// inOrder gives the parts' numbers, each after those that it waits for. It leaves out any that could never start.
func inOrder(parts []Part) (order []int) {
	isToCome := func(n int) bool { return !slices.Contains(order, n) }
	for range parts {
		for i, part := range parts {
			if isToCome(i+1) && !slices.ContainsFunc(part.After, isToCome) {
				order = append(order, i+1)
				break
			}
		}
	}
	return order
}

// ProposeParts gives a record for each part, and the detail for the spec's own record.
// It leaves out those that a run which was cut off has posted already.
func (h *History) ProposeParts(parts []Part) (records []Record, split Split) {
	split = Split{len(parts), digest(fmt.Sprintf("%#v", parts))}
	for i, part := range parts {
		place := PartPlace{split.Set, i + 1, part.after(" ")}
		if h.Round.After(By(Spec, Finished)).Last(func(r Record) bool { return r.As[PartPlace]() == place }).Exists() {
			continue
		}
		records = append(records, Record{
			Outcome: Proposed, Title: fmt.Sprintf("Part %d of %d%s", i+1, len(parts), part.order()),
			Detail:   place,
			Proposal: Proposal{Title: part.Title, Description: part.Description},
		})
	}
	return records, split
}

func (p Part) after(separator string) string {
	var numbers []string
	for _, n := range slices.Compact(slices.Sorted(slices.Values(p.After))) {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return strings.Join(numbers, separator)
}

func (p Part) order() string {
	if len(p.After) == 0 {
		return ""
	}
	return " (after " + p.after(", ") + ")"
}

// Outline lists the parts for people, with up to limit bytes of each description.
func Outline(parts []Part, limit int) string {
	var lines []string
	for i, part := range parts {
		line := fmt.Sprintf("%d. %s%s", i+1, text.Line(part.Title, 200), part.order())
		if limit > 0 && part.Description != "" {
			line += ": " + text.Line(part.Description, limit)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// IsSplit reports whether the ticket's last spec split it.
func (h *History) IsSplit() bool { return h.LastFinished(Spec).As[Split]().Parts > 0 }

// Parts is the parts of the last spec. It is empty if the record of any is gone.
func (h *History) Parts() (parts []Part) {
	split := h.LastFinished(Spec).As[Split]()
	for number := 1; number <= split.Parts; number++ {
		r := h.Round.Last(func(r Record) bool { return r.As[PartPlace]().Set == split.Set && r.As[PartPlace]().Number == number })
		if !r.Exists() {
			return nil
		}
		part := Part{Title: r.Proposal.Title, Description: r.Proposal.Description}
		for word := range strings.FieldsSeq(r.As[PartPlace]().After) {
			n, _ := strconv.Atoi(word) // the record's checksum covers it
			part.After = append(part.After, n)
		}
		parts = append(parts, part)
	}
	return parts
}

// subIssuesOf gives the parts in an order in which they can be filed.
func (s *Snapshot) subIssuesOf(parts []Part) (subs []NewSubIssue) {
	idOf := func(number int) string {
		return FiledID(FiledPart, s.ID, s.LastFinished(Spec).ID, strconv.Itoa(number))
	}
	// These ask for stages that the parent skips, so a part's own may be taken off.
	labels := slices.DeleteFunc([]Label{NeedsUX, NeedsCopy}, func(label Label) bool { return !s.Has(label) })
	for _, number := range inOrder(parts) {
		part := parts[number-1]
		sub := NewSubIssue{
			ID: idOf(number), From: fmt.Sprintf("Part %d of %d of %s", number, len(parts), s.Key),
			Title: part.Title, Description: part.Description, Labels: labels, Origin: Origin{Flight: s.Flight, Route: s.RouteKind},
		}
		for _, blocker := range part.After {
			sub.BlockedBy = append(sub.BlockedBy, idOf(blocker))
		}
		subs = append(subs, sub)
	}
	return subs
}

// carryOutSplit files the parts, or closes the ticket once none of them is open.
func (d decider) carryOutSplit() Step {
	if len(d.members()) > 0 {
		return d.write(d.AllPartsDone(d.now))
	}
	parts := d.Parts()
	if len(parts) == 0 {
		return d.write(Record{Stage: Build, Outcome: Rework, Cause: Missing, To: Triage, Title: "The record of a part was deleted, so the spec is written again"})
	}
	listing := Record{Stage: Build, Outcome: Listed, Title: fmt.Sprintf("Split into %d sub-issues", len(parts)), Remedy: "Nothing. This ticket is Done when they are."}
	if d.Described() != "" && !d.On(Merge) {
		listing.Remedy = "The command in the description merges no sub-issue. Reply `merge` on each once it is approved."
	}
	step := d.write(listing)
	step.ToFile = d.subIssuesOf(parts)
	return step
}
