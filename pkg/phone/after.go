package phone

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// AfterTick calls the heartbeat URL and sends the digest if it is due. Its
// error is a warning. A tick that was locked out or stopped does neither, so
// that one which hangs is noticed too.
func AfterTick(ctx context.Context, r *repo.Repo, tickErr error) error {
	code := fault.Of(tickErr)
	if r.Config.DryRun || ctx.Err() != nil || code == fault.Waiting {
		return nil
	}
	err := beat(ctx, r.Config.HeartbeatURL)
	if code == fault.LinearDown {
		return err
	}
	return errors.Join(err, sendDigest(ctx, r, time.Now()))
}

// beat keeps the address out of its error: whoever knows it can fake a beat.
func beat(ctx context.Context, address string) error {
	if address == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	var response *http.Response
	if err == nil {
		response, err = http.DefaultClient.Do(request)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return fmt.Errorf("the heartbeat got no answer (%w): check heartbeat_url", err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("the heartbeat got %d: check heartbeat_url", response.StatusCode)
	}
	return nil
}

// sendDigest covers the time since the last one, from Linear's records, so it counts every machine's work.
func sendDigest(ctx context.Context, r *repo.Repo, now time.Time) error {
	if r.Config.Telegram.DigestAt == "" || !r.Alerts.Enabled() || now.Format("15:04") < r.Config.Telegram.DigestAt {
		return nil
	}
	return home.File[time.Time](filepath.Join(r.Dir, "digest.json")).Update(func(sent *time.Time) error {
		since := sent.Local()
		if repo.Midnight(since).Equal(repo.Midnight(now)) {
			return nil
		}
		if since.After(now) || since.Before(now.AddDate(0, 0, -7)) {
			since = now.AddDate(0, 0, -1)
		}
		recent, err := r.Recent(ctx, since)
		if err != nil {
			return err
		}
		*sent = now
		return r.Alerts.Say(ctx, digest(r.Name, since, recent))
	})
}

func digest(name string, since time.Time, recent []*ticket.Snapshot) string {
	var merged, parked []string
	var usd float64
	for _, s := range recent {
		usd += s.Records.USD()
		line := s.Key + " " + text.Line(s.Title, 60)
		if s.Records.Last(ticket.Is(ticket.Merged)).Outcome != "" {
			merged = append(merged, line)
		} else if park := s.Records.Last(ticket.Is(ticket.Parked)); park.Outcome != "" {
			parked = append(parked, line+": "+text.Line(park.Title, 100))
		}
	}
	return fmt.Sprintf("%s since %s: %d merged, %d parked, $%.2f spent", name, since.Format("Mon 15:04"), len(merged), len(parked), usd) +
		section("Merged", merged) + section("Parked", parked)
}
