package linear

import (
	"context"
	"slices"
	"time"

	"bureau/pkg/clock"
	"bureau/pkg/fault"
)

// Just after a move, Linear may answer with the old state, the old history or
// both. Each would look like a person moving the ticket back, and a finished stage would run again.

const (
	firstLagPause, lagReads = 100 * time.Millisecond, 7 // about six seconds in all
	longestLag              = 5 * time.Minute
)

// currentVisit is the open span, or zero.
func (row *placeRow) currentVisit() span {
	spans := slices.Concat(row.StateHistory.Nodes, row.OtherEnd.Nodes)
	if i := slices.IndexFunc(spans, span.open); i >= 0 {
		return spans[i]
	}
	return span{}
}

// isTorn reports whether the state and the history are from different moments.
func (row *placeRow) isTorn() bool {
	visit := row.currentVisit()
	return visit.StateID != "" && visit.StateID != row.State.ID
}

func (row *placeRow) showsStateJustLeft() bool {
	return slices.ContainsFunc(slices.Concat(row.StateHistory.Nodes, row.OtherEnd.Nodes), func(visit span) bool {
		return visit.StateID == row.State.ID && time.Since(visit.EndedAt) < longestLag
	})
}

// noteMove remembers the answer to a write, which no later read may be older than.
func (c *Client) noteMove(row *placeRow) { c.moves.Store(row.Id, row.currentVisit().StartedAt) }

func (c *Client) trailsOwnMove(row *placeRow) bool {
	moved, hasMoved := c.moves.Load(row.Id)
	visit := row.currentVisit()
	return hasMoved && visit.ID != "" && visit.StartedAt.Before(moved.(time.Time))
}

// TrailingReads counts the answers so far that did not show a ticket's last move in full.
func (c *Client) TrailingReads() int64 { return c.trails.Load() }

// settled reads a ticket until the answer shows its last move in full.
func (c *Client) settled(ctx context.Context, read func() (*placeRow, error)) error {
	for n := 0; ; n++ {
		row, err := read()
		if err != nil {
			return err
		}
		isOld := c.trailsOwnMove(row)
		if !isOld && !row.isTorn() {
			return nil
		}
		c.trails.Add(1)
		if n+1 < lagReads && clock.Sleep(ctx, firstLagPause<<n) {
			continue
		}
		if isOld || row.showsStateJustLeft() {
			return fault.Waiting.Errorf("Linear does not show the ticket's last move yet; try again in a moment")
		}
		return nil // its history has missed a move for good, and waiting would strand it
	}
}
