// Package stages says what each stage does: its prompt, its work and its checks.
//
// A stage is a function from a Job to the record that it leaves on the ticket.
// The Job is all that it can touch. Claiming the ticket, counting money,
// pushing, posting the record and surviving a kill are the frame's business,
// in pkg/runner.
//
// To add a stage, write its file and prompts/NAME.md, and give it a row in
// ticket.Stages and in the table below.
package stages

import (
	"context"

	"bureau/pkg/ticket"
)

// Stage is what a stage adds to the frame.
type Stage struct {
	// Run does the work. It may instead end with a Verdict as its error.
	Run func(context.Context, *Job) (ticket.Record, error)

	// MayEdit says which paths the agent may change. Without it, the agent only reads.
	MayEdit func(change Change, path string) bool

	// Publish tells GitHub or Linear of a record whose work is pushed. It is
	// repeated after a kill, with a Job that has no Agent and no worktree.
	Publish func(context.Context, *Job, *ticket.Record) error

	// AfterCrash tells a person what to do, for a stage that is not tried again by itself.
	AfterCrash string
}

var table = map[ticket.Stage]Stage{
	ticket.Research:   {Run: research, Publish: publishResearch},
	ticket.Spec:       {Run: spec, MayEdit: Change.InSpecDir},
	ticket.ReviewSpec: {Run: reviewSpec, MayEdit: Change.InSpecDir},
	ticket.UX:         {Run: design, MayEdit: Change.InSpecDir},
	ticket.Copy:       {Run: writeCopy, MayEdit: Change.InSpecDir},
	ticket.Build:      {Run: build, MayEdit: anywhere, Publish: publishBuild},
	ticket.QA:         {Run: qa, MayEdit: inTests},
	ticket.CodeReview: {Run: review, Publish: publishReview},
	ticket.Merge:      {Run: advancePR, Publish: publishWait},
	ticket.Screen:     {Run: screen, Publish: publishAnswer},
	ticket.Answer:     {Run: answer, AfterCrash: "Ask again."},
	ticket.Deploy:     {Run: deploy, AfterCrash: deployAgain},
}

// Of is the stage's row, or the zero row if there is no such stage.
func Of(name ticket.Stage) Stage { return table[name] }

func anywhere(Change, string) bool { return true }
