package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/uuid"

	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/workspace"
)

// daySpend is what counts against today's cap.
type daySpend struct {
	Date     string             `json:"date"`
	Recorded float64            `json:"recorded"`
	Held     map[string]float64 `json:"held"` // by claims, by ticket id
}

func (d daySpend) held() (usd float64) {
	for _, held := range d.Held {
		usd += held
	}
	return usd
}

// heldBy is the part of the day's budget that a claim keeps from other runs.
//
// An expired claim keeps its allowance, since its owner may only be asleep. The
// next tick adopts it, which ends that owner's run. One that nobody can adopt,
// such as a forged one, stops counting after a day.
func heldBy(claim workspace.Claim, now time.Time) float64 {
	var n note
	isStale := claim.Dead && now.Sub(claim.Expires).Abs() > 24*time.Hour
	if isStale || json.Unmarshal([]byte(claim.Note), &n) != nil {
		return 0
	}
	if claim.Abandoned {
		return credible(n.Unrecorded)
	}
	return credible(n.Unrecorded) + credible(n.Allowance)
}

// readDay reads the claims before the records. A run posts its record before it
// ends its claim, so money that moves meanwhile is counted twice, and never missed.
func readDay(ctx context.Context, r *repo.Repo, readClaims func(context.Context) (map[string]workspace.Claim, error)) (daySpend, error) {
	claims, err := readClaims(ctx)
	if err != nil {
		return daySpend{}, err
	}
	now := time.Now()
	day := daySpend{Date: now.Format(time.DateOnly), Held: map[string]float64{}}
	for name, claim := range claims {
		if isTicket := uuid.Validate(name) == nil; isTicket {
			day.Held[name] = heldBy(claim, now)
		}
	}
	day.Recorded, err = r.SpentToday(ctx)
	return day, err
}

// lastReading holds a repository's spend for its siblings, in case they cannot read it.
func lastReading(homeDir, repoName string) home.File[daySpend] {
	return home.File[daySpend](filepath.Join(repo.Folder(homeDir, repoName), "day.json"))
}

// keepReading ignores a failure, which only leaves an older reading.
func keepReading(file home.File[daySpend], day daySpend) {
	_ = file.Update(func(stored *daySpend) error {
		*stored = day
		return nil
	})
}

// readSibling reads another repository's spend, with that one's own keys. If that
// fails it gives today's last reading too, so that one's trouble stops no other.
func readSibling(ctx context.Context, homeDir string, entry repo.Registered) (day daySpend, err error) {
	file := lastReading(homeDir, entry.Name)
	sibling, err := entry.Open(ctx)
	if err == nil {
		defer sibling.Close()
		day, err = readDay(ctx, sibling, sibling.Git.Claims)
	}
	if err == nil {
		keepReading(file, day)
		return day, nil
	}
	if day, _ = file.Read(); day.Date != time.Now().Format(time.DateOnly) {
		day = daySpend{}
	}
	return day, fmt.Errorf("today's spend in %s counts as it was last read: %w", entry.Name, err)
}

// readOthers is the day's spend in this repository and its siblings, but for what this run's claim holds.
func (b *budget) readOthers(ctx context.Context, ticketID string) (daySpend, error) {
	total, err := readDay(ctx, b.repo, b.readClaims)
	if err != nil {
		return daySpend{}, err
	}
	homeDir, siblings := b.repo.Config.Home, b.repo.Siblings()
	total.Held[ticketID] = b.ledger.unrecorded() + b.ledger.allowanceLeft()
	if len(siblings) > 0 {
		keepReading(lastReading(homeDir, b.repo.Name), total)
	}

	days := make([]daySpend, len(siblings))
	var reading sync.WaitGroup
	for i, sibling := range siblings {
		reading.Go(func() {
			day, err := readSibling(ctx, homeDir, sibling)
			days[i] = day
			b.log.warn(err)
		})
	}
	reading.Wait()
	for _, day := range days {
		total.Recorded += day.Recorded
		maps.Copy(total.Held, day.Held)
	}
	delete(total.Held, ticketID)
	return total, context.Cause(ctx)
}

// readClaims may leave out this run's own.
func (b *budget) readClaims(ctx context.Context) (map[string]workspace.Claim, error) {
	if b.claim.lease.WasAlone() {
		return nil, nil
	}
	return b.repo.Git.Claims(ctx)
}
