package repo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bureau/pkg/config"
	"bureau/pkg/fault"
)

// Siblings lists the repositories whose spend counts towards the same day's cap
// as this one's: the other registered ones, if it is registered itself.
func (r *Repo) Siblings() []Registered {
	registered, _ := Registry(r.Config.Home).Read()
	isThis := func(e Registered) bool { return strings.EqualFold(e.Name, r.Name) || e.Root == r.Config.Root }
	if !slices.ContainsFunc(registered, isThis) {
		return nil
	}
	return slices.DeleteFunc(registered, isThis)
}

// Open is the package's Open for a registered checkout, connected. Close it after use.
func (e Registered) Open(ctx context.Context) (*Repo, error) {
	r, err := Open(ctx, e.Root)
	if err != nil {
		return nil, err
	}
	return r, r.Connect()
}

// DayCap is the most that a repository and its siblings may spend in a day.
type DayCap struct {
	USD   float64 // zero: no limit
	SetBy string  // the repository whose setting it is
}

// DayCap is the lowest agents.max_day_usd among the repository and its siblings, so that none is passed.
func (r *Repo) DayCap() DayCap {
	lowest := DayCap{r.Config.Agents.MaxDayUSD, r.Name}
	for _, sibling := range r.Siblings() {
		cfg, err := config.Load(sibling.Root)
		if err != nil || cfg.Agents.MaxDayUSD == 0 {
			continue
		}
		if lowest.USD == 0 || cfg.Agents.MaxDayUSD < lowest.USD {
			lowest = DayCap{cfg.Agents.MaxDayUSD, sibling.Name}
		}
	}
	return lowest
}

// spending names the pause at the day's cap. It names every repository that
// shares the cap, so a change to the registry lifts the pause.
func (r *Repo) spending() string {
	names := []string{r.Name}
	for _, sibling := range r.Siblings() {
		names = append(names, sibling.Name)
	}
	slices.Sort(names)
	return "spending in " + strings.Join(names, ", ")
}

// PauseAtDayCap stops the agents of the repository and its siblings until midnight, and gives the outage.
func (r *Repo) PauseAtDayCap(limit DayCap, spent float64) (outage, err error) {
	pause := Pause{
		Until: Midnight(time.Now()).AddDate(0, 0, 1), DayUSD: limit.USD,
		Why: fmt.Sprintf("$%.2f was spent today, and agents.max_day_usd is %g", spent, limit.USD),
	}
	if len(r.Siblings()) > 0 {
		pause.Why = fmt.Sprintf("$%.2f was spent today in the registered repositories, and agents.max_day_usd is %g in %s", spent, limit.USD, limit.SetBy)
	}
	if r.Alerts.Enabled() {
		pause.AlertedBy = r.Name
	}
	name := r.spending()
	err = r.updatePauses(func(all map[string]Pause) {
		if earlier := all[name]; earlier.Until.Equal(pause.Until) && earlier.AlertedBy != "" {
			pause.AlertedBy = earlier.AlertedBy
		}
		all[name] = pause
	})
	return r.dayCapOutage(pause), err
}

func (r *Repo) dayCapOutage(pause Pause) error {
	return &fault.Outage{
		Err: pause.err(), Key: "day " + pause.Until.Local().Format(time.DateOnly),
		Remedy:   "Raise the cap, or wait: work resumes at midnight.",
		Reported: pause.AlertedBy != "" && pause.AlertedBy != r.Name,
	}
}
