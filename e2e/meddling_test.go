package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// People delete and edit bureau's comments, and move its tickets out of reach.

func TestAChangedRecordStrandsNoTicket(t *testing.T) {
	t.Parallel()
	changes := map[string]func(w *world, c ticket.Comment){
		"deleted":              func(w *world, c ticket.Comment) { w.Linear.DeleteComment(c.ID, false) },
		"deleted, its id free": func(w *world, c ticket.Comment) { w.Linear.DeleteComment(c.ID, true) },
		"rewritten":            func(w *world, c ticket.Comment) { w.Linear.EditComment(c.ID, "Tidied up.") },
	}
	// Each brings a ticket to some point, and says how a person goes on from there.
	points := map[string]func(w *world, key string) (goOn func()){
		"the spec": func(w *world, key string) func() {
			w.Configure(`{"agents": {"spec": true}}`)
			w.advance(key, ticket.Spec)
			return func() {}
		},
		"the approval": func(w *world, key string) func() {
			w.advance(key, ticket.Build, ticket.CodeReview)
			return func() {}
		},
		"the notice that it waits": func(w *world, key string) func() {
			w.Configure(`{"agents": {"merge": false}}`)
			w.tick()
			return func() { w.Linear.Say(key, linearsim.Operator, "merge") }
		},
		"a park": func(w *world, key string) func() {
			w.Script(key, ticket.Build, "outcome="+string(ticket.AsksPerson), "usual")
			w.tick()
			return func() { w.Linear.RemoveLabel(key, "needs-human") }
		},
	}
	for what, reach := range points {
		for how, change := range changes {
			t.Run(what+" is "+how, func(t *testing.T) {
				w := newShortWorld(t)
				key := w.File("First")
				goOn := reach(w, key)
				comments := w.Linear.Issue(key).Comments
				change(w, comments[len(comments)-1])
				goOn()
				w.tick()
				w.isIn(key, "Done")
				equal(t, "pull requests", len(w.GitHub.PRs()), 1)
			})
		}
	}
}

func TestATicketGoesOnWithNoRecordLeft(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	for _, c := range w.Linear.Issue(key).Comments {
		w.Linear.DeleteComment(c.ID, false)
	}
	w.tick()
	w.tick()
	w.isIn(key, "Done")
}

func TestARecordEditedPastReadingAlertsThenParks(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	approval := w.history(key).Approval()
	w.Linear.EditComment(approval.ID, strings.ReplaceAll(approval.Body, "outcome=", "outcom="))
	w.tick()
	w.alertedOnce(key, "delete that comment")
	w.aDayLater()
	w.isIn(key, "Merge, parked")

	w.Linear.DeleteComment(approval.ID, false)
	w.Linear.RemoveLabel(key, "needs-human")
	w.tick()
	w.isIn(key, "Done")
}

func TestWordsTypedAfterARecordLeaveItWhole(t *testing.T) {
	t.Parallel()
	for where, added := range map[string]string{"below": "\n\nSeen, `thanks`.", "on its line": " Seen."} {
		t.Run(where, func(t *testing.T) {
			w := newShortWorld(t)
			key := w.reviewed("First")
			approval := w.history(key).Approval()
			w.Linear.EditComment(approval.ID, approval.Body+added)
			equal(t, "the approval's cost", w.history(key).Approval().USD, approval.USD)
			w.tick()
			w.isIn(key, "Done")
		})
	}
}

func TestADeletedAdmissionIsWrittenAgain(t *testing.T) {
	w := newWorld(t).asApp().buildOnly()
	key, _, _ := w.delegated("Add a greeting", "wip")
	for range 2 {
		w.tick()
		admission := w.history(key).Admission()
		equal(t, "admitted", admission.Exists(), true)
		w.Linear.DeleteComment(admission.ID, false)
	}
}

func TestWorkIsPushedWhenItsTicketLeaves(t *testing.T) {
	t.Parallel()
	ways := map[string]func(w *world, key string){
		"another team":   func(w *world, key string) { w.Linear.MoveToTeam(key, "OPS") },
		"a private team": func(w *world, key string) { w.Linear.Hide(key) },
	}
	endings := map[string]func(w *world, p *process){
		"finishes":   func(w *world, _ *process) { w.Release("here") },
		"is stopped": func(_ *world, p *process) { _ = p.Process.Signal(syscall.SIGUSR1) },
		"is killed":  func(_ *world, p *process) { _ = p.Process.Kill() },
		"cannot push": func(w *world, p *process) {
			w.Sh(`mv "$1" "$1.away"`, w.Remote)
			w.Release("here")
			p.exits(exit.GitHubFailed)
			w.Sh(`mv "$1.away" "$1"`, w.Remote)
		},
	}
	for where, leave := range ways {
		for how, end := range endings {
			t.Run(fmt.Sprintf("to %s, and the run %s", where, how), func(t *testing.T) {
				w := newShortWorld(t)
				w.Linear.AddTeam("OPS")
				key := w.File("Leaves")
				w.Script(key, ticket.Build, "usual; pause here")
				p := w.start("run", "build", key)
				w.Reached("here")
				leave(w, key)
				end(w, p)
				p.code()
				w.Release("here")
				w.tick()
				equal(t, "the work", w.Show("feat/1-leaves", "EXP-1.txt"), "attempt 1")
				equal(t, "pull requests", len(w.GitHub.PRs()), 0)
				equal(t, "worktrees", w.Sh(`ls "$1"/repos/*/work`, w.Home), "")
				lacks(t, strings.Join(w.alerts(), "\n"), "bad-config")
			})
		}
	}
}
