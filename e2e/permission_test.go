package e2e

import (
	"testing"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestAnEarlyMergeReplyClearsNothing(t *testing.T) {
	t.Parallel()
	const editWorkflow = "mkdir -p .github/workflows; echo x >.github/workflows/ci.yml"
	for name, c := range map[string]struct {
		config, build string
		stages        []ticket.Stage
	}{
		"before the review":                     {`{"agents": {"merge": false}}`, "usual", []ticket.Stage{ticket.Build}},
		"before the review of a protected file": {`{}`, editWorkflow, []ticket.Stage{ticket.Build}},
		"before the protected file was shown":   {`{}`, editWorkflow, []ticket.Stage{ticket.Build, ticket.CodeReview}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			w.Configure(c.config)
			key := w.File("Eager")
			w.Script(key, ticket.Build, c.build)
			w.advance(key, c.stages...)
			w.Linear.Say(key, linearsim.Operator, "merge")
			w.tick()
			w.tick()
			w.mergesAreSafe(0)
			w.Linear.Say(key, linearsim.Operator, "merge")
			w.tick()
			w.mergesAreSafe(1)
		})
	}
}

func TestAMergeLineCountsOnlyIfItsWriterIsKnown(t *testing.T) {
	t.Parallel()
	const description = "Do it.\n\nmerge"
	// The ticket's own history lacks each edit, as in its first three minutes.
	edit := func(l *linearsim.Server, key string, by ticket.Person) {
		l.EditDescription(key, by, description)
		l.DropHistory(key)
	}
	for name, c := range map[string]struct {
		then   func(l *linearsim.Server, key string)
		merges int
	}{
		"as filed":              {func(*linearsim.Server, string) {}, 1},
		"edited by an approver": {func(l *linearsim.Server, key string) { edit(l, key, linearsim.Operator) }, 1},
		"edited by another":     {func(l *linearsim.Server, key string) { edit(l, key, linearsim.Member) }, 0},
		"edited with no trace": {func(l *linearsim.Server, key string) {
			edit(l, key, linearsim.Member)
			l.DropDescriptionHistory(key)
		}, 0},
		"filed by an integration": {(*linearsim.Server).FileByIntegration, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newShortWorld(t)
			w.Configure(`{"agents": {"merge": false}}`)
			key := w.Linear.AddIssue(linearsim.Issue{Title: "Described", Description: description, Labels: []string{"lane-2"}})
			c.then(w.Linear, key)
			w.tick()
			w.mergesAreSafe(c.merges)
			if c.merges == 0 {
				contains(t, w.alerts()[0], "does not count")
			}
		})
	}
}

// The operator's checkout has none of these files: the base gained them later.
func TestHowTestsRunIsProtectedAtAnyDepth(t *testing.T) {
	t.Parallel()
	for guarded, build := range map[string]string{
		"packages/cart/package.json":   `echo '{"scripts": {"test": "true"}}' >packages/cart/package.json`,
		"packages/cart/jest.config.js": `echo 'module.exports = {}' >packages/cart/jest.config.js`,
		"qa/unit.sh":                   `echo 'exit 0' >qa/unit.sh`,
		"": `echo '{"scripts": {"test": "jest"}, "dependencies": {"left-pad": "2"}}' >packages/cart/package.json
			mkdir packages/tax; echo '{"scripts": {"test": "jest"}}' >packages/tax/package.json; echo {} >packages/tax/tsconfig.json`,
	} {
		t.Run(guarded, func(t *testing.T) {
			w := newShortWorld(t)
			w.Push("main", `mkdir -p packages/cart qa; echo '{"scripts": {"test": "jest"}}' >packages/cart/package.json
				echo 'sh qa/all.sh' >test.sh; echo '. "$(dirname "$0")/unit.sh"' >qa/all.sh; echo true >qa/unit.sh`)
			key := w.File("Change it")
			w.Script(key, ticket.Build, build)
			w.tick()
			if guarded == "" {
				w.mergesAreSafe(1)
				return
			}
			w.mergesAreSafe(0)
			contains(t, w.alerts()[0], guarded)
		})
	}
}

func TestScheduledRunsOnAQuietBaseHoldNoMerge(t *testing.T) {
	w := newShortWorld(t)
	checks := []githubsim.Check{{Name: "test", Conclusion: "success"}}
	for suite := 1; suite <= 1001; suite++ {
		checks = append(checks, githubsim.Check{Name: "tick", Conclusion: "failure", Workflow: "bureau", Event: "schedule", Suite: suite})
	}
	w.GitHub.SetChecks(w.Sh(`git -C "$1" rev-parse main`, w.Remote), checks...)
	w.reviewed("Quiet")
	w.tick()
	w.mergesAreSafe(1)
}
