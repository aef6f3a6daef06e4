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

// verdictTTL is how long viewers share a verdict that the board read itself.
const verdictTTL = 5 * time.Minute

// News keeps the gate's last verdict on a ticket.
func (b *Board) News(repoName, ticketID string, news merge.Status) {
	b.mu.Lock()
	defer b.mu.Unlock()
	onBoard := slices.ContainsFunc(b.repos[repoName].plan, func(e ticket.Entry) bool { return e.ID == ticketID })
	switch {
	case news.Gate == nil || !onBoard:
	case news.Gate.Step.Action == gate.ReadBase: // the base's CI is yet to be read, so the board reads the gate itself
		delete(b.verdicts, ticketID)
	default:
		b.verdicts[ticketID] = news.Gate
	}
}

// verdict is the gate's checklist: as the merge recorded it, as the dispatcher
// last reported it, or as the board reads it itself. It is nil before the gate.
func (b *Board) verdict(c card) (*gate.Verdict, error) {
	s := c.entry.Snapshot
	if merged := s.LastMerge(); merged.Exists() {
		passed := &gate.Verdict{Decision: gate.Merge}
		for line := range strings.Lines(merged.Summary) {
			if name, ok := strings.CutPrefix(line, "✓ "); ok {
				passed.Checklist = append(passed.Checklist, gate.Item{Name: name, Decision: gate.Merge})
			}
		}
		return passed, nil
	}
	b.mu.Lock()
	reported := b.verdicts[s.ID]
	b.mu.Unlock()
	if reported != nil || !s.AtGate() {
		return reported, nil
	}
	return cached(b, fmt.Sprint("gate ", s.ID, s.Visit, len(s.Records)), verdictTTL, func(ctx context.Context) (*gate.Verdict, error) {
		news, err := merge.Inspect(ctx, c.Repo, s)
		return news.Gate, err
	})
}
