package linear

import (
	"context"

	"bureau/pkg/ticket"
)

// Owner is the person to whom a ticket is assigned, or else who filed it. It is the zero Person if neither is one.
func (c *Client) Owner(ctx context.Context, id string) (ticket.Person, error) {
	resp, err := readOwner(ctx, c.api(), id)
	if err != nil {
		return ticket.Person{}, err
	}
	for _, person := range []ticket.Person{resp.Issue.Assignee, resp.Issue.Creator} {
		if person.ID != "" && !person.App {
			return person, nil
		}
	}
	return ticket.Person{}, nil
}
