package e2e

import (
	"slices"
	"strings"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// scenario is a board that ends the same way however it is disturbed.
type scenario struct {
	name  string
	setUp func(*world)
	// people acts between ticks, and reports whether the scenario is over.
	people func(*world) bool
}

func allDone(w *world) bool {
	return !slices.ContainsFunc(w.Linear.Keys(), func(key string) bool { return w.Linear.Issue(key).State != "Done" })
}

// traced is a build that leaves a file of its own, so that a lost one shows.
const traced = `usual; echo >"$BUREAU_TICKET.work$attempt"; echo "$BUREAU_TICKET.work$attempt" >>"$dir/work"`

// scenarios take one ticket through the pipeline, and are killed at every write.
var scenarios = []scenario{
	{"ship", func(w *world) {
		w.Script(w.File("Ship"), ticket.CodeReview, `git -C "$dir/../checkout" commit -q --allow-empty -m Moved; git -C "$dir/../checkout" push -q --no-verify --receive-pack='git -c core.hooksPath=/dev/null receive-pack' origin main`)
	}, allDone},

	{"park", func(w *world) {
		w.Configure(short)
		w.Script(w.File("Park"), ticket.Build, traced+"; outcome=needs_human")
	}, func(w *world) bool { return w.history("EXP-1").Latest().Alerted }},

	{"autopilot", func(w *world) {
		w.Configure(short)
		w.Configure(`{"agents": {"merge": false}, "repo": {"deploy_cmd": "echo ran >>` + w.Dir + `/deployed"}}`)
		w.GitHub.SetCI(func(sha string) (string, bool) {
			return "not mended", w.Show(sha, "EXP-1.txt") == "" || w.Show(sha, "mended") != ""
		})
		w.Script(w.File("Autopilot"), ticket.Build, traced+`; if grep -q 'not mended' "$prompt"; then echo yes >mended; fi`)
	}, func(w *world) bool {
		s := w.history("EXP-1")
		switch awaiting := s.Latest().Outcome == ticket.Awaiting; {
		case awaiting && len(w.GitHub.PR(1).Threads) == 0:
			w.GitHub.AddThread(1, githubsim.Viewer, "EXP-1.txt", 1, "Rename it")
		case awaiting && len(w.GitHub.PR(1).Threads[0].Comments) > 1 && s.Requested(ticket.DeployIt).IsZero():
			w.GitHub.Resolve(1, w.GitHub.PR(1).Threads[0].ID)
			w.Linear.Say("EXP-1", linearsim.Operator, "deploy")
		}
		return s.Records.Last(ticket.By(ticket.Deploy, ticket.Finished, ticket.Crashed)).Outcome != ""
	}},

	{"session", func(w *world) {
		w.asApp().Configure(short)
		w.Configure(`{"agents": {"merge": false}}`)
		w.delegated("Session")
	}, func(w *world) bool {
		s, session := w.history("EXP-1"), w.Linear.Sessions()[0]
		if s.Latest().Outcome == ticket.Awaiting && len(s.FollowUps()) == 0 {
			switch said := w.prompts(session); {
			case said == 0:
				w.Linear.Prompt(session, linearsim.Member, "Also in French", "")
			case said == 1 && strings.Contains(w.story("EXP-1"), "note"):
				w.Linear.Prompt(session, linearsim.Operator, "merge", "")
			}
		}
		return allDone(w) && w.Linear.Session(session).Status == "complete"
	}},

	{"flight", func(w *world) {
		w.asApp().Configure(short)
		w.Write(".bureau/flights/think.md", thinkingFlight)
		w.Script("", ticket.Build, `grep -q 'It is to respond' "$prompt" || { `+traced+`; }`)
		w.delegated("Flight", "needs-design")
	}, allDone},
}

func (w *world) prompts(session string) (n int) {
	for _, a := range w.Linear.Session(session).Activities {
		if a.Type == "prompt" {
			n++
		}
	}
	return n
}
