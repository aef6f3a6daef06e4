package e2e

import (
	"testing"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestNoStageRunsTwiceWhenReadsTrailAMove(t *testing.T) {
	t.Parallel()
	for name, lag := range map[string]linearsim.Lag{
		"the state":                             {State: true, Queries: 4},
		"its history":                           {History: true, Queries: 4},
		"its history, in the move's answer too": {History: true, Answer: true, Queries: 4},
		"both":                                  {State: true, History: true, Queries: 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Configure(`{"agents": {"spec_review": false, "qa": false}}`)
			w.Linear.SetQuirks(linearsim.Quirks{Lag: lag})
			key := w.File("Lagging")
			for ticks := 0; ticks < 8 && w.Linear.Issue(key).State != ticket.Done.Name(); ticks++ {
				w.tick()
			}
			equal(t, "story", w.story(key), "spec:done build:done code-review:done merge:merged")
			equal(t, "agent runs", len(w.Runs(key, "")), 3)
			equal(t, "alerts", len(w.alerts()), 0)
			w.isIn(key, "Done")
		})
	}
}
