package life

import (
	"slices"
	"strings"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// cause is something for which bureau might file a ticket.
type cause struct {
	what    string
	token   string      // found in the title or the description of its ticket
	allowed func() bool // asked when its ticket appears
	due     func() bool // if it has no ticket in the end, it should have; nil means never
	quota   *quota

	parent  *job   // of a part or a step
	after   *cause // it may merge only once this one has
	backlog bool   // its ticket waits for a person to admit it
	answers int    // the issue on GitHub that it is about

	tickets []*job
	unasked bool // one appeared when that was not allowed
}

// quota is a limit on the tickets of several causes.
type quota struct {
	what        string
	limit, used int
}

func always() bool { return true }
func never() bool  { return false }

func (w *week) expect(c cause) *cause {
	w.causes = append(w.causes, &c)
	return &c
}

func (c *cause) matches(issue linearsim.Issue) bool {
	if c.parent != nil {
		return slices.Contains(c.parent.keys, issue.Parent) && strings.HasSuffix(issue.Title, c.token)
	}
	return strings.Contains(issue.Title+issue.Description, c.token)
}

// adopt opens an account for each ticket that bureau has filed since the last look.
func (w *week) adopt() {
	for _, key := range w.Linear.Keys() {
		if w.jobOf(key) != nil {
			continue
		}
		issue := w.Linear.Issue(key)
		i := slices.IndexFunc(w.causes, func(c *cause) bool { return c.matches(issue) })
		if i < 0 {
			i = len(w.causes)
			w.expect(cause{what: "no act of anyone's", token: issue.Title, allowed: never})
		}
		c := w.causes[i]
		j := &job{id: issue.ID, key: key, keys: []string{key}, name: w.unique("job"), repeats: map[string]int{}, issue: issue, cause: c, parent: c.parent}
		w.jobs, c.tickets, c.unasked = append(w.jobs, j), append(c.tickets, j), c.unasked || !c.allowed()
		if c.quota != nil {
			c.quota.used++
		}
		if c.backlog {
			j.wish(wish{what: "the lack of a person's admission", scope: stopsAgents, old: true, intact: always})
		}
		if c.parent != nil {
			c.parent.parts = append(c.parent.parts, j)
			j.inherit()
		}
	}
}

// jobOf is nil for a key that no known ticket has had.
func (w *week) jobOf(key string) *job {
	if i := slices.IndexFunc(w.jobs, func(j *job) bool { return slices.Contains(j.keys, key) }); i >= 0 {
		return w.jobs[i]
	}
	return nil
}

// inherit gives a part its own copy of what people have said on its parent, since its own agents must read that.
func (j *job) inherit() {
	holds := func(list []*words, token string) bool {
		return slices.ContainsFunc(list, func(said *words) bool { return said.token == token })
	}
	j.words = slices.DeleteFunc(j.words, func(said *words) bool { return said.inherited && !holds(j.parent.words, said.token) })
	for _, said := range j.parent.words {
		if said.pr == 0 && !holds(j.words, said.token) {
			j.words = append(j.words, &words{what: said.what + " on its parent", token: said.token, meaning: said.meaning, readers: said.readers, inherited: true})
		}
	}
}

// family is the ticket that holds the spend cap, and then its parts.
func (j *job) family() []*job {
	if j.parent != nil {
		return j.parent.family()
	}
	return append([]*job{j}, j.parts...)
}

// charge notes what an agent has cost.
func (j *job) charge(usd float64) {
	j.spent, j.sinceResume = j.spent+usd, j.sinceResume+usd
	head := j.family()[0]
	head.shared += usd
	head.partsSpent = head.partsSpent || j != head
}

// renewShared notes a resume. Only one at the cap grants a family that amount again.
func (j *job) renewShared() {
	if head := j.family()[0]; history(j.issue.Comments).Latest().Cause == ticket.OverBudget {
		head.shared, head.partsSpent = 0, false
	}
}

// isUnwanted reports whether the part's parent was cancelled, or has been planned again.
func (j *job) isUnwanted() bool {
	return j.parent != nil && (j.parent.issue.State == "Canceled" || !slices.Contains(j.parent.plan, j.cause))
}

// disown frees a part whose record of its origin is gone, since only that record knew its parent.
func (j *job) disown() {
	if j.parent != nil {
		j.parent.parts = slices.DeleteFunc(j.parent.parts, func(part *job) bool { return part == j })
		j.parent.disowned = append(j.parent.disowned, j)
		j.words = slices.DeleteFunc(j.words, func(said *words) bool { return said.inherited })
		j.parent = nil
	}
}

// blocker is the ticket that must merge before this one and has not, or nil.
func (j *job) blocker() *job {
	if j.cause == nil || j.cause.after == nil {
		return nil
	}
	if i := slices.IndexFunc(j.cause.after.tickets, func(first *job) bool { return !first.merged() }); i >= 0 {
		return j.cause.after.tickets[i]
	}
	return nil
}

// waitsForFamily reports whether the ticket has a relative to wait for. That one is judged by itself.
func (w *week) waitsForFamily(j *job) bool {
	if blocker := j.blocker(); blocker != nil && !blocker.closed() {
		return true
	}
	if j.parent == nil {
		return slices.ContainsFunc(slices.Concat(j.parts, j.disowned), func(part *job) bool { return !part.closed() })
	}
	// A person has undone bureau's cancelling of it, and the record of that says why it waits.
	wasBroughtBack := j.isUnwanted() && slices.ContainsFunc(j.records, ticket.Is(ticket.Dropped))
	return wasBroughtBack || (!j.parent.closed() && w.waitsOpenly(j.parent))
}
