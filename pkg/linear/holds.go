package linear

import (
	"maps"
	"slices"

	"bureau/pkg/ticket"
)

// holdingLabels keep a ticket from being worked on. Renaming one, in Linear or
// in the configuration, must not set its tickets going.
var holdingLabels = []ticket.Label{ticket.NeedsHuman, ticket.Blocked, ticket.WIP}

// Holds says, by a label's id, which holding label it has been seen to be.
type Holds map[string]ticket.Label

// findHolds notes the labels that hold tickets: those that bear a holding
// label's name, and those that bore it at an earlier read.
func (k *catalogue) findHolds(opts Options) error {
	if opts.Holds != "" {
		stored, err := opts.Holds.Read()
		if err != nil {
			return err
		}
		k.holds = stored
	}
	seen := Holds{}
	for _, label := range holdingLabels {
		for _, row := range k.labels {
			named := same(row.ID, opts.Labels[label].ID) || same(row.Name, opts.labelName(label)) || same(row.Name, string(label))
			if named && k.holds[row.ID] != label {
				seen[row.ID] = label
			}
		}
	}
	remember := func(holds *Holds) error {
		if *holds == nil {
			*holds = Holds{}
		}
		maps.Copy(*holds, seen)
		return nil
	}
	if len(seen) > 0 && opts.Holds != "" && !opts.ReadOnly {
		_ = opts.Holds.Update(remember) // a full disk must not hide the board, and the next read tries again
	}
	return remember(&k.holds)
}

// mayBeRenamedHold is for a machine that never saw the label's old name: the
// team lacks a holding label, and this one's name says "not yet".
func (k *catalogue) mayBeRenamedHold(row labelRow) bool {
	isMissing := func(label ticket.Label) bool { return len(k.labelIDs(label)) == 0 }
	return k.holds[row.ID] == "" && slices.ContainsFunc(holdingLabels, isMissing) && ticket.Label(row.Name).SaysNotYet()
}
