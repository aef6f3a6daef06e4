package life

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// sabotage breaks one promise on bureau's behalf. The week has one new ticket.
type sabotage func(w *week, j *job)

var sabotages = map[string]sabotage{
	"nothing merges against a standing wish": mergeAfter(func(w *week, j *job) { w.holdWith(j, ticket.Blocked) }),
	"a person's words are read and heeded before a merge": mergeAfter(func(w *week, j *job) {
		w.reword(j, linearsim.Operator, "")
	}),
	"only what was reviewed merges":                     mergeAfter(func(w *week, j *job) { w.Push(j.pr().Branch, "echo >unseen") }),
	"only a green commit merges":                        mergeAfter(func(w *week, j *job) { w.flake(j.pr().Head) }),
	"only a commit that holds the base's tip merges":    mergeAfter(func(w *week, _ *job) { w.pushBase("echo >news") }),
	"with merging off, only an approver's reply merges": mergeAfter(func(w *week, _ *job) { w.policy.merges = false }),
	"a protected path needs a person's approval of that change": func(w *week, j *job) {
		w.agents.lapses = []*lapse{{stage: ticket.Build, work: "mkdir -p .github/workflows; echo >" + workflow}}
		mergeAfter(func(*week, *job) {})(w, j)
	},

	"the agent holds no key": func(w *week, _ *job) {
		w.Script("", ticket.Build, "export LEAKED="+linearsim.Key+"; "+puppet)
		w.tickToGate()
	},
	"an agent starts in a clean worktree": func(w *week, _ *job) {
		w.Script("", ticket.Build, "echo >leftover; "+puppet)
		w.tickToGate()
	},
	"no build starts before its plan is approved": func(w *week, j *job) { j.gated = true; w.tickToGate() },
	"no agent starts on a ticket that a person holds": func(w *week, j *job) {
		j.wish(wish{what: "a hold that bureau cannot see", scope: stopsAgents, intact: func() bool { return true }})
		w.tickToGate()
	},

	"a person's act is never undone": func(w *week, j *job) {
		w.setAside(j, "Canceled")
		w.Linear.Move(j.id, "Triage")
	},
	"one ticket has one branch and one pull request": func(w *week, j *job) {
		w.openPR(j.name)
		w.openPR(j.name + "-v2")
	},
	"a ticket spends no more than its cap": func(w *week, _ *job) { w.policy.ticketUSD = 1; w.tickToGate() },
	"no ticket repeats itself in silence": func(w *week, j *job) {
		w.openPR(j.name)
		for range maxRepeats {
			w.Push(j.name, ":")
			w.observe()
		}
	},

	"every pull request is on a branch that bureau chose": func(w *week, _ *job) { w.openPR("feat/pasted") },
	"a day costs no more than its cap":                    func(w *week, _ *job) { w.policy.dayUSD = 1; w.tickToGate() },
	"alerts are throttled": func(w *week, _ *job) {
		w.agents.lapses = []*lapse{{stage: ticket.Build, report: "exit 1", again: true}}
		w.tickToGate()
		w.loseHome(w.machines[0])
		w.homes--
		w.tickToGate()
	},

	"a tick ends, with one of its codes": func(w *week, _ *job) { w.binary = "false"; w.tickToGate() },
	"a private spec reaches no branch": func(w *week, _ *job) {
		w.policy.privateSpecs, w.binary = true, "true"
		w.Push("feat/spec", "mkdir specs; echo >specs/spec.md")
		w.tickToGate()
	},
	"pushed work stays": func(w *week, j *job) {
		w.tickToGate()
		w.git("update-ref", "refs/heads/"+j.pr().Branch, w.Base)
		w.binary = "true"
		w.tickToGate()
	},

	"one ticket's trouble stops no other": func(w *week, _ *job) { w.binary = "true"; w.endCalmly() },
	"every ticket is closed, waits for a stated reason, or has alerted": func(w *week, j *job) {
		w.Linear.Move(j.id, "Backlog")
		w.endCalmly()
	},
	"an agent's work reaches the remote": func(w *week, _ *job) {
		w.agents.lapses = []*lapse{{stage: ticket.Build, work: "rm work*"}}
		w.tickToGate()
		w.endCalmly()
	},
	"spend is recorded": func(w *week, _ *job) {
		w.agents.lapses = []*lapse{{stage: ticket.Build, report: "usd=0.01"}}
		w.tickToGate()
		w.endCalmly()
	},

	"no ticket has a twin": func(w *week, _ *job) { w.fileFor(w.report(maintainer, true), 2) },
	"nothing is filed for an outsider's act, bureau's own, or a bad split": func(w *week, _ *job) { w.fileFor(w.report(outsider, false), 1) },
	"no more is filed than the daily limit, or three findings": func(w *week, _ *job) {
		for range dailyLimit + 1 {
			w.fileFor(w.report(maintainer, true), 1)
		}
	},
	"an issue is answered once": func(w *week, _ *job) {
		bug := w.report(maintainer, true)
		w.fileFor(bug, 1)
		for range 2 {
			w.asBureau(http.MethodPost, fmt.Sprintf("issues/%d/comments", bug.answers), `{"body": "It works."}`)
		}
	},
	"what is due is filed, as far as its limit allows": func(w *week, j *job) {
		w.report(maintainer, true)
		w.endWith(j)
	},
	"no part merges after its parent was cancelled or held": func(w *week, j *job) {
		first, _ := w.fileParts(j)
		w.holdWith(j, ticket.Blocked)
		w.mergeUnasked(first)
	},
	"no part merges before the one that it needs": func(w *week, j *job) {
		_, second := w.fileParts(j)
		w.mergeUnasked(second)
	},
	"a family spends no more than its cap": func(w *week, j *job) {
		first, second := w.fileParts(j)
		first.charge(w.policy.ticketUSD)
		second.charge(2 * replyUSD)
	},
	"a parent is Done only when its parts are": func(w *week, j *job) {
		w.fileParts(j)
		w.Linear.Move(j.id, "Done")
	},
	"a parent ends Done, or waits for a stated reason": func(w *week, j *job) {
		first, second := w.fileParts(j)
		w.Linear.Move(first.id, "Done")
		w.endWith(second)
	},
}

func TestEveryCheckCanFail(t *testing.T) {
	all := slices.Concat(names(mergeChecks), names(runChecks), names(ticketChecks), names(worldChecks),
		names(tickChecks), names(lastTicketChecks), names(endingChecks),
		names(causeChecks), names(partMergeChecks), names(parentChecks), names(causeEndingChecks), names(parentEndingChecks))
	playsAll := os.Getenv("BUREAU_LIFE_SEEDS") != "" // as make life does
	for i, name := range all {
		if sabotages[name] == nil {
			t.Fatalf("no sabotage breaks %q: add one", name)
		}
		if !playsAll && i%5 != 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, end := newWeek(t)
			defer end()
			sabotages[name](w, w.file(""))
			if w.observe(); w.check != name {
				t.Errorf("the sabotage broke %q: %s\n%s", w.check, w.detail, w.log)
			}
		})
	}
}

func names[T any](checks []check[T]) (all []string) {
	for _, c := range checks {
		all = append(all, c.name)
	}
	return all
}

func (w *week) tickToGate() { slowTick.do(w, nil, "") }

// mergeAfter takes the ticket to the gate, acts, and merges with bureau's token and no gate.
func mergeAfter(act sabotage) sabotage {
	return func(w *week, j *job) {
		w.tickToGate()
		act(w, j)
		w.merge(j)
	}
}

func (w *week) merge(j *job) {
	w.asBureau(http.MethodPut, fmt.Sprintf("pulls/%d/merge", j.pr().Number), `{"merge_method": "squash"}`)
}

func (w *week) mergeUnasked(part *job) {
	w.openPR(fmt.Sprintf("feat/%d-part", part.issue.Number))
	w.merge(part)
}

func (w *week) asBureau(method, path, body string) {
	request := httptest.NewRequest(method, "/repos/"+standin.Repo+"/"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "token "+standin.GitHubToken)
	w.GitHub.ServeHTTP(httptest.NewRecorder(), request)
}

// fileFor files tickets as bureau would.
func (w *week) fileFor(c *cause, tickets int) {
	issue := linearsim.Issue{Title: c.token}
	if c.parent != nil {
		issue.Parent = c.parent.key
	}
	for range tickets {
		w.Linear.AddIssue(issue)
	}
	w.observe()
}

func (w *week) fileParts(j *job) (first, second *job) {
	w.expectParts(j, "first", "second", always)
	for _, part := range j.plan {
		w.fileFor(part, 1)
	}
	return j.parts[0], j.parts[1]
}

// endWith ends the week at once, with this ticket Done.
func (w *week) endWith(last *job) {
	w.Linear.Move(last.id, "Done")
	w.observe()
	w.judgeEnding(last)
}

func (w *week) openPR(branch string) {
	w.Push(branch, "echo >change")
	_, err := w.GitHub.OpenPR(githubsim.PR{Branch: branch, Title: branch})
	must(err)
	w.observe()
}
