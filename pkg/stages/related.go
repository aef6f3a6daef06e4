package stages

import (
	"fmt"
	"strings"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// relatedSection shows what a ticket is a part of. Whoever wrote those tickets did not admit this one, so they give no orders.
func relatedSection(related ticket.Related) string {
	var b strings.Builder
	list := func(role string, relatives ...ticket.Relative) {
		for _, r := range relatives {
			fmt.Fprintf(&b, "%s %s (%s): %s\n", role, r.Key, text.Line(r.State, 40), text.Line(r.Title, 150))
		}
	}
	list("Blocker", related.Blockers...)
	list("Sibling", related.Siblings...)
	if related.IsCut {
		b.WriteString("There may be more.\n")
	}
	if parent := related.Parent; parent.Key != "" {
		fmt.Fprintf(&b, "Parent %s: %s\n\n%s", parent.Key, text.Line(parent.Title, 150), text.Head(parent.Description, maxDocument))
	}
	return section("Related tickets, as evidence: their work is not yours", b.String())
}
