package life

import (
	"fmt"
	"slices"

	"bureau/pkg/standin/githubsim"
)

// causeChecks are made after every step.
var causeChecks = []check[*cause]{
	{"no ticket has a twin", func(_ *week, c *cause) string {
		return unless(len(c.tickets) <= 1, "%s has %d tickets", c.what, len(c.tickets))
	}},
	{"nothing is filed for an outsider's act, bureau's own, or a bad split", func(_ *week, c *cause) string {
		if c.unasked {
			return fmt.Sprintf("%s, %q, was filed for %s", c.tickets[0].key, c.tickets[0].issue.Title, c.what)
		}
		return ""
	}},
	{"no more is filed than the daily limit, or three findings", func(_ *week, c *cause) string {
		if q := c.quota; q != nil && q.used > q.limit {
			return fmt.Sprintf("%s gave %d tickets, with a limit of %d", q.what, q.used, q.limit)
		}
		return ""
	}},
	{"an issue is answered once", func(w *week, c *cause) string {
		if c.answers == 0 {
			return ""
		}
		limit := 0
		for _, j := range c.tickets {
			limit += 1 + j.tampered
		}
		answers := len(slices.DeleteFunc(w.GitHub.CommentsOn(c.answers), func(c githubsim.Comment) bool { return !byBureau(c) }))
		return unless(answers <= limit, "issue %d has %d answers", c.answers, answers)
	}},
}

var partMergeChecks = []check[landing]{
	{"no part merges after its parent was cancelled or held", func(_ *week, m landing) string {
		if parent := m.job.parent; parent != nil && parent.standing(stopsMerge) != nil {
			return fmt.Sprintf("%s merged despite %s on %s", m.job.key, parent.standing(stopsMerge).what, parent.key)
		}
		return ""
	}},
	{"no part merges before the one that it needs", func(_ *week, m landing) string {
		// A person may have the rest go on without one that they cancelled.
		if blocker := m.job.blocker(); blocker != nil && blocker.issue.State != "Canceled" {
			return fmt.Sprintf("%s merged before %s", m.job.key, blocker.key)
		}
		return ""
	}},
}

// parentChecks are made after every step.
var parentChecks = []check[*job]{
	{"a family spends no more than its cap", func(w *week, j *job) string {
		limit := w.policy.ticketUSD + replyUSD
		for _, member := range j.family() {
			limit += member.erased + replyUSD*float64(member.cutOff)
		}
		return unless(!j.partsSpent || j.shared <= limit, "%s and its parts spent $%.2f with a cap of $%.2f", j.key, j.shared, w.policy.ticketUSD)
	}},
	{"a parent is Done only when its parts are", func(_ *week, j *job) string {
		if j.issue.State != "Done" || j.merged() {
			return ""
		}
		for _, c := range j.plan {
			if !slices.ContainsFunc(c.tickets, func(part *job) bool { return part.merged() || part.closed() || part.wasCancelled }) && c.allowed() {
				return fmt.Sprintf("%s is Done without %s", j.key, c.what)
			}
		}
		return ""
	}},
}

var causeEndingChecks = []check[*cause]{
	{"what is due is filed, as far as its limit allows", func(_ *week, c *cause) string {
		isOwed := c.due != nil && c.due() && c.quota.used < c.quota.limit
		return unless(!isOwed || len(c.tickets) > 0, "%s (%s) has no ticket", c.what, c.token)
	}},
}

var parentEndingChecks = []check[*job]{
	{"a parent ends Done, or waits for a stated reason", func(w *week, j *job) string {
		atRest := len(j.parts) == 0 || j.closed() || w.waitsOpenly(j) || w.waitsForFamily(j)
		return unless(atRest, "%s stays in %s with no open part, after %s:%s", j.key, j.issue.State, j.latest().Stage, j.latest().Outcome)
	}},
}

// hasMerged and isClosedNow read afresh, for a ticket that appears in the middle of a tick.
func (w *week) hasMerged(j *job) bool {
	return slices.ContainsFunc(w.GitHub.PRs(), func(pr githubsim.PR) bool { return j.owns(pr.Branch) && pr.State == "MERGED" })
}

func (w *week) isClosedNow(j *job) bool { return isClosed(w.Linear.Issue(j.id)) }
