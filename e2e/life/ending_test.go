package life

import (
	"fmt"
	"slices"

	"bureau/pkg/ticket"
)

// endCalmly ends the troubles and sees where each ticket comes to rest. Then
// people take back their holds and answer what they were asked, and it looks again.
func (w *week) endCalmly() {
	w.calmDown()
	w.tell("the troubles end, a last ticket is filed, and bureau ticks until nothing changes")
	last := w.file("")
	w.settle()
	w.judgeEnding(last)
	if w.check != "" {
		return
	}
	w.tell("people take back their holds, resume what is parked and reply `merge`, and bureau ticks on")
	for _, j := range w.jobs {
		clear(j.repeats)
		j.liftWishes()
		if isParked(w, j) {
			w.resume(j)
		}
		if awaitsPlanApproval(w, j) {
			w.approvePlan(j)
		} else if isOpen(w, j) && j.notice() >= 0 {
			w.replyMerge(j)
		}
	}
	w.settle()
	w.judgeEnding(last)
}

func (w *week) calmDown() {
	w.network.recover()
	w.SetLoggedIn(true)
	w.agents.lapses, w.agents.replies, w.agents.findings = nil, 1, 0
	w.mendBase()
	w.expireClaims()
	for usual, name := range w.labelNames {
		w.Linear.RenameLabel(name, usual)
	}
	clear(w.labelNames)
	w.policy.dayUSD = 1000
	for _, m := range w.machines {
		if m.used || m.dir == w.Checkout {
			w.Sh(`sed -i.old 's/"max_day_usd": [0-9]*/"max_day_usd": 1000/' "$1/.bureau.json"`, m.dir)
		}
	}
	w.observe()
}

// settle ticks on every machine until two rounds in a row have changed nothing.
func (w *week) settle() {
	const maxRounds = 12
	last, quiet := "", 0
	for round := 0; round < maxRounds && quiet < 2 && w.check == ""; round++ {
		for i, m := range w.machines {
			if m.used || i == 0 {
				w.tick(m)
			}
		}
		now := fmt.Sprint(len(w.agents.runs), len(w.Telegram.Messages()))
		for _, j := range w.jobs {
			now += fmt.Sprint(j.issue.State, j.issue.Labels, len(j.records), j.pr().Head, j.pr().State)
		}
		if quiet++; now != last {
			last, quiet = now, 0
		}
	}
}

func (w *week) judgeEnding(last *job) {
	judge(w, lastTicketChecks, last)
	for _, j := range w.jobs {
		judge(w, slices.Concat(parentEndingChecks, endingChecks), j)
	}
	for _, c := range w.causes {
		judge(w, causeEndingChecks, c)
	}
}

var lastTicketChecks = []check[*job]{
	{"one ticket's trouble stops no other", func(w *week, j *job) string {
		arrived := j.issue.State == "Done" || !w.policy.merges && len(j.approved) > 0
		return unless(arrived && w.lastCode == 0, "with all services well, %s, which nothing holds, is in %s, and ticks exit %d", j.key, j.issue.State, w.lastCode)
	}},
}

var endingChecks = []check[*job]{
	{"every ticket is closed, waits for a stated reason, or has alerted", func(w *week, j *job) string {
		atRest := j.closed() || w.waitsOpenly(j) || w.waitsForFamily(j)
		return unless(atRest, "%s stays in %s with %v, after %s:%s", j.key, j.issue.State, j.issue.Labels, j.latest().Stage, j.latest().Outcome)
	}},
	{"an agent's work reaches the remote", func(_ *week, j *job) string {
		if i := slices.IndexFunc(j.work, func(made *work) bool { return !made.pushed }); i >= 0 && !j.troubled {
			return fmt.Sprintf("%s of %s never did", j.work[i].file, j.key)
		}
		return ""
	}},
	{"spend is recorded", func(_ *week, j *job) string {
		recorded := j.records.USD() + replyUSD*float64(j.cutOff) + 0.01
		return unless(recorded >= j.spent || j.troubled, "%s spent $%.2f, and its records hold $%.2f", j.key, j.spent, j.records.USD())
	}},
}

// waitsOpenly reports whether a person holds the ticket, or has been told that it needs them.
func (w *week) waitsOpenly(j *job) bool {
	since := j.prod // what bureau said before that is out of date
	parked := j.has(w.label(ticket.NeedsHuman)) && slices.ContainsFunc(j.records, ticket.Is(ticket.Parked))
	stillParked := parked && j.resumedAt < len(j.records)
	told := j.notice() >= since.records
	if !j.troubled {
		since.alerts = max(since.alerts, j.moved)
	} else {
		since.alerts = 0 // its trouble is the same as ever, so a second alert is throttled
	}
	return j.standing(excusesWaiting) != nil || stillParked || told || len(w.alerts(j, since.alerts)) > 0
}
