package board

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/merge"
	"bureau/pkg/ticket"
)

// How long a verdict is shown before the gate is read again.
const pendingVerdictLife, steadyVerdictLife = 10 * time.Second, 2 * time.Minute

// reading is the gate's verdict on a ticket, at one time.
type reading struct {
	verdict *gate.Verdict // nil if there is no open pull request to judge
	at      time.Time     // zero for the verdict that a merge recorded
	version string        // of the ticket

	triedAt time.Time
	err     error // of the last try, which left an earlier verdict in place
}

func versionOf(s *ticket.Snapshot) string { return fmt.Sprint(s.Visit, len(s.Comments)) }

func (r reading) isDue(s *ticket.Snapshot, now time.Time) bool {
	changesSoon := r.err != nil || (r.verdict != nil && r.verdict.Has(gate.CIPending))
	life := choose(changesSoon, pendingVerdictLife, steadyVerdictLife)
	return r.version != versionOf(s) || now.Sub(r.triedAt.Round(0)) >= life
}

// News keeps the gate's last verdict on a ticket.
func (b *Board) News(repoName, ticketID string, news merge.Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.feeds[repoName]
	if f == nil || news.Gate == nil {
		return
	}
	switch i := slices.IndexFunc(f.Plan, func(e ticket.Entry) bool { return e.ID == ticketID }); {
	case i < 0:
	case news.Gate.Step.Action == gate.ReadBase: // the base's CI is yet to be read, so the board reads the gate itself
		delete(b.verdicts, ticketID)
	default:
		b.verdicts[ticketID] = reading{verdict: news.Gate, at: time.Now(), triedAt: time.Now(), version: versionOf(f.Plan[i].Snapshot)}
	}
}

// verdict is the gate's checklist: as the merge recorded it, or as the
// dispatcher or the board last read it. It is empty before the gate.
func (b *Board) verdict(c card) reading {
	s := c.entry.Snapshot
	if merged := s.FirstMerge(); merged.Exists() {
		passed := &gate.Verdict{Decision: gate.Merge}
		for line := range strings.Lines(merged.Summary) {
			if name, ok := strings.CutPrefix(line, "✓ "); ok {
				passed.Checklist = append(passed.Checklist, gate.Item{Name: name, Decision: gate.Merge})
			}
		}
		return reading{verdict: passed}
	}
	if !s.AtGate() {
		return reading{}
	}
	name := "gate " + s.ID
	b.mu.Lock()
	last, read := b.verdicts[s.ID], b.reads[name]
	if read == nil && last.isDue(s, time.Now()) && b.gateReads.take(time.Now()) {
		read = b.startRead(c.Repo, name, func(ctx context.Context) { b.readGate(ctx, c) })
	}
	b.mu.Unlock()
	if read != nil {
		read.await(choose(last.triedAt.IsZero(), readTimeout, patience))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.verdicts[s.ID]
}

// readGate reads it as `bureau status TICKET` does.
func (b *Board) readGate(ctx context.Context, c card) {
	s, began := c.entry.Snapshot, time.Now()
	status, err := merge.Inspect(ctx, c.Repo, s)
	b.mu.Lock()
	defer b.mu.Unlock()
	last := b.verdicts[s.ID]
	if err == nil {
		last.verdict, last.at = status.Gate, began
	}
	last.version, last.triedAt, last.err = versionOf(s), time.Now(), err
	b.verdicts[s.ID] = last
}
