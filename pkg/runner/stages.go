// Package stages takes one step for one ticket.
//
// Every step runs in the same frame:
//
//  1. Check preconditions, claim the ticket and read it again (frame.go).
//  2. Finish what an earlier run left undone (recover.go).
//  3. Do the stage's own work, and verify it in code (a file for each stage).
//  4. Push, post the record, move the ticket (conclude.go).
//  5. Sort any failure into a crash, an outage or a park (trap.go).
//
// Each write is safe to repeat. The record is kept in the claim and in a local
// memo before the writes that it announces, so whoever comes next can finish
// them without paying for the work again.
//
// To add a stage, write its file and give it a row in ticket.Stages and below.
package runner

import (
	"context"
	"strings"

	"bureau/pkg/ticket"
)

// stage is what a stage adds to the frame.
type stage struct {
	work func(*run, context.Context) (ticket.Record, error)

	// may says which paths the agent may change. Without it, none.
	may func(r *run, path string) bool

	// publish tells GitHub of a record whose work is pushed. It is repeated after a kill.
	publish func(*run, context.Context, *ticket.Record) error
}

func stageOf(name ticket.Stage) stage {
	return map[ticket.Stage]stage{
		ticket.Research:   {work: (*run).research, publish: (*run).publishResearch},
		ticket.Spec:       {work: (*run).spec, may: inSpecDir},
		ticket.ReviewSpec: {work: (*run).reviewSpec, may: inSpecDir},
		ticket.UX:         {work: (*run).design, may: inSpecDir},
		ticket.Copy:       {work: (*run).copy, may: inSpecDir},
		ticket.Build:      {work: (*run).build, may: anywhere, publish: (*run).publishBuild},
		ticket.QA:         {work: (*run).qa, may: inTests},
		ticket.CodeReview: {work: (*run).review, publish: (*run).publishReview},
		ticket.Merge:      {work: (*run).merge},
		ticket.Answer:     {work: (*run).answer},
		ticket.Deploy:     {work: (*run).deploy},
	}[name]
}

func anywhere(*run, string) bool { return true }

func inSpecDir(r *run, path string) bool { return strings.HasPrefix(path, r.specDir()+"/") }
