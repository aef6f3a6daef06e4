package linear

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"bureau/pkg/ticket"
)

// A scratch ticket is one that `bureau doctor --live` files and deletes. Its id
// marks it, since nobody can change that. Every client but the one that created
// it reads it as canceled, so no label or delegation gets it picked up.

// scratchPrefix must never change, since every release on a board has to know it.
const scratchPrefix = "b0bea0d0-c704-"

// NewScratchID gives an id for a scratch ticket.
func NewScratchID() string { return scratchPrefix + uuid.NewString()[len(scratchPrefix):] }

// IsScratch reports whether the id is a scratch ticket's.
func IsScratch(ticketID string) bool { return strings.HasPrefix(ticketID, scratchPrefix) }

func (c *Client) isOthersScratch(ticketID string) bool {
	if !IsScratch(ticketID) {
		return false
	}
	_, isOwn := c.ownScratch.Load(ticketID)
	return !isOwn
}

// CreateScratch files a ticket in the team's Triage, with no label or priority, under an id from NewScratchID.
func (c *Client) CreateScratch(ctx context.Context, id string, team *Team, title, description string) error {
	k, err := c.catalogue(ctx)
	if err != nil {
		return err
	}
	known := k.team(team.Key)
	if !known.works() {
		return known.trouble
	}
	c.ownScratch.Store(id, true)
	_, err = createIssue(ctx, c.api(), id, team.ID, known.states[ticket.Triage], title, description, nil, "", "", 0)
	return stored(err)
}

// DeleteScratch puts a scratch ticket in the trash, unless it is there or was never created.
func (c *Client) DeleteScratch(ctx context.Context, id string) error {
	if !IsScratch(id) {
		return fmt.Errorf("%s is not a scratch ticket, so bureau does not delete it", id)
	}
	// Each try looks first, since the one before may have landed.
	err := c.retry(ctx, func(ctx context.Context) error {
		now, err := readPlace(ctx, requester(c.send), id)
		if err == nil && !now.Issue.Trashed {
			_, err = deleteIssue(ctx, requester(c.send), id)
		}
		return err
	})
	return unlessNotFound(err)
}

// DeleteComment deletes one of bureau's own comments, unless it is gone.
func (c *Client) DeleteComment(ctx context.Context, id string) error {
	_, err := deleteComment(ctx, c.api(), id)
	return unlessNotFound(err)
}

func unlessNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// SetLowPriority gives a ticket the lowest priority.
func (c *Client) SetLowPriority(ctx context.Context, ticketID string) error {
	const low = 4
	_, err := setPriority(ctx, c.api(), ticketID, low)
	return err
}

// IsLinkedByGitHub reports whether Linear's GitHub integration has attached anything to the ticket.
func (c *Client) IsLinkedByGitHub(ctx context.Context, ticketID string) (bool, error) {
	resp, err := readAttachmentSources(ctx, c.api(), ticketID)
	if err != nil {
		return false, err
	}
	for _, attachment := range resp.Issue.Attachments.Nodes {
		if strings.HasPrefix(strings.ToLower(attachment.SourceType), "github") {
			return true, nil
		}
	}
	return false, nil
}

type assignable struct{ IsAssignable bool }

// IsAssignable reports whether tickets can be delegated to bureau's identity.
func (c *Client) IsAssignable(ctx context.Context) (bool, error) {
	resp, err := readAssignable(ctx, c.api())
	return resp.Viewer.IsAssignable, err
}

// OpenSession opens an agent session on a scratch ticket. A retry may open a second, which goes with the ticket.
func (c *Client) OpenSession(ctx context.Context, ticketID string) (sessionID string, err error) {
	resp, err := createSession(ctx, c.api(), ticketID)
	return resp.AgentSessionCreateOnIssue.AgentSession.Id, err
}
