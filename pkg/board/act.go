package board

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"bureau/pkg/intake"
	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

const (
	maxNote = ticket.MaxSummary // bytes; a record would cut a longer one
	actor   = "the operator, on the board"
)

// confirmations has every action, with what the page says after it.
var confirmations = map[string]string{
	"resume": "Sent. The agent gets your note, if you wrote one, and the ticket goes on.",
	"stop":   "Stopped. Its work is kept, and it waits until you resume it.",
	"run":    "bureau is looking at this ticket now.",
	"on":     "Switched on.",
	"off":    "Switched off.",
}

// autopilot is the switch for a kind of fix that bureau makes by itself. The label turns it off for one ticket.
type autopilot struct {
	Label   ticket.Label
	Name    string
	Allowed bool // by the configuration
	On      bool
}

func switches(c card) []autopilot {
	agents := c.Repo.Config.Agents
	all := []autopilot{
		{Label: ticket.NoCIFix, Name: "Fix red CI", Allowed: agents.FixCI},
		{Label: ticket.NoConflictFix, Name: "Resolve conflicts", Allowed: agents.FixConflicts},
		{Label: ticket.NoCommentFix, Name: "Address review comments", Allowed: agents.FixComments},
	}
	for i, a := range all {
		all[i].On = a.Allowed && !c.entry.Has(a.Label)
	}
	return all
}

func isKnownAction(c card, action string, label ticket.Label) bool {
	if action == "on" || action == "off" {
		return slices.ContainsFunc(switches(c), func(a autopilot) bool { return a.Label == label })
	}
	return confirmations[action] != ""
}

// act does what a form asks, wakes the dispatcher and goes back to the ticket.
func (b *Board) act(w http.ResponseWriter, r *http.Request) error {
	formErr := r.ParseForm()
	action, label := r.PostFormValue("do"), ticket.Label(r.PostFormValue("label"))
	note := strings.TrimSpace(strings.ReplaceAll(r.PostFormValue("note"), "\r\n", "\n"))
	c, err := b.find(r)
	switch {
	case err != nil:
		return err
	case formErr != nil || len(note) > maxNote:
		return requestError{http.StatusBadRequest, fmt.Sprintf("The form is too large, or damaged. A note can have at most %d bytes.", maxNote)}
	case ticket.ParseCommand(note) != "":
		return requestError{http.StatusBadRequest, "The board does not know who you are, so it cannot approve a merge or a deploy. Reply with that word in Linear."}
	case !isKnownAction(c, action, label):
		return requestError{http.StatusBadRequest, "The board has no such action. Reload the page and try again."}
	}
	if action != "run" {
		// A closed tab must not leave a note posted and its ticket still parked.
		ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
		defer cancel()
		actID := fmt.Sprint("board ", cmp.Or(r.PostFormValue("nonce"), rand.Text()), action, note)
		if err := b.write(ctx, c, form{actID, action, note, label, r.PostForm["plan"]}); err != nil {
			return err
		}
	}
	if b.opts.Wake != nil {
		b.opts.Wake(c.Repo.Name, c.entry.ID)
	}
	http.Redirect(w, r, c.Link()+"&did="+action, http.StatusSeeOther)
	return nil
}

// form is what was sent.
type form struct {
	actID, action, note string
	label               ticket.Label
	shownPlan           []string // the digest of the plan on the page; nil if no page sent it
}

// resume passes the note on, or takes it as the approval of the plan that the page showed.
func resume(ctx context.Context, c card, s *ticket.Snapshot, f form) error {
	if !intake.IsPlanApproval(s, f.note) {
		return intake.Note(ctx, c.Repo, s, f.actID, actor, f.note)
	}
	err := intake.ApprovePlan(ctx, c.Repo, s, f.actID, actor, func(request ticket.Record) bool {
		return f.shownPlan == nil || slices.Contains(f.shownPlan, request.As[ticket.PlanVersion]().Digest)
	})
	if errors.Is(err, intake.ErrOtherPlan) {
		return requestError{http.StatusConflict, "Nothing was approved, since the page showed no plan that waits for it. Reload the page."}
	}
	return err
}

// write does the action in Linear. It reads the ticket again, since the plan's snapshot is shared and may be old.
func (b *Board) write(ctx context.Context, c card, f form) error {
	s, err := c.Repo.Ticket(ctx, c.entry.ID)
	if err != nil {
		return err
	}
	if next := ticket.Next(s, time.Now()); s.State.Closed() || next.Do == ticket.Ignore {
		return requestError{http.StatusConflict, fmt.Sprintf("Nothing was changed on %s, since %s.", s.Key, next.Why)}
	}
	switch f.action {
	case "resume":
		err = resume(ctx, c, s, f)
	case "stop":
		err = intake.Stop(ctx, c.Repo, s, f.actID, actor)
	case "on":
		_, err = c.Repo.Tickets.Update(ctx, s.ID, linear.Change{Remove: []ticket.Label{f.label}})
	case "off":
		_, err = c.Repo.Tickets.Update(ctx, s.ID, linear.Change{Add: []ticket.Label{f.label}})
	}
	if err != nil {
		return err
	}
	// The next page should show the change, and the next plan may be slower than that.
	if s, err := c.Repo.Ticket(ctx, s.ID); err == nil {
		b.updateTicket(c.Repo.Name, s)
	}
	return nil
}
