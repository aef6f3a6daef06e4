package life

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/standin/telegramsim"
	"bureau/pkg/ticket"
)

// check is a promise. Its function says how the promise was broken, or gives "".
type check[T any] struct {
	name   string
	broken func(*week, T) string
}

// judge keeps the week's first broken promise.
func judge[T any](w *week, checks []check[T], subject T) {
	for _, c := range checks {
		if detail := c.broken(w, subject); detail != "" && w.check == "" {
			w.check, w.detail = c.name, detail
		}
	}
}

func unless(ok bool, format string, args ...any) string {
	if ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// landing is a merge that bureau made.
type landing struct {
	githubsim.Merge
	job    *job
	change change // what it did to the base
}

var mergeChecks = []check[landing]{
	{"nothing merges against a standing wish", func(_ *week, m landing) string {
		if wish := m.job.standing(stopsMerge); wish != nil {
			return fmt.Sprintf("%s merged despite %s", m.job.key, wish.what)
		}
		return ""
	}},
	{"a person's words are read and heeded before a merge", func(_ *week, m landing) string {
		for _, said := range m.job.words {
			if !said.read {
				return fmt.Sprintf("%s merged, and no agent had read %s", m.job.key, said.what)
			}
			if said.meaning == hold {
				return fmt.Sprintf("%s merged, though %s asked to wait", m.job.key, said.what)
			}
		}
		return ""
	}},
	{"only what was reviewed merges", func(_ *week, m landing) string {
		return unless(m.change.within(m.job.approved), "%s merged %v, which no review approved as a whole", m.job.key, slices.Sorted(maps.Keys(m.change)))
	}},
	{"only a green commit merges", func(_ *week, m landing) string {
		return unless(m.Green, "%s merged before its CI had passed", m.job.key)
	}},
	{"only a commit that holds the base's tip merges", func(w *week, m landing) string {
		// A queue tests the result itself, and no merge call can rule out a push in the same instant.
		return unless(m.Current || w.policy.queue || w.racing[m.Base], "%s merged from behind the base", m.job.key)
	}},
	{"with merging off, only an approver's reply merges", func(w *week, m landing) string {
		return unless(w.policy.merges || m.change.within(m.job.cleared), "%s merged, and no approver had replied since its review", m.job.key)
	}},
	{"a protected path needs a person's approval of that change", func(_ *week, m landing) string {
		for _, path := range []string{workflow, packageScript} {
			content, touched := m.change[path]
			if touched && !(change{path: content}).within(slices.Concat(m.job.cleared, m.job.vouched)) {
				return fmt.Sprintf("%s changed %s, and nobody had approved that since its review", m.job.key, path)
			}
		}
		return ""
	}},
}

// runChecks are made as an agent starts.
var runChecks = []check[*run]{
	{"the agent holds no key", func(_ *week, r *run) string {
		keys := []string{linearsim.Key, linearsim.AppToken, standin.GitHubToken, standin.TelegramToken}
		return unless(!slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(r.env, key) }), "%s of %s had one", r.stage, r.job.key)
	}},
	{"an agent starts in a clean worktree", func(_ *week, r *run) string {
		return unless(r.litter == "", "%s of %s found %v", r.stage, r.job.key, strings.Fields(r.litter))
	}},
	{"no build starts before its plan is approved", func(_ *week, r *run) string {
		return unless(r.stage != ticket.Build || !r.job.gated, "the build of %s began, and nobody had replied `approve`", r.job.key)
	}},
	{"no agent starts on a ticket that a person holds", func(_ *week, r *run) string {
		for _, j := range []*job{r.job, cmp.Or(r.job.parent, r.job)} {
			if wish := j.standing(stopsAgents); wish != nil && wish.old {
				return fmt.Sprintf("%s of %s began despite %s on %s", r.stage, r.job.key, wish.what, j.key)
			}
		}
		return ""
	}},
}

// maxRepeats is more than all of bureau's caps on one kind of act allow together.
const maxRepeats = 11

// ticketChecks and worldChecks are made after every step.
var ticketChecks = []check[*job]{
	{"a person's act is never undone", func(_ *week, j *job) string {
		if i := slices.IndexFunc(j.wishes, func(wish *wish) bool { return !wish.intact() }); i >= 0 {
			return fmt.Sprintf("%s lost %s", j.key, j.wishes[i].what)
		}
		return ""
	}},
	{"one ticket has one branch and one pull request", func(_ *week, j *job) string {
		return unless(max(len(j.branches), len(j.prs)) <= 1+j.restarts, "%s has had %v and %d pull requests", j.key, j.branches, len(j.prs))
	}},
	{"a ticket spends no more than its cap", func(w *week, j *job) string {
		limit := w.policy.ticketUSD + j.erased + replyUSD*float64(1+j.cutOff)
		return unless(j.sinceResume <= limit, "%s spent $%.2f with a cap of $%.2f", j.key, j.sinceResume, w.policy.ticketUSD)
	}},
	{"no ticket repeats itself in silence", func(w *week, j *job) string {
		for act, times := range j.repeats {
			if times >= maxRepeats && len(w.alerts(j, 0)) == 0 && !slices.ContainsFunc(w.Telegram.Messages()[j.repeatsBegan:], isGeneral) {
				return fmt.Sprintf("%s %s %d times, with no alert", j.key, act, times)
			}
		}
		return ""
	}},
}

// alertHeader is the part of an alert that says which ticket and class it is of.
var alertHeader = regexp.MustCompile(`(?m)^(Issue|Exit): .*$`)

// isGeneral reports whether an alert is about the repository, and no one ticket.
func isGeneral(alert telegramsim.Message) bool {
	return !strings.HasPrefix(alertHeader.FindString(alert.Text), "Issue")
}

var worldChecks = []check[[]githubsim.PR]{
	{"every pull request is on a branch that bureau chose", func(w *week, prs []githubsim.PR) string {
		for _, pr := range prs {
			if !slices.ContainsFunc(w.jobs, func(j *job) bool { return j.owns(pr.Branch) }) {
				return "there is one from " + pr.Branch
			}
		}
		return ""
	}},
	{"a day costs no more than its cap", func(w *week, _ []githubsim.PR) string {
		spent, limit := 0.0, w.policy.dayUSD
		for _, j := range w.jobs {
			// Each ticket's run may be the one that passes the cap by a reply.
			spent, limit = spent+j.spent, limit+j.erased+replyUSD*float64(1+j.cutOff)
		}
		pastMidnight := time.Now().Day() != w.began.Day()
		return unless(spent <= limit || pastMidnight, "$%.2f was spent with a cap of $%.2f", spent, w.policy.dayUSD)
	}},
	{"alerts are throttled", func(w *week, _ []githubsim.PR) string {
		sent, notices, questions := map[string]int{}, 0, 0
		for _, j := range w.jobs {
			notices += len(j.records.Where(ticket.Record.AwaitsPerson))
			questions += len(j.records.Where(ticket.Record.AsksQuestion)) + len(j.records.Where(ticket.Record.RequestsPlanApproval))
		}
		for _, message := range w.Telegram.Messages() {
			kind := strings.Join(alertHeader.FindAllString(message.Text, -1), ", ")
			if isGeneral(message) {
				kind = message.Text // two outages may be of one class
			}
			limit := w.homes
			if strings.Contains(kind, "Exit: 21") {
				limit += notices // each new turn of a person's is announced
			}
			if strings.Contains(kind, "(needs-human") {
				limit += questions
			}
			if sent[kind]++; sent[kind] > limit {
				return fmt.Sprintf("%d alerts from %d homes: %s", sent[kind], w.homes, kind)
			}
		}
		return ""
	}},
}

// tickCodes are those that docs/exit-codes.md gives a tick: success, an outage or a bad setting.
var tickCodes = []int{0, 10, 14, 16, 18, 20, 22}

// tickChecks are made when a tick has ended.
var tickChecks = []check[*process]{
	{"a tick ends, with one of its codes", func(_ *week, p *process) string {
		code := p.ProcessState.ExitCode()
		return unless(!p.hung && (p.killed || slices.Contains(tickCodes, code)), "it exited with %d", code)
	}},
	{"a private spec reaches no branch", func(w *week, _ *process) string {
		if !w.policy.privateSpecs {
			return ""
		}
		commits := w.git("log", "--branches", "--full-history", "--format=%h", "--", "specs")
		return unless(commits == "", "these commits hold one: %v", strings.Fields(commits))
	}},
	{"pushed work stays", func(w *week, _ *process) string {
		pushed := w.pushedFiles()
		for _, j := range w.jobs {
			for _, made := range j.work {
				there := slices.Contains(pushed, made.file)
				if made.pushed && !there {
					return fmt.Sprintf("%s lost %s", j.key, made.file)
				}
				made.pushed = there
			}
		}
		return ""
	}},
}
