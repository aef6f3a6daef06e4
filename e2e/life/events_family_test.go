package life

import (
	"encoding/json"
	"fmt"
	"slices"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// The kinds of ticket that get sub-issues.
const (
	tooLarge     = "that its spec splits"
	badSplit     = "that its spec splits, at first in a circle"
	onlyBadSplit = "that its spec splits, always in a circle"
	splitsTwice  = "that its spec splits, and whose parts try to split"
	inStages     = "with a flight of two pull requests"
)

var (
	filingToSplit  = &event{name: filing.name, timing: betweenTicks, do: filing.do, choices: append(slices.Repeat([]string{tooLarge}, 7), badSplit, onlyBadSplit, splitsTwice)}
	filingInStages = &event{name: filing.name, timing: betweenTicks, do: filing.do, choices: []string{inStages}}
)

const stagedFlight = `---
on:
  linear_delegation:
    labels: [in-stages]
priority: 1
---

# In stages

## expand

> gate: merge

Add the new form.

## contract

> needs: expand

Drop the old form.
`

// familyEvents are drawn in weeks that have parents. Every other event happens to parts and parents too.
var familyEvents = []*event{
	toParent("a person cancels its parent", 8, nil, func(w *week, j *job, _ string) { w.setAside(j, "Canceled") }),
	toParent("a person moves its parent off the route", 4, []string{"Backlog", "In Progress"}, (*week).setAside),
	toParent("a person drags its parent", 5, []string{"Triage", "Triage", "Merge"}, (*week).move),
	toParent("a person labels its parent", 10, []string{"blocked", "wip", "needs-human"}, func(w *week, j *job, name string) {
		w.holdWith(j, ticket.Label(name))
	}),
	toParent("a person labels its parent `do not merge`", 6, nil, func(w *week, j *job, _ string) {
		const label = "do not merge"
		w.Linear.AddLabel(j.id, label)
		lift := func() {
			w.Linear.RemoveLabel(j.id, label)
			for _, key := range w.Linear.Keys() { // parts that were filed meanwhile have it too
				if w.Linear.Issue(key).Parent == j.key {
					w.Linear.RemoveLabel(key, label)
				}
			}
		}
		j.wish(wish{what: "the label " + label, scope: stopsMerge, intact: func() bool { return j.has(label) }, lift: lift})
	}),
	toParent("a person comments on its parent", 8, meanings, (*week).comment),
	toParent("a person edits its parent's description", 6, nil, func(w *week, j *job, _ string) { w.reword(j, linearsim.Operator, "") }),
	toParent("an approver replies `merge` on its parent", 2, nil, func(w *week, j *job, _ string) { w.replyMerge(j) }),
	{name: "a person cancels this part", weight: 6, when: isOpenPart, do: func(w *week, j *job, _ string) { w.setAside(j, "Canceled") }},
}

func isOpenPart(w *week, j *job) bool { return j.parent != nil && isOpen(w, j) && isOpen(w, j.parent) }

func toParent(name string, weight int, choices []string, do func(*week, *job, string)) *event {
	return &event{name: name, weight: weight, choices: choices, when: isOpenPart, do: func(w *week, j *job, choice string) { do(w, j.parent, choice) }}
}

// expectParts makes two sub-issues the ticket's plan, of which the second needs the first.
func (w *week) expectParts(j *job, first, second string, allowed func() bool) {
	before := w.expect(cause{what: first + " of " + j.key, token: first, parent: j, allowed: allowed})
	j.plan = []*cause{before, w.expect(cause{what: second + " of " + j.key, token: second, parent: j, allowed: allowed, after: before})}
}

// split is the shell with which a spec reports parts, if its ticket is of that kind.
func (w *week) split(j *job) (shell []string) {
	isPart := j.parent != nil && j.parent.kind == splitsTwice && j.specs == 0
	if !isPart && !slices.Contains(filingToSplit.choices, j.kind) {
		return nil
	}
	parts := []ticket.Part{{Title: w.unique("part"), Description: "First."}, {Title: w.unique("part"), Description: "Second.", After: []int{1}}}
	isCircle := j.kind == onlyBadSplit || (j.kind == badSplit && j.specs == 0)
	if isCircle {
		parts[0].After = []int{2}
	}
	j.specs++
	w.expectParts(j, parts[0].Title, parts[1].Title, func() bool { return !isCircle && !isPart })
	data, err := json.Marshal(parts)
	must(err)
	return []string{fmt.Sprintf(`more='"size":"split","parts":%s'`, data)}
}

// findingEvents are drawn in weeks that file findings.
var findingEvents = []*event{
	{name: "the next reviewer leaves findings for later", weight: 20, timing: beforeWork, choices: []string{"one", "four"}, do: func(w *week, _ *job, many string) {
		w.agents.findings = map[string]int{"one": 1, "four": 4}[many]
	}},
}

// findingsForLater is the shell with which a reviewer reports them. Each review of a ticket repeats the same ones.
func (w *week) findingsForLater(j *job) (shell []string) {
	if j.findings == nil {
		limit := &quota{what: "the findings of " + j.key, limit: 3}
		wasApproved := func() bool { return j.mergedByBureau && j.issue.State == "Done" && !j.troubled && j.tampered == 0 }
		for range w.agents.findings {
			j.findings = append(j.findings, w.expect(cause{
				what: "a finding on " + j.key, token: w.unique("finding"), quota: limit, backlog: true, due: wasApproved,
				allowed: func() bool { return w.policy.findings && w.hasMerged(j) },
			}))
		}
		w.agents.findings = 0
	}
	for _, finding := range j.findings {
		shell = append(shell, fmt.Sprintf(`finding minor %s.txt 1 "Later: %[1]s"`, finding.token))
	}
	return shell
}
