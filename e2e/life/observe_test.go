package life

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/ticket"
)

// observe reads the world again and checks it. It comes between any two acts of
// people, so a merge is judged by the wishes that stood when it was made.
func (w *week) observe() {
	merges, prs := w.GitHub.Merges(), w.GitHub.PRs()
	w.adopt()
	for _, j := range w.jobs {
		w.reread(j, prs)
	}
	for _, m := range merges[w.merges:] {
		i := slices.IndexFunc(w.jobs, func(j *job) bool { return j.owns(prs[m.PR-1].Branch) })
		if i >= 0 && !m.ByHand {
			w.jobs[i].mergedByBureau = true
			judge(w, slices.Concat(partMergeChecks, mergeChecks), landing{m, w.jobs[i], w.changed(m.Base, m.Commit)})
		}
	}
	w.merges = len(merges)
	for _, j := range w.jobs {
		ended := func(pr int) bool { return pr != 0 && prs[pr-1].State != "OPEN" }
		j.drop(func(wish *wish) bool { return ended(wish.pr) })
		j.words = slices.DeleteFunc(j.words, func(said *words) bool { return ended(said.pr) })
		judge(w, slices.Concat(parentChecks, ticketChecks), j)
	}
	for _, c := range w.causes {
		judge(w, causeChecks, c)
	}
	judge(w, worldChecks, prs)
}

func (w *week) reread(j *job, prs []githubsim.PR) {
	state, records, heads := j.issue.State, len(j.records), len(j.pr().Heads)
	j.issue = w.Linear.Issue(j.id)
	j.prs = slices.DeleteFunc(slices.Clone(prs), func(pr githubsim.PR) bool { return !j.owns(pr.Branch) })
	read := history(j.issue.Comments)
	for _, r := range read.Records {
		if i := slices.IndexFunc(j.records, func(seen ticket.Record) bool { return seen.ID == r.ID }); i >= 0 {
			j.records[i] = r
		} else {
			j.records = append(j.records, r)
			if r.RequestsPlanApproval() { // it takes a person's reply to go on, which renews the allowance
				j.sinceResume = 0
			}
		}
	}
	if j.parent != nil {
		j.inherit()
	}
	if j.isUnwanted() && j.issue.State == "Canceled" && state != "Canceled" { // wherever a person had put it
		j.drop(func(wish *wish) bool { return wish.move && !wish.intact() })
	}
	if read.Branch != "" && !slices.Contains(j.branches, read.Branch) {
		j.branches = append(j.branches, read.Branch)
	}
	if j.issue.State != state || len(j.records) != records {
		j.moved = w.alertsBefore
	}
	if len(j.pr().Heads) > heads && !j.ran {
		w.repeat(j, "had its branch updated")
	}
	j.ran = false
}

func (w *week) repeat(j *job, act string) {
	if len(j.repeats) == 0 {
		j.repeatsBegan = len(w.Telegram.Messages())
	}
	j.repeats[act]++
}

// git runs git in the remote.
func (w *week) git(args ...string) string {
	out, err := w.Command("git", append([]string{"-C", w.Remote}, args...)...).Output()
	if err != nil {
		panic(fmt.Sprintf("git %v: %v", args, err))
	}
	return strings.TrimSpace(string(out))
}

// change is the content, by path, of the files that a commit changes.
type change map[string]string

// changed is what head has changed since it left base.
func (w *week) changed(base, head string) change {
	files := change{}
	for line := range strings.Lines(w.git("diff", "--raw", "--no-abbrev", "--no-renames", base+"..."+head)) {
		fields := strings.Fields(line)
		files[fields[5]] = fields[3]
	}
	return files
}

// within reports whether one of the others holds all of c.
func (c change) within(others []change) bool {
	return slices.ContainsFunc(others, func(other change) bool {
		for path, content := range c {
			if other[path] != content {
				return false
			}
		}
		return true
	})
}

// pushedFiles lists every file that a ref of the remote leads to.
func (w *week) pushedFiles() []string {
	return strings.Fields(w.git("log", "--all", "--diff-merges=first-parent", "--name-only", "--format="))
}

// Files that fail CI. Only the first fails the tests on bureau's machine too.
const (
	breaksTests = "broken"
	breaksCI    = "breaks-ci"
	breaksBase  = "breaks-base"
)

// ci is GitHub's CI, which calls it from goroutines of its own.
func (w *week) ci(commit string) (log string, ok bool) {
	found, err := w.Command("git", "-C", w.Remote, "ls-tree", "--name-only", commit, breaksTests, breaksCI, breaksBase).Output()
	return "Files that must not exist: " + string(found), err == nil && len(found) == 0
}

var ticketKey = regexp.MustCompile(`[A-Z]+-\d+`)

// alerts lists those after the first few that name the ticket.
func (w *week) alerts(j *job, after int) (texts []string) {
	for _, message := range w.Telegram.Messages()[after:] {
		if slices.ContainsFunc(j.keys, func(key string) bool { return slices.Contains(ticketKey.FindAllString(message.Text, -1), key) }) {
			texts = append(texts, message.Text)
		}
	}
	return texts
}
