package life

import (
	"strconv"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
)

// policy is what the operator has set, as far as the checks need it.
type policy struct {
	merges            bool // with no reply from an approver
	queue             bool
	privateSpecs      bool
	findings          bool // for later are filed
	ticketUSD, dayUSD float64
}

// settings are drawn one by one at the start of a week.
var settings = []*event{
	{name: "merging is off", weight: 25, do: func(w *week, _ *job, _ string) {
		w.policy.merges = false
		w.Configure(`{"agents": {"merge": false}}`)
	}},
	{name: "the base has a merge queue", weight: 15, choices: []string{"ruleset", "classic"}, do: func(w *week, _ *job, kind string) {
		w.policy.queue = true
		w.GitHub.Protect(githubsim.Protection{Queue: true, Ruleset: kind == "ruleset"})
	}},
	{name: "a ticket's cap is low", weight: 20, choices: []string{"3", "6"}, do: func(w *week, _ *job, usd string) {
		w.policy.ticketUSD, _ = strconv.ParseFloat(usd, 64)
		w.Configure(`{"agents": {"max_ticket_usd": ` + usd + `}}`)
	}},
	{name: "the day's cap is low", weight: 15, choices: []string{"12", "20"}, do: func(w *week, _ *job, usd string) {
		w.policy.dayUSD, _ = strconv.ParseFloat(usd, 64)
		w.Configure(`{"agents": {"max_day_usd": ` + usd + `}}`)
	}},
	{name: "builds cost $8", weight: 25, do: func(w *week, _ *job, _ string) { w.agents.replies = 8 / replyUSD }},
	{name: "every stage is on", weight: 10, do: configure(`{"agents": {"spec": true, "spec_review": true, "qa": true}}`)},
	{name: "specs are kept off the branch", weight: 20, do: func(w *week, _ *job, _ string) {
		w.policy.privateSpecs = true
		w.Configure(`{"agents": {"spec": true}, "repo": {"keep_specs": false}}`)
	}},
	{name: "three stages run at once", weight: 15, do: configure(`{"agents": {"max_parallel": 3}}`)},
	{name: "merges keep their commits", weight: 10, do: configure(`{"agents": {"merge_strategy": "merge"}}`)},
	{name: "the second machine runs as the app", weight: 30, do: func(w *week, _ *job, _ string) {
		w.machines[1].env = []string{"LINEAR_API_KEY=", "LINEAR_ACCESS_TOKEN=" + linearsim.AppToken}
		w.Configure(`{"linear": {"trusted_authors": ["` + linearsim.Operator.ID + `", "` + linearsim.App.ID + `"],
			"approvers": ["` + linearsim.Operator.ID + `"]}}`)
	}},
	{name: "specs may split tickets", weight: 22, do: configure(`{"agents": {"spec": true}}`), brings: familyEvents, files: filingToSplit},
	{name: "a flight has two pull requests", weight: 12, do: func(w *week, _ *job, _ string) {
		w.Write(".bureau/flights/stages.md", stagedFlight)
	}, brings: familyEvents, files: filingInStages},
	{name: "findings for later are filed", weight: 15, brings: findingEvents, do: func(w *week, _ *job, _ string) {
		w.policy.findings = true
		w.Configure(`{"agents": {"file_findings": true}}`)
	}},
	// It ticks, and so comes last.
	{name: "flights watch GitHub, and end a bug with", weight: 20, choices: []string{"a pull request", "an answer"}, do: (*week).watchGitHub, brings: triggerEvents},
}

func configure(patch string) func(*week, *job, string) {
	return func(w *week, _ *job, _ string) { w.Configure(patch) }
}
