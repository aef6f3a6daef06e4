package repo

import (
	"path/filepath"
	"slices"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/ticket"
)

// Pause is a reason not to start work for a while.
type Pause struct {
	Until time.Time `json:"until,omitzero"` // zero: until a person lifts it
	Why   string    `json:"why"`

	// A pause that a setting caused ends when that setting is raised.
	Percent float64 `json:"percent,omitempty"`
	DayUSD  float64 `json:"day_usd,omitempty"`
}

// Pauses are kept by what they stop. A runner's name stops that agent in every
// repository, since they share its account; these two stop more.
const (
	Everything = "operator"
	spending   = "spending in "
)

// Spending names the pause of this repository's agents at the day's cap.
func (r *Repo) Spending() string { return spending + r.Name }

func (r *Repo) pauses() home.File[map[string]Pause] {
	return home.File[map[string]Pause](filepath.Join(r.Config.Home, "pauses.json"))
}

// SetPause stores a pause. The zero Pause lifts it.
func (r *Repo) SetPause(what string, pause Pause) error {
	return r.pauses().Update(func(all *map[string]Pause) error {
		if *all == nil {
			*all = map[string]Pause{}
		}
		if (*all)[what] = pause; pause.Why == "" {
			delete(*all, what)
		}
		return nil
	})
}

// Runners lists the agent CLIs that a stage uses.
func (r *Repo) Runners(stage ticket.Stage) (runners []string) {
	if !stage.Info().Agent {
		return nil
	}
	if stage == ticket.CodeReview {
		for _, reviewer := range r.Config.Panel() {
			runners = append(runners, reviewer.Runner)
		}
	}
	if len(runners) == 0 {
		runner, _ := r.Config.Agent(stage)
		runners = append(runners, runner)
	}
	slices.Sort(runners)
	return slices.Compact(runners)
}

// Paused is the reason, with its exit code, that a stage may not start now.
func (r *Repo) Paused(stage ticket.Stage) error {
	all, err := r.pauses().Read()
	if err != nil {
		return fault.BadConfig.Errorf("%w", err)
	}
	if pause, ok := all[Everything]; ok {
		return fault.Waiting.Errorf("%s", pause.Why)
	}
	if err := r.CheckDisk(); err != nil || !stage.Info().Agent {
		return err
	}
	threshold, dayCap := float64(r.Config.Session.UsageThresholdPct), r.Config.Agents.MaxDayUSD
	for _, what := range append(r.Runners(stage), r.Spending()) {
		pause := all[what]
		raised := pause.Percent > 0 && (threshold == 0 || threshold > pause.Percent) || pause.DayUSD > 0 && dayCap != pause.DayUSD
		if time.Now().Before(pause.Until) && !raised {
			return fault.UsageLimit.Errorf("paused until %s: %s", pause.Until.Local().Format("Mon 2 Jan 15:04 MST"), pause.Why)
		}
	}
	return nil
}
