package repo

import (
	"cmp"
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

	AlertedBy string `json:"alerted_by,omitempty"` // the one repository that reports a pause which several share
}

// holds reports whether a timed pause is in force: it has not ended, and the setting that caused it is the same.
func (r *Repo) holds(p Pause) bool {
	if !time.Now().Before(p.Until) {
		return false
	}
	threshold := float64(r.Config.Session.UsageThresholdPct) // zero: none
	thresholdRaised := p.Percent > 0 && (threshold == 0 || threshold > p.Percent)
	dayCapChanged := p.DayUSD > 0 && r.DayCap().USD != p.DayUSD
	return !thresholdRaised && !dayCapChanged
}

func (p Pause) err() error {
	return fault.UsageLimit.Errorf("paused until %s: %s", p.Until.Local().Format("Mon 2 Jan 15:04 MST"), p.Why)
}

// Everything names the pause of every stage in every repository. A pause is
// stored under the name of what it stops: this, spending, or an agent CLI's
// name. That one holds in every repository, since they share the CLI's account.
const Everything = "operator"

func (r *Repo) pauses() home.File[map[string]Pause] {
	return home.File[map[string]Pause](filepath.Join(r.Config.Home, "pauses.json"))
}

func (r *Repo) updatePauses(change func(all map[string]Pause)) error {
	return r.pauses().Update(func(all *map[string]Pause) error {
		if *all == nil {
			*all = map[string]Pause{}
		}
		change(*all)
		return nil
	})
}

// SetPause stores a pause. The zero Pause lifts it.
func (r *Repo) SetPause(what string, pause Pause) error {
	return r.updatePauses(func(all map[string]Pause) {
		if pause.Why == "" {
			delete(all, what)
		} else {
			all[what] = pause
		}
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

// Paused is the reason that a stage may not start now.
func (r *Repo) Paused(stage ticket.Stage) error {
	all, err := r.pauses().Read()
	if err != nil {
		return fault.BadConfig.Errorf("%w", err)
	}
	if pause, ok := all[Everything]; ok {
		return fault.Waiting.Errorf("%s", pause.Why)
	}
	if err := cmp.Or(r.RecordsOutage(), r.CheckDisk()); err != nil || !stage.Info().Agent {
		return err
	}
	for _, runner := range r.Runners(stage) {
		if pause := all[runner]; r.holds(pause) {
			return pause.err()
		}
	}
	if pause := all[r.spending()]; r.holds(pause) {
		return r.dayCapOutage(pause)
	}
	return nil
}
