package life

import (
	"slices"
	"strings"

	"bureau/pkg/standin/githubsim"
)

// gitHubEvents are what people do on GitHub and with git.
var gitHubEvents = []*event{
	{name: "a maintainer turns its pull request into a draft", weight: 4, choices: []string{"", "and says so"}, when: hasOpenPR,
		do: func(w *week, j *job, says string) {
			w.markPR(j, "the draft mark", func(pr githubsim.PR) bool { return pr.Draft }, func(n int, on bool) {
				w.GitHub.SetDraft(n, on)
			})
			if says != "" {
				w.GitHub.Say(j.pr().Number, maintainer, "Back to draft.")
			}
		}},
	{name: "a maintainer labels its pull request", weight: 3, choices: []string{"blocked", "do-not-merge", "DO NOT MERGE", "on hold"}, when: hasOpenPR,
		do: func(w *week, j *job, label string) {
			w.markPR(j, "the pull request's label "+label, func(pr githubsim.PR) bool { return slices.Contains(pr.Labels, label) }, func(n int, on bool) {
				labels := slices.DeleteFunc(w.GitHub.PR(n).Labels, func(l string) bool { return l == label })
				if on {
					labels = append(labels, label)
				}
				w.GitHub.Label(n, labels...)
			})
		}},
	{name: "a maintainer puts WIP before its pull request's title", weight: 1, when: hasOpenPR, do: func(w *week, j *job, _ string) {
		const prefix = "WIP: "
		w.markPR(j, "the WIP in the title", func(pr githubsim.PR) bool { return strings.HasPrefix(pr.Title, prefix) }, func(n int, on bool) {
			title := strings.TrimPrefix(w.GitHub.PR(n).Title, prefix)
			if on {
				title = prefix + title
			}
			w.GitHub.Amend(n, func(pr *githubsim.PR) { pr.Title = title })
		})
	}},
	{name: "a maintainer requests changes", weight: 2, when: hasOpenPR, do: func(w *week, j *job, _ string) {
		n := j.pr().Number
		w.GitHub.Review(n, maintainer, "CHANGES_REQUESTED", "Make the limit 50")
		j.wish(wish{
			what: "the request for changes", scope: stopsMerge, pr: n,
			intact: func() bool { return true }, lift: func() { w.GitHub.Review(n, maintainer, "APPROVED", ""); w.clear(j) },
		})
	}},
	{name: "a maintainer starts a review thread", weight: 2, when: hasOpenPR, do: func(w *week, j *job, _ string) {
		n, place := j.pr().Number, len(j.pr().Threads)
		thread := w.GitHub.AddThread(n, maintainer, j.name+".txt", 1, "Make the limit 50")
		j.wish(wish{
			what: "the open thread", scope: stopsMerge, pr: n,
			intact: func() bool { return !w.GitHub.PR(n).Threads[place].Resolved }, lift: func() { w.GitHub.Resolve(n, thread) },
		})
	}},
	{name: "a maintainer comments on its pull request", weight: 5, choices: meanings, when: hasOpenPR, do: func(w *week, j *job, meant string) {
		n := j.pr().Number
		w.GitHub.Say(n, maintainer, w.say(j, words{what: "a comment on the pull request", meaning: meaning(meant), pr: n}))
	}},
	{name: "a maintainer answers bureau with a quote reply", weight: 2, choices: []string{string(request), string(hold)}, when: bureauCommented,
		do: func(w *week, j *job, meant string) {
			pr := j.pr()
			quote := "> " + strings.ReplaceAll(pr.Comments[slices.IndexFunc(pr.Comments, byBureau)].Body, "\n", "\n> ")
			w.GitHub.Say(pr.Number, maintainer, quote+"\n\n"+w.say(j, words{what: "a quote reply", meaning: meaning(meant), pr: pr.Number}))
		}},
	{name: "a maintainer deletes bureau's comments on its pull request", weight: 1, when: bureauCommented, do: func(w *week, j *job, _ string) {
		w.GitHub.Amend(j.pr().Number, func(pr *githubsim.PR) { pr.Comments = slices.DeleteFunc(pr.Comments, byBureau) })
	}},
	{name: "a maintainer closes its pull request", weight: 2, when: hasOpenPR, do: func(w *week, j *job, _ string) {
		w.GitHub.Close(j.pr().Number)
		j.restarts++
	}},
	{name: "a maintainer merges its pull request by hand", weight: 2, when: isMergeableByHand, do: func(w *week, j *job, _ string) {
		_ = w.GitHub.MergeByHand(j.pr().Number) // GitHub refuses a draft or a conflict
	}},
	{name: "a person pushes to its branch", weight: 4, choices: []string{"", "", breaksCI}, when: hasOpenPR, do: func(w *week, j *job, also string) {
		made := &work{file: w.unique("work"), pushed: true}
		w.Push(j.pr().Branch, "echo mine | tee "+made.file+" "+also)
		j.work = append(j.work, made)
	}},
	{name: "a person deletes its branch", weight: 1, when: hasOpenPR, do: func(w *week, j *job, _ string) {
		w.git("update-ref", "-d", "refs/heads/"+j.pr().Branch)
		j.work = nil
		j.restarts++
	}},

	{name: "a person pushes to the base", weight: 3, do: func(w *week, _ *job, _ string) { w.pushBase("echo >" + w.unique("news")) }},
	{name: "a person pushes a conflict to the base", weight: 3, when: hasOpenPR, do: func(w *week, j *job, _ string) {
		w.pushBase("echo " + w.unique("theirs") + " >" + j.name + ".txt")
	}},
	{name: "a person breaks the base", weight: 2, do: func(w *week, _ *job, _ string) { w.pushBase("echo >" + breaksBase) }},
	{name: "a person mends the base", weight: 2, do: func(w *week, _ *job, _ string) { w.mendBase() }},
	{name: "a person purges a file from the base with a force-push", weight: 2, timing: betweenTicks, do: func(w *week, _ *job, _ string) {
		tip := w.Sh(`cd "$1"; tree=$(git ls-tree "$2" | grep -v "$3" | git mktree)
			git update-ref "refs/heads/$2" $(git commit-tree -m Rewritten -p $(git rev-list --max-parents=0 "$2") $tree); git rev-parse "$2"`, w.Remote, w.Base, leakedFile)
		w.expectPush(tip)
	}},
}

func byBureau(c githubsim.Comment) bool { return c.User == githubsim.Viewer }

func bureauCommented(w *week, j *job) bool {
	return hasOpenPR(w, j) && slices.ContainsFunc(j.pr().Comments, byBureau)
}

// isMergeableByHand leaves out red pull requests. Breaking the base is an event of its own.
func isMergeableByHand(w *week, j *job) bool { return hasOpenPR(w, j) && w.isGreen(j.pr().Head) }

func (w *week) isGreen(commit string) bool {
	_, ok := w.ci(commit)
	return ok
}

// markPR puts a sign on the pull request that means "not yet".
func (w *week) markPR(j *job, what string, isSet func(githubsim.PR) bool, set func(pr int, on bool)) {
	n := j.pr().Number
	set(n, true)
	j.wish(wish{
		what: what, scope: stopsMerge, pr: n, intact: func() bool { return isSet(w.GitHub.PR(n)) },
		lift: func() { set(n, false) },
	})
}

// clear notes a maintainer's approval of the pull request's head, which covers protected paths.
func (w *week) clear(j *job) { j.vouched = append(j.vouched, w.changed(w.Base, j.pr().Head)) }

func (w *week) pushBase(script string) {
	// While an agent waits, another ticket may merge, and so win the race for the base.
	tip := w.Sh(`cd "$(mktemp -d "$1/person.XXXXXX")"; git clone -q --template= "$2" .; `+script+`
		git add -A; git commit -q --allow-empty -m News; git push -q || { git pull -q --rebase; git push -q; }; git rev-parse HEAD`, w.Dir, w.Remote)
	w.expectPush(tip)
	w.racing[tip] = w.running != nil && len(w.jobs) > 1
}

func (w *week) mendBase() {
	if !w.isGreen(w.Base) {
		w.pushBase("rm -f " + breaksBase + " " + breaksCI + " " + breaksTests)
	}
}
