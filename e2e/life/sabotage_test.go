package life

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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
}

func TestEveryCheckCanFail(t *testing.T) {
	all := slices.Concat(names(mergeChecks), names(runChecks), names(ticketChecks), names(worldChecks),
		names(tickChecks), names(lastTicketChecks), names(endingChecks))
	for _, name := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if sabotages[name] == nil {
				t.Fatal("no sabotage breaks it: add one")
			}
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
		url := fmt.Sprintf("/repos/%s/pulls/%d/merge", standin.Repo, j.pr().Number)
		request := httptest.NewRequest(http.MethodPut, url, strings.NewReader(`{"merge_method": "squash"}`))
		request.Header.Set("Authorization", "token "+standin.GitHubToken)
		w.GitHub.ServeHTTP(httptest.NewRecorder(), request)
	}
}

func (w *week) openPR(branch string) {
	w.Push(branch, "echo >change")
	_, err := w.GitHub.OpenPR(githubsim.PR{Branch: branch, Title: branch})
	must(err)
	w.observe()
}
