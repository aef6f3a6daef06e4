package board

import "bureau/pkg/ticket"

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

// switchName is empty for a label that is no switch.
func switchName(c card, label ticket.Label) string {
	for _, a := range switches(c) {
		if a.Label == label {
			return a.Name
		}
	}
	return ""
}
