package linear

import (
	"context"
	"maps"
	"slices"
	"strings"

	"bureau/pkg/ticket"
)

// holdingLabels keep a ticket from being worked on. Renaming one, in Linear or
// in the configuration, must not set its tickets going.
var holdingLabels = []ticket.Label{ticket.NeedsHuman, ticket.Blocked, ticket.WIP}

// Holds says, by a label's id, which holding label it has been seen to be.
// One that was looked for in the records, and is none, has an empty value.
type Holds map[string]ticket.Label

// findHolds notes the labels that hold tickets: those that bear a holding
// label's name, and those that bore it at an earlier read, on any machine.
func (k *teamCatalogue) findHolds(ctx context.Context, opts Options) error {
	if opts.Holds != "" {
		stored, err := opts.Holds.Read()
		if err != nil {
			return err
		}
		k.holds = stored
	}
	seen, anyMissing := Holds{}, false
	for _, label := range holdingLabels {
		found := false
		for _, row := range k.labels {
			named := same(row.ID, opts.Labels[label].ID) || same(row.Name, opts.labelName(label)) || same(row.Name, string(label))
			if named && k.holds[row.ID] != label {
				seen[row.ID] = label
			}
			found = found || named || k.holds[row.ID] == label
		}
		anyMissing = anyMissing || !found
	}
	if anyMissing && opts.RecordedHolds != nil {
		if err := k.recallHolds(ctx, opts, seen); err != nil {
			return err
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

// recallHolds adds to seen what records say of the labels that are new to this
// machine. So a team that simply has no such label pays for one search.
func (k *teamCatalogue) recallHolds(ctx context.Context, opts Options, seen Holds) error {
	strangers := slices.DeleteFunc(slices.Clone(k.labels), func(row labelRow) bool {
		_, known := k.holds[row.ID]
		return known || seen[row.ID] != ""
	})
	if len(strangers) == 0 {
		return nil
	}
	recorded, err := opts.RecordedHolds(ctx)
	if err != nil {
		return err
	}
	for _, row := range strangers {
		seen[row.ID] = ""
		for _, label := range holdingLabels {
			if slices.Contains(recorded, holdWord(label, row.ID)) {
				seen[row.ID] = label
			}
		}
	}
	return nil
}

// HoldWords names the teams' holding labels for a record, a word for each.
func (c *Client) HoldWords() string {
	var words []string
	for _, team := range c.known.Load().teams {
		for _, row := range team.labels {
			if label := team.holds[row.ID]; label != "" {
				words = append(words, holdWord(label, row.ID))
			}
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

// holdWord has enough of the id to tell a team's labels apart.
func holdWord(label ticket.Label, id string) string {
	return string(label) + "/" + id[:min(len(id), 8)]
}

// mayBeRenamedHold is for a label whose old name no machine has recorded: the
// team lacks a holding label, and this one's name says "not yet".
func (k *teamCatalogue) mayBeRenamedHold(row labelRow) bool {
	isMissing := func(label ticket.Label) bool { return len(k.labelIDs(label)) == 0 }
	return k.holds[row.ID] == "" && slices.ContainsFunc(holdingLabels, isMissing) && ticket.Label(row.Name).SaysNotYet()
}
