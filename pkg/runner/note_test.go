package runner

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// decodeWhole fails on any field that would be dropped.
func decodeWhole[T any](t *testing.T, data string) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// The samples were written by the binary of commit 36104bc, killed in mid-spec
// and just after a build's push. Never edit them.
func TestNotesOfVersion1OpenWhole(t *testing.T) {
	sample := func(name string) string {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	noteInClaim := func(name string) note {
		var claim struct{ Note string }
		if err := json.Unmarshal([]byte(sample(name)), &claim); err != nil {
			t.Fatal(err)
		}
		return decodeWhole[note](t, claim.Note)
	}

	unposted := &ticket.Snapshot{Records: ticket.Records{{Outcome: ticket.Finished, USD: 2}}}
	working := noteInClaim("v1-claim-working.json").upgraded(unposted, "specs")
	want := note{Version: noteVersion, ID: "2HDUWYPY2K4NPGAVQHDTKG6CPN", Stage: ticket.Spec, Visit: "02b51eb0-0f3c-4efc-a75b-93e76de92809", Working: true, Spent: 2}
	if working != want {
		t.Errorf("a working claim: %+v", working)
	}

	m := decodeWhole[memo](t, sample("v1-memo.json"))
	if m.Unlogged != 0.01 || m.Sessions["build/claude"] != "EXP-1-build" {
		t.Errorf("the memo: %+v", m)
	}
	m.V1Unrecorded = 0.5
	if spent := m.upgraded(unposted, "specs").upgraded(unposted, "specs").Spent; spent != 2.51 {
		t.Errorf("the memo's spend: %v", spent)
	}
	for name, old := range map[string]note{"claim": noteInClaim("v1-claim-pushed.json"), "memo": m.Note} {
		n := old.upgraded(unposted, "specs")
		if n.Change != (stages.Change{Branch: "feat/1-shared-v2", SpecDir: "specs/1-shared-v2"}) {
			t.Errorf("the %s's change: %+v", name, n.Change)
		}
		if record := n.record(); record.Outcome != ticket.Finished || record.To != ticket.BuildReview || record.USD != 0.01 {
			t.Errorf("the %s's record: %+v", name, record)
		}
		if again := decodeWhole[note](t, n.encode()).upgraded(unposted, "elsewhere"); again != n {
			t.Errorf("the %s, written and read again: %+v", name, again)
		}
	}
}
