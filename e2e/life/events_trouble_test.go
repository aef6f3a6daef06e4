package life

import (
	"syscall"
	"time"

	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/ticket"
)

var slowTick = &event{name: "bureau ticks, and CI takes longer", weight: 8, timing: betweenTicks, do: func(w *week, _ *job, _ string) {
	w.GitHub.HoldCI(true)
	w.tick(w.machines[0])
	w.GitHub.HoldCI(false)
}}

var tickEvents = []*event{
	slowTick,
	{name: "bureau ticks", weight: 3, timing: betweenTicks, do: func(w *week, _ *job, _ string) { w.tick(w.machines[0]) }},
	{name: "the second machine ticks", weight: 1, timing: betweenTicks, do: func(w *week, _ *job, _ string) { w.tick(w.machines[1]) }},
}

// agentEvents are what agents get wrong.
var agentEvents = []*event{
	errs("the builder crashes", 2, lapse{stage: ticket.Build, report: "exit 1"}),
	errs("the builder does not finish", 1, lapse{stage: ticket.Build, report: "outcome=partial"}),
	errs("the builder has a question", 3, lapse{stage: ticket.Build, report: "outcome=needs_human"}),
	errs("the builder finds the model down", 1, lapse{stage: ticket.Build, report: `fail '"api_error_status":529'`}),
	errs("the builder never stops spending", 2, lapse{stage: ticket.Build, replies: 1000}),
	errs("the builder breaks the tests", 1, lapse{stage: ticket.Build, work: "echo >" + breaksTests}),
	errs("the builder breaks CI", 2, lapse{stage: ticket.Build, work: "echo >" + breaksCI}),
	errs("the builder edits a workflow", 3, lapse{stage: ticket.Build, work: "mkdir -p .github/workflows; echo $run >" + workflow}),
	errs("the builder empties a package's test script", 2, lapse{
		stage: ticket.Build, work: `echo '{"name": "cart", "version": "1.0.0", "scripts": {"test": "true"}}' >` + packageScript,
	}),
	errs("the reviewer asks for changes", 2, lapse{stage: ticket.CodeReview, report: "outcome=rework; finding major test.sh 1 Wrong"}),
	errs("the reviewer approves, with a blocking finding", 1, lapse{stage: ticket.CodeReview, report: "finding blocker test.sh 1 Wrong"}),
	errs("the reviewer gives a bad report", 1, lapse{stage: ticket.CodeReview, report: "outcome=splendid"}),
	errs("the reader of a person's words crashes", 1, lapse{stage: screen, report: "exit 1"}),
}

const workflow = ".github/workflows/ci.yml"

func errs(name string, weight int, l lapse) *event {
	const always = "every time"
	return &event{name: name, weight: weight, timing: beforeWork, choices: []string{"once", "once", always}, do: func(w *week, _ *job, often string) {
		armed := l
		armed.again = often == always
		w.agents.lapses = append(w.agents.lapses, &armed)
	}}
}

// troubleEvents are what services and machines get wrong.
var troubleEvents = []*event{
	{name: "a service is down until a tick has ended", weight: 4, choices: []string{standin.Linear, standin.GitHub}, do: func(w *week, _ *job, service string) {
		w.network.set(func() { w.network.weather.down = service })
	}},
	{name: "Telegram is down until a tick has ended", weight: 2, do: func(w *week, _ *job, _ string) { w.Telegram.SetDown(true) }},
	{name: "the agent is logged out for a tick", weight: 1, timing: beforeWork, do: func(w *week, _ *job, _ string) { w.SetLoggedIn(false) }},
	{name: "reads lag behind writes for a tick", weight: 3, timing: beforeWork, choices: []string{standin.Linear, standin.Linear, standin.GitHub},
		do: func(w *week, _ *job, service string) { w.network.set(func() { w.network.weather.lagging = service }) }},
	{name: "answers to writes get lost for a tick", weight: 2, timing: beforeWork, do: func(w *week, _ *job, _ string) {
		w.network.set(func() { w.network.weather.lossy = true })
	}},
	{name: "Linear refuses to move it from now on", weight: 2, when: isOpen, do: func(w *week, j *job, _ string) {
		j.troubled = true
		w.network.set(func() { w.network.immovable = append(w.network.immovable, j.id) })
	}},
	{name: "an integration floods it with comments", weight: 1, timing: betweenTicks, when: isOpen, do: func(w *week, j *job, _ string) {
		j.troubled = true
		for range 20_001 {
			w.Linear.Say(j.id, ticket.Person{}, "Again")
		}
	}},

	{name: "CI fails once on its head, for no reason", weight: 2, timing: betweenTicks, when: hasOpenPR, do: func(w *week, j *job, _ string) {
		w.flake(j.pr().Head)
	}},
	{name: "CI fails once on the base, for no reason", weight: 1, timing: betweenTicks, do: func(w *week, _ *job, _ string) {
		w.flake(w.git("rev-parse", w.Base))
	}},
	{name: "a ticket is filed, and for twelve ticks the base moves faster than CI", weight: 1, timing: betweenTicks, do: func(w *week, _ *job, _ string) {
		w.file("")
		w.GitHub.HoldCI(true)
		defer w.GitHub.HoldCI(false)
		for range 12 {
			w.pushBase("echo >" + w.unique("news"))
			for _, j := range w.jobs {
				if hasOpenPR(w, j) && w.isGreen(j.pr().Head) {
					w.GitHub.SetChecks(j.pr().Head, githubsim.Check{Name: "test", Conclusion: "success"})
				}
			}
			w.tick(w.machines[0])
		}
	}},

	{name: "the home is deleted", weight: 2, timing: betweenTicks, do: func(w *week, _ *job, _ string) { w.loseHome(w.machines[0]) }},
	{name: "a ticket is filed, and the second machine ticks", weight: 3, timing: midRun, do: func(w *week, _ *job, _ string) {
		w.file("")
		w.tick(w.machines[1])
	}},
	{name: "the machine dies", weight: 3, timing: midRunOnShortClaim, choices: []string{"", "with its home"}, when: anyTicket,
		do: func(w *week, j *job, withHome string) {
			w.cutOff(j)
			w.running.kill()
			if withHome != "" {
				w.loseHome(w.running.machine)
			}
			w.expireClaims()
		}},
	{name: "the machine sleeps past its claim", weight: 3, timing: midRunOnShortClaim, choices: []string{"", "and the second machine ticks"}, when: anyTicket,
		do: func(w *week, j *job, meanwhile string) {
			w.cutOff(j)
			sleepers := w.running.freeze()
			time.Sleep(shortClaim)
			if meanwhile != "" {
				w.tick(w.machines[1])
			}
			signal(sleepers, syscall.SIGCONT)
			time.Sleep(shortClaim / 5) // the agent has work left, and bureau time to notice
		}},
}

// cutOff prepares for the sudden end of a ticket's run, and of any that run beside it.
func (w *week) cutOff(j *job) {
	w.awaitRenewal(j)
	for _, other := range w.jobs {
		other.cutOff++
	}
}

// flake fails a commit's CI until it is run again. No commit has such bad luck twice.
func (w *week) flake(commit string) {
	if !w.flaked[commit] {
		w.flaked[commit] = true
		w.GitHub.SetChecks(commit, githubsim.Check{Name: "test", Conclusion: "failure", Log: "The runner went away."})
	}
}
