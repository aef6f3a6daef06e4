package board

import (
	"cmp"
	"context"
	"crypto/rand"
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

// autopilot is something that bureau mends by itself, unless the ticket has the label.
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
		return refusal{http.StatusBadRequest, fmt.Sprintf("The form could not be taken. A note can have at most %d bytes.", maxNote)}
	case ticket.ParseCommand(note) != "":
		return refusal{http.StatusBadRequest, "The board does not know who you are, so it cannot approve a merge or a deploy. Reply with that word in Linear."}
	case confirmations[action] == "",
		(action == "on" || action == "off") && !slices.ContainsFunc(switches(c), func(a autopilot) bool { return a.Label == label }):
		return refusal{http.StatusBadRequest, "The board has no such action. Reload the page and try again."}
	}
	if action != "run" {
		// A closed tab must not leave a note posted and its ticket still parked.
		ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
		defer cancel()
		id := fmt.Sprint("board ", cmp.Or(r.PostFormValue("nonce"), rand.Text()), action, note)
		if err := b.write(ctx, c, id, action, note, label); err != nil {
			return err
		}
	}
	if b.opts.Wake != nil {
		b.opts.Wake(c.Repo.Name, c.entry.ID)
	}
	http.Redirect(w, r, c.Link()+"&did="+action, http.StatusSeeOther)
	return nil
}

// write works on a reading of its own, since the plan's is shared and may be old.
func (b *Board) write(ctx context.Context, c card, id, action, note string, label ticket.Label) error {
	s, err := c.Repo.Ticket(ctx, c.entry.ID)
	if err != nil {
		return err
	}
	if next := ticket.Next(s, time.Now()); s.State.Closed() || next.Do == ticket.Ignore {
		return refusal{http.StatusConflict, fmt.Sprintf("Nothing was changed on %s, since %s.", s.Key, next.Why)}
	}
	switch action {
	case "resume":
		err = intake.Note(ctx, c.Repo, s, id, actor, note)
	case "stop":
		err = intake.Stop(ctx, c.Repo, s, id, actor)
	case "on":
		_, err = c.Repo.Tickets.Update(ctx, s.ID, linear.Change{Remove: []ticket.Label{label}})
	case "off":
		_, err = c.Repo.Tickets.Update(ctx, s.ID, linear.Change{Add: []ticket.Label{label}})
	}
	if err != nil {
		return err
	}
	// The next page should show the change, and the next plan may be slower than that.
	if s, err := c.Repo.Ticket(ctx, s.ID); err == nil {
		b.amend(c.Repo.Name, s)
	}
	return nil
}

// amend puts a newer reading of one ticket into the plan.
func (b *Board) amend(repoName string, s *ticket.Snapshot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.shelves[repoName]
	if i := slices.IndexFunc(old.plan, func(e ticket.Entry) bool { return e.ID == s.ID }); i >= 0 {
		plan := slices.Clone(old.plan)
		if plan[i].Snapshot = s; plan[i].Hold != ticket.ForClaim {
			plan[i].Step = ticket.Next(s, time.Now())
		}
		b.shelves[repoName] = newShelf(old.Repo, plan, old.left)
	}
}
