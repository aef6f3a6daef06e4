package dispatch

import (
	"context"
	"errors"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
)

// reportTeams alerts once for each team that cannot be served, however many tickets it has.
func reportTeams(ctx context.Context, r *repo.Repo) (err error) {
	if r.Tickets.Viewer().ID == "" { // Linear has not been read
		return nil
	}
	for _, team := range r.Config.Teams() {
		key := "team " + team.Key
		if trouble := r.Tickets.TeamTrouble(team.Key); trouble == nil {
			err = errors.Join(err, r.Alerts.Clear(key))
		} else {
			err = errors.Join(err, r.Alerts.Once(ctx, key, alert.Alert{
				Fault: fault.BadConfig, Reason: "The tickets of team " + team.Key + " wait: " + trouble.Error(),
				Remedy: "Run `bureau doctor`. The other teams go on, and this one resumes by itself.",
			}))
		}
	}
	return err
}
