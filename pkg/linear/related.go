package linear

import "bureau/pkg/ticket"

func relatedOf(key string, row *relatedRow) ticket.Related {
	parent, siblings := row.Parent, row.Parent.Children
	related := ticket.Related{
		Parent: ticket.Relative{Key: parent.Identifier, Title: parent.Title, Description: parent.Description},
		IsCut:  hasMore(siblings.PageInfo) || hasMore(row.InverseRelations.PageInfo),
	}
	for _, sibling := range siblings.Nodes {
		if sibling.Identifier != key {
			related.Siblings = append(related.Siblings, sibling.relative())
		}
	}
	for _, relation := range row.InverseRelations.Nodes {
		if relation.Type == "blocks" {
			related.Blockers = append(related.Blockers, relation.Issue.relative())
		}
	}
	return related
}

func (row titleRow) relative() ticket.Relative {
	return ticket.Relative{Key: row.Identifier, Title: row.Title, State: row.State.Name}
}

func hasMore(page pageInfo) bool { return page.HasNextPage != nil && *page.HasNextPage }
