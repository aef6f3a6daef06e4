package runner

import (
	"encoding/json"
	"strings"

	"bureau/pkg/linear"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// note travels in the claim, for whoever finds its owner dead. It is a stored format.
type note struct {
	Version int           `json:"version"` // version 1 has no such field, no Change and no Spent
	ID      string        `json:"id"`      // the record's id derives from it
	Stage   ticket.Stage  `json:"stage"`
	Visit   string        `json:"visit"`
	Working bool          `json:"working"`          // so dying is a crash
	Record  string        `json:"record,omitempty"` // the comment to post, once the outcome is known
	Change  stages.Change `json:"change,omitzero"`
	Spent   float64       `json:"spent,omitempty"` // all that the ticket has ever cost, recorded or not

	// These count against the day's cap, for every run on every machine.
	Unrecorded float64 `json:"unrecorded,omitempty"` // the part of Spent that no record holds
	Allowance  float64 `json:"allowance,omitempty"`  // what the run may still spend
}

// maxCredibleUSD is more than any run is allowed.
const maxCredibleUSD = 10_000

// credible is zero for an amount that no run could have written. Whoever can push can write a claim.
func credible(usd float64) float64 {
	if usd < 0 || usd > maxCredibleUSD {
		return 0
	}
	return usd
}

const noteVersion = 2

// upgraded gives a note of version 1 the change and the spend that its record implies.
func (n note) upgraded(s *ticket.Snapshot, specsDir string) note {
	if n.Version < noteVersion {
		record := n.record()
		unposted := max(0, record.USD-s.RecordByID(n.recordID()).USD)
		n.Version, n.Change, n.Spent = noteVersion, changeOn(record.Branch, specsDir), s.Records.USD()+unposted
	}
	return n
}

func (n note) encode() string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false) // or a log full of markup would outgrow the claim
	_ = encoder.Encode(n)
	return b.String()
}

func (n note) record() ticket.Record {
	record, _ := ticket.ParseRecord(ticket.Comment{Body: n.Record})
	return record
}

func (n note) recordID() string { return linear.ID(n.ID) }
