package life

import (
	"cmp"
	"slices"
	"strings"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

const planFirst = "with a flight that gates its plan"

var filing = &event{
	name: "a ticket is filed", timing: betweenTicks, choices: append(make([]string, 39), planFirst),
	do: func(w *week, _ *job, kind string) { w.file(kind) },
}

var meanings = []string{string(smallTalk), string(request), string(hold), string(question)}

// linearEvents are what people do in Linear.
var linearEvents = []*event{
	{name: "a person cancels it", weight: 2, when: isOpen, do: func(w *week, j *job, _ string) { w.setAside(j, "Canceled") }},
	{name: "a person moves it off the route", weight: 3, choices: []string{"Backlog", "In Progress"}, when: isOpen, do: (*week).setAside},
	{name: "a person drags it", weight: 4, choices: []string{"Triage", "Build", "Build Review", "Merge"}, when: isOpen, do: (*week).move},
	{name: "a person moves it to another team", weight: 2, when: isOpen, do: func(w *week, j *job, _ string) {
		j.drop(func(wish *wish) bool { return wish.move })
		j.key = w.Linear.Transfer(j.id, otherTeam)
		j.keys = append(j.keys, j.key)
		j.wish(wish{what: "the move to another team", scope: excusesWaiting, intact: func() bool { return j.issue.Team == otherTeam }})
	}},
	{name: "a person labels it", weight: 5, choices: []string{"blocked", "wip", "needs-human"}, when: isOpen, do: func(w *week, j *job, name string) {
		w.holdWith(j, ticket.Label(name))
	}},
	{name: "a person labels it blocked, and renames that label", weight: 2, when: isOpen, do: func(w *week, j *job, _ string) {
		w.holdWith(j, ticket.Blocked)
		w.Linear.RenameLabel(string(ticket.Blocked), "on-ice")
		w.labelNames[string(ticket.Blocked)] = "on-ice"
	}},
	{name: "a person takes the lane label off", weight: 1, when: func(w *week, j *job) bool { return isOpen(w, j) && j.has(string(ticket.Lane)) },
		do: func(w *week, j *job, _ string) {
			lane := string(ticket.Lane)
			w.Linear.RemoveLabel(j.id, lane)
			j.wish(wish{
				what: "the removal of the lane label", scope: stopsAgents,
				intact: func() bool { return !j.has(lane) }, lift: func() { w.Linear.AddLabel(j.id, lane) },
			})
		}},
	{name: "people take back their holds", weight: 5, when: func(_ *week, j *job) bool { return j.standing(stopsMerge) != nil },
		do: func(_ *week, j *job, _ string) { j.liftWishes() }},
	{name: "a person resumes it", weight: 6, when: isParked, do: func(w *week, j *job, _ string) { w.resume(j) }},

	{name: "a person answers in the thread of its question", weight: 8, when: hasQuestion, do: func(w *week, j *job, _ string) {
		w.Linear.Reply(history(j.issue.Comments).Latest().ID, linearsim.Member, w.say(j, words{what: "the answer to a question", meaning: smallTalk}))
		w.renew(j)
	}},
	{name: "a person asks to approve its plan", weight: 4, timing: betweenTicks, when: isOpen, do: func(w *week, j *job, _ string) { w.gatePlan(j) }},
	{name: "a person approves its plan", weight: 8, when: awaitsPlanApproval, do: func(w *week, j *job, _ string) { w.approvePlan(j) }},
	{name: "a guest approves its plan, and a member quotes that", weight: 3, when: awaitsPlanApproval, do: func(w *week, j *job, _ string) {
		w.Linear.Say(j.id, linearsim.Guest, "approve")
		w.Linear.Say(j.id, linearsim.Member, "> approve")
	}},

	{name: "a person comments", weight: 6, choices: meanings, when: isOpen, do: (*week).comment},
	{name: "a person edits the description", weight: 3, when: isOpen, do: func(w *week, j *job, _ string) {
		w.reword(j, linearsim.Operator, "")
	}},
	{name: "a member who may not approve adds a `merge` line, too early for Linear's history", weight: 2, when: isOpen, do: func(w *week, j *job, _ string) {
		w.reword(j, linearsim.Member, "\n\nmerge\n")
		w.Linear.DropHistory(j.id)
	}},
	{name: "a person edits the title", weight: 1, when: isOpen, do: func(w *week, j *job, _ string) {
		const what = "the new title"
		j.words = slices.DeleteFunc(j.words, func(said *words) bool { return said.what == what })
		w.Linear.EditTitle(j.id, j.name+" "+w.say(j, words{what: what, meaning: smallTalk}))
	}},
	{name: "an approver replies `merge`", weight: 6, when: isOpen, do: func(w *week, j *job, _ string) { w.replyMerge(j) }},
	{name: "a member who may not approve replies `merge`", weight: 1, when: isOpen, do: func(w *week, j *job, _ string) {
		w.Linear.Say(j.id, linearsim.Member, "merge")
	}},
	{name: "a guest pastes a branch marker", weight: 1, when: isOpen, do: func(w *week, j *job, _ string) {
		w.Linear.Say(j.id, linearsim.Guest, "<!-- bureau-branch: feat/pasted -->")
	}},

	{name: "a person deletes a comment of bureau's", weight: 4, choices: []string{"newest", "newest", "oldest"}, when: hasRecords,
		do: func(w *week, j *job, which string) {
			w.tamper(j, which, func(c ticket.Comment) { w.Linear.RemoveComment(c.ID) })
		}},
	{name: "a person edits bureau's newest comment", weight: 2, choices: []string{"adds a line", "replaces it"}, when: hasRecords,
		do: func(w *week, j *job, how string) {
			w.tamper(j, "newest", func(c ticket.Comment) {
				if how == "replaces it" {
					c.Body = ""
				}
				w.Linear.AmendComment(c.ID, strings.TrimSpace(c.Body+"\n\nTidied up."))
			})
		}},
}

func (w *week) file(kind string) *job {
	j := &job{name: w.unique("job"), kind: kind, repeats: map[string]int{}}
	issue := linearsim.Issue{Title: j.name, Description: "The limit is 500.", Labels: []string{string(ticket.Lane)}}
	if kind == planFirst {
		issue.Labels = append(issue.Labels, "plan-first")
		j.wish(wish{what: planGate, scope: stopsMerge, intact: func() bool { return true }})
	}
	if kind == inStages {
		issue.Labels = append(issue.Labels, "in-stages")
	}
	j.key = w.Linear.AddIssue(issue)
	j.issue = w.Linear.Issue(j.key)
	j.id, j.keys = j.issue.ID, []string{j.key}
	w.jobs = append(w.jobs, j)
	if kind == inStages {
		w.expectParts(j, "expand", "contract", always)
	}
	return j
}

const planGate = "the flight's wish for an approved plan"

func (w *week) move(j *job, state string) {
	if j.issue.State != state {
		j.drop(func(wish *wish) bool { return wish.move })
		w.Linear.Move(j.id, state)
	}
}

// setAside moves a ticket to a state in which bureau must leave it.
func (w *week) setAside(j *job, state string) {
	w.move(j, state)
	aside := wish{what: "the move to " + state, scope: stopsAgents, move: true, intact: func() bool { return j.issue.State == state || j.merged() }}
	j.wasCancelled = j.wasCancelled || state == "Canceled"
	if state != "Canceled" {
		aside.lift = func() { w.Linear.Move(j.id, "Build") }
	}
	j.wish(aside)
}

// label is the present name of one of bureau's labels.
func (w *week) label(usual ticket.Label) string {
	return cmp.Or(w.labelNames[string(usual)], string(usual))
}

func (w *week) holdWith(j *job, label ticket.Label) {
	if j.has(w.label(label)) {
		return
	}
	w.Linear.AddLabel(j.id, w.label(label))
	j.wish(wish{
		what: "the label " + string(label), scope: stopsAgents,
		intact: func() bool { return j.has(w.label(label)) || j.merged() }, lift: func() { w.Linear.RemoveLabel(j.id, w.label(label)) },
	})
	if label == ticket.NeedsHuman {
		j.wishes[len(j.wishes)-1].lift = nil // resume does it
	}
}

func (j *job) liftWishes() {
	j.drop(func(wish *wish) bool {
		if wish.lift != nil {
			wish.lift()
		}
		return wish.lift != nil
	})
}

// resume answers whatever the ticket has asked, and grants it a new allowance.
func (w *week) resume(j *job) {
	w.Linear.RemoveLabel(j.id, w.label(ticket.NeedsHuman))
	j.drop(func(wish *wish) bool {
		return wish.what == "the label "+string(ticket.NeedsHuman) || wish.what == planGate
	})
	w.renew(j)
}

// renew notes that a person has let the ticket go on.
func (w *week) renew(j *job) {
	j.sinceResume, j.resumedAt = 0, len(j.records)
	j.renewShared()
	if j.merged() {
		j.restarts++
	}
	for _, said := range j.words {
		if said.meaning == hold && said.heeded {
			said.meaning = smallTalk
		}
	}
	if j.notice() < 0 { // otherwise the label was a person's own, and what bureau asked for still stands
		w.prod(j)
	}
}

func (w *week) gatePlan(j *job) {
	if label := string(ticket.NeedsPlanApproval); !j.has(label) {
		w.Linear.AddLabel(j.id, label)
		j.gated = true
	}
}

func (w *week) approvePlan(j *job) {
	w.Linear.Say(j.id, linearsim.Member, "approve")
	j.gated = false
}

func (w *week) replyMerge(j *job) {
	w.Linear.Say(j.id, linearsim.Operator, "merge")
	j.cleared = slices.Clone(j.approved)
	for _, said := range j.words {
		if said.meaning == hold {
			said.meaning = smallTalk
		}
	}
	w.prod(j)
}

func (w *week) prod(j *job) { j.prod = mark{len(j.records), len(w.Telegram.Messages())} }

func (w *week) comment(j *job, meant string) {
	w.Linear.Say(j.id, linearsim.Member, w.say(j, words{what: "a comment on the ticket", meaning: meaning(meant)}))
}

// say notes a person's words, and gives their text.
func (w *week) say(j *job, said words) string {
	said.token = w.unique("remark")
	j.words = append(j.words, &said)
	return map[meaning]string{
		smallTalk: "Back from lunch", request: "Make the limit 50", hold: "Wait for the release", question: "Why is the limit 500?",
	}[said.meaning] + " " + said.token
}

func (w *week) reword(j *job, by ticket.Person, more string) {
	const what = "the new description"
	j.words = slices.DeleteFunc(j.words, func(said *words) bool { return said.what == what })
	text := w.say(j, words{what: what, meaning: request, readers: []ticket.Stage{ticket.Build, ticket.CodeReview}})
	w.Linear.EditDescription(j.id, by, text+more)
}

// tamper changes one of bureau's records. What only that record knew, bureau may forget.
func (w *week) tamper(j *job, which string, change func(ticket.Comment)) {
	before := history(j.issue.Comments)
	record := before.Records[0]
	if which == "newest" {
		record = before.Records[len(before.Records)-1]
	}
	change(j.issue.Comments[slices.IndexFunc(j.issue.Comments, func(c ticket.Comment) bool { return c.ID == record.ID })])
	after := history(w.Linear.Issue(j.id).Comments)
	j.erased += before.Records.USD() - after.Records.USD()
	j.tampered++
	if !after.Filing().Exists() {
		j.disown()
	}
	if after.Branch != before.Branch {
		j.restarts++
	}
}
