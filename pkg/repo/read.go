package repo

import (
	"context"
	"time"

	"bureau/pkg/linear"
	"bureau/pkg/ticket"
)

// Rules is complete once a ticket or the board has been read.
func (r *Repo) Rules() *ticket.Rules {
	rules := &ticket.Rules{
		Inbox: r.Entry().inboxes()[0], Rivals: r.rivals(), Self: r.Tickets.Viewer(),
		Trusted: r.Config.Linear.TrustedAuthors, Approvers: r.Config.Linear.Approvers, Steerers: r.Config.Linear.Steerers,
		Off:    map[ticket.Stage]bool{},
		Alerts: r.Alerts.Enabled(), Deploys: r.Config.Repo.DeployCmd != "", ApprovePlan: r.Config.Agents.ApprovePlan,
		FilesFindings: r.Config.Agents.FileFindings, NoSplit: !r.Config.Agents.Split,
		MaxReviews: r.Config.Agents.MaxReviewCycles, MaxFixes: r.Config.Agents.MaxFixCycles, MaxPasses: r.Config.Agents.MaxBuildPasses,
		MatchFlight: r.MatchFlight, HasReadyStep: r.hasReadyStep, NoMerge: r.Config.FromBash.NoMerge, HeldByBash: r.heldByBash(),
		MaxInFlight: r.Config.Agents.MaxConcurrentIssues, MaxUSD: r.Config.Agents.MaxTicketUSD,
	}
	for _, served := range r.Config.Teams() {
		team := ticket.Team{Key: served.Key, MergeState: r.Tickets.HasState(served.Key, ticket.InMerge)}
		if trouble := r.Tickets.TeamTrouble(served.Key); trouble != nil {
			team.Trouble = trouble.Error()
		}
		rules.Teams = append(rules.Teams, team)
	}
	for _, row := range ticket.Stages {
		rules.Off[row.Stage] = !r.Config.On(row.Stage)
	}
	return rules
}

// Board reads every ticket that may need something, in one request if it is small.
// Those that the caller knows already are read whole only if they have changed.
func (r *Repo) Board(ctx context.Context, known ...*ticket.Snapshot) ([]*ticket.Snapshot, error) {
	opts := linear.BoardOptions{InQueue: func(t *ticket.Ticket) bool { return ticket.Read(t, r.Rules()).InQueue() }}
	if r.Config.Repo.DeployCmd != "" {
		opts.DoneSince = time.Now().Add(-ticket.DeployWindow)
	}
	if r.Config.Agents.FileFindings {
		opts.LaterSince = time.Now().Add(-ticket.DeployWindow)
	}
	var tickets []*ticket.Ticket
	for _, s := range known {
		tickets = append(tickets, s.Ticket)
	}
	tickets, err := r.Tickets.RefreshBoard(ctx, opts, tickets)
	if err != nil || len(tickets) == 0 {
		return nil, err
	}
	rules, board := r.Rules(), make([]*ticket.Snapshot, len(tickets))
	for i, t := range tickets {
		board[i] = ticket.Read(t, rules)
	}
	return board, r.addFamilies(ctx, board)
}

// Ticket reads one ticket by its key, id or URL.
func (r *Repo) Ticket(ctx context.Context, name string) (*ticket.Snapshot, error) {
	return r.readWith(ctx, name, r.Tickets.Ticket)
}

// TicketForStage is Ticket with the related tickets too, if the stage has an agent to show them to.
func (r *Repo) TicketForStage(ctx context.Context, name string, stage ticket.Stage) (*ticket.Snapshot, error) {
	if stage.Info().Agent {
		return r.readWith(ctx, name, r.Tickets.TicketAndRelated)
	}
	return r.Ticket(ctx, name)
}

func (r *Repo) readWith(ctx context.Context, name string, read func(ctx context.Context, key string) (*ticket.Ticket, error)) (*ticket.Snapshot, error) {
	key, err := linear.ParseKey(name)
	if err != nil {
		return nil, err
	}
	t, err := read(ctx, key)
	if err != nil {
		return nil, err
	}
	return r.snapshot(ctx, t)
}

// TicketOrOutline is Ticket for a caller that serves others too: trouble with
// this ticket alone gives a snapshot that is Unreadable, and no error.
func (r *Repo) TicketOrOutline(ctx context.Context, name string) (*ticket.Snapshot, error) {
	key, err := linear.ParseKey(name)
	if err != nil {
		return nil, err
	}
	return r.Reread(ctx, &ticket.Ticket{ID: key, Key: key})
}

// Reread is TicketOrOutline for a ticket that was read before, and so has a name to fall back on.
func (r *Repo) Reread(ctx context.Context, known *ticket.Ticket) (*ticket.Snapshot, error) {
	t, err := r.Tickets.TicketOrOutline(ctx, known)
	if err != nil {
		return nil, err
	}
	return r.snapshot(ctx, t)
}

// DeploysSince gives the records of this repository's deploys, finished or not, from every ticket and machine.
func (r *Repo) DeploysSince(ctx context.Context, since time.Time) (ticket.Records, error) {
	comments, err := r.Tickets.CommentsSince(ctx, since, ticket.InEveryDeploy)
	records := ticket.Read(&ticket.Ticket{Comments: comments}, r.Rules()).Records
	return records.InRepo(r.Name).OfStage(ticket.Deploy), err
}

// Midnight is when t's day began.
func Midnight(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location())
}
