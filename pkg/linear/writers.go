package linear

import (
	"context"
	"errors"
	"slices"
	"time"

	"bureau/pkg/ticket"
)

// unknownWriter stands for words that cannot be traced to anyone. Nobody trusts the zero Person.
var unknownWriter ticket.Person

// addWriters adds to a ticket's creator everyone else who may have written its description.
func (c *Client) addWriters(ctx context.Context, t *ticket.Ticket) error {
	add := func(writers ...ticket.Person) {
		for _, writer := range writers {
			if !slices.ContainsFunc(t.Writers, func(p ticket.Person) bool { return p.ID == writer.ID }) {
				t.Writers = append(t.Writers, writer)
			}
		}
	}
	_, changes, err := c.history(ctx, t.ID)
	if err != nil {
		return err
	}
	for _, change := range changes {
		add(change.DescriptionUpdatedBy...)
		if change.UpdatedDescription && len(change.DescriptionUpdatedBy) == 0 {
			add(change.Actor)
		}
	}
	editors, err := c.descriptionEditors(ctx, t)
	if _, refused := errors.AsType[*refusal](err); refused { // Linear calls these fields alpha, and may withdraw them
		editors, err = []ticket.Person{unknownWriter}, nil
	}
	add(editors...)
	return err
}

// descriptionEditors asks the description itself, since the ticket's history
// leaves out the first three minutes. It knows people only by their ids.
func (c *Client) descriptionEditors(ctx context.Context, t *ticket.Ticket) (editors []ticket.Person, err error) {
	resp, err := readDescription(ctx, c.api(), t.ID)
	if err != nil {
		return nil, err
	}
	content := resp.Issue.DocumentContent
	filedForSomeoneElse := resp.Issue.BotActor.Type != "" || resp.Issue.ExternalUserCreator.Id != ""
	cameWithTicket := content.CreatedAt.Sub(t.Created).Abs() < 2*time.Second
	switch {
	case filedForSomeoneElse, content.Id == "":
		return []ticket.Person{unknownWriter}, nil
	case cameWithTicket && content.UpdatedAt.Equal(content.CreatedAt):
		return nil, nil
	}

	versions, err := readDescriptionHistory(ctx, c.api(), content.Id)
	if err != nil {
		return nil, err
	}
	hasLastEdit := false
	for _, version := range versions.DocumentContentHistory.History {
		hasLastEdit = hasLastEdit || !version.ContentDataSnapshotAt.Before(content.UpdatedAt)
		if len(version.ActorIds) == 0 {
			editors = append(editors, unknownWriter)
		}
		for _, id := range version.ActorIds {
			editors = append(editors, ticket.Person{ID: id})
		}
	}
	if !hasLastEdit {
		editors = append(editors, unknownWriter)
	}
	return editors, nil
}
