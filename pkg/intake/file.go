package intake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"bureau/pkg/linear"
	"bureau/pkg/markdown"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// The most bytes that a filed ticket takes from anyone's words.
const (
	maxTitle = 250
	maxText  = 30_000
)

// Filing is a ticket for File. From and Link are bureau's own. All other text may be anyone's.
type Filing struct {
	ID          string // from ticket.FiledID
	Team        string // a key
	Title       string
	From        string // says where it came from, in a line with no full stop
	Link        string // the address of that place, if it is outside Linear
	Description string // what is to be done
	Evidence    string // shown as a quotation

	Labels              []ticket.Label
	ParentID, ProjectID string
	Priority            int
	BlockedBy, Related  []string // ids

	Origin  ticket.Origin
	StartAt ticket.State // admits the ticket; with none it stays in the backlog, for a person to admit
}

// File files a ticket once, whatever kills or other machines come between. The
// ticket lies in the backlog, where nothing starts, until the last write: the
// record of its origin. After that, or once a person has closed it, a repeat changes nothing.
func File(ctx context.Context, r *repo.Repo, f Filing) (*ticket.Snapshot, error) {
	s, err := r.Ticket(ctx, f.ID)
	if errors.Is(err, linear.ErrNotFound) {
		if err := r.Tickets.Create(ctx, f.newTicket()); err != nil {
			return nil, err
		}
		s, err = r.Ticket(ctx, f.ID)
	}
	if err != nil {
		return nil, err
	}
	if isSettled := s.Filing().Exists() || s.State.Closed(); isSettled {
		return s, nil
	}
	if err := f.link(ctx, r); err != nil {
		return nil, err
	}
	origin := ticket.Record{Outcome: ticket.Filed, Detail: f.Origin, Title: f.From}
	if isUntouched := s.State == ticket.Unstarted && !s.Latest().Exists(); isUntouched && f.StartAt != "" {
		origin.To, origin.Visit = f.StartAt, s.Visit
	}
	return s, Post(ctx, r, s, "filed", origin)
}

func (f Filing) newTicket() linear.NewTicket {
	blocks := []string{text.Line(text.Redact(f.From), maxTitle) + "."}
	if description := cut(f.Description); description != "" {
		blocks = append(blocks, markdown.Inert(description))
	}
	if evidence := cut(f.Evidence); evidence != "" {
		blocks = append(blocks, markdown.Quote(evidence))
	}
	t := linear.NewTicket{
		ID: f.ID, Team: f.Team, Title: cmp.Or(text.Line(text.Redact(f.Title), maxTitle), "Untitled"), Description: strings.Join(blocks, "\n\n"),
		Labels: slices.Clone(f.Labels), ParentID: f.ParentID, ProjectID: f.ProjectID, Priority: f.Priority,
	}
	if f.StartAt != "" {
		t.Labels = append(t.Labels, ticket.Lane)
	}
	return t
}

func cut(words string) string { return text.Head(strings.TrimSpace(text.Redact(words)), maxText) }

// link makes the ticket's relations and its attachment.
func (f Filing) link(ctx context.Context, r *repo.Repo) error {
	for _, blocker := range f.BlockedBy {
		if err := r.Tickets.Relate(ctx, blocker, linear.Blocks, f.ID); err != nil {
			return err
		}
	}
	for _, other := range f.Related {
		if err := r.Tickets.Relate(ctx, other, linear.RelatesTo, f.ID); err != nil {
			return err
		}
	}
	if f.Link == "" {
		return nil
	}
	return r.Tickets.Attach(ctx, f.ID, f.Link, text.Line(text.Redact(f.From), maxTitle))
}
