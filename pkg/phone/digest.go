package phone

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// sendDigest sends the day's digest if it is due. It covers the time since the
// last one, from Linear's records, so it counts every machine's work.
func sendDigest(ctx context.Context, r *repo.Repo, now time.Time) error {
	if r.Config.Telegram.DigestAt == "" || !r.Alerts.Enabled() || now.Format("15:04") < r.Config.Telegram.DigestAt {
		return nil
	}
	return home.File[time.Time](filepath.Join(r.Dir, "digest.json")).Update(func(sent *time.Time) error {
		since := sent.Local()
		if repo.Midnight(since).Equal(repo.Midnight(now)) {
			return nil
		}
		if noRecentDigest := since.After(now) || since.Before(now.AddDate(0, 0, -7)); noRecentDigest {
			since = now.AddDate(0, 0, -1)
		}
		recent, err := r.Recent(ctx, since)
		if err != nil {
			return err
		}
		*sent = now
		return r.Alerts.Announce(ctx, digest(r.Name, since, recent))
	})
}

func digest(name string, since time.Time, recent []*ticket.Snapshot) string {
	var merged, parked []string
	var usd float64
	for _, s := range recent {
		usd += s.Records.USD()
		line := s.Key + " " + text.Line(s.Title, 60)
		if s.EverMerged() {
			merged = append(merged, line)
		} else if park := s.LastPark(); park.Exists() {
			parked = append(parked, line+": "+text.Line(park.Title, 100))
		}
	}
	return fmt.Sprintf("%s since %s: %d merged, %d parked, $%.2f spent", name, since.Format("Mon 15:04"), len(merged), len(parked), usd) +
		section("Merged", merged) + section("Parked", parked)
}
