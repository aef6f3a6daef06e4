package stages

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/exit"
	"bureau/pkg/gate"
	"bureau/pkg/home"
	"bureau/pkg/repo"
)

// baseWatch is kept from a merge until the base's own CI has spoken.
type baseWatch struct {
	Since    time.Time `json:"since"`
	HasCI    bool      `json:"has_ci"`   // the base had results before, so silence means "not yet"
	Unproven bool      `json:"unproven"` // the base may hold a tree that was never tested
}

func watchFile(r *repo.Repo) home.File[baseWatch] {
	return home.File[baseWatch](filepath.Join(r.Dir, "base.json"))
}

// baseHealth gives an outage if the base is red.
func baseHealth(ctx context.Context, r *repo.Repo, name, tip string) (gate.State, error) {
	ci, err := r.GitHub.CI(ctx, tip)
	if err != nil {
		return "", err
	}
	state, failed := gate.Health(ci)
	switch state {
	case gate.Red:
		var names []string
		for _, check := range failed {
			names = append(names, check.Name+" "+check.URL)
		}
		red := exit.BuildFailed.Errorf("%s is red at %.7s, so merges are held: %s", name, tip, strings.Join(names, ", "))
		return state, &outage{red, baseOutage, "Fix it, or merge the fix by hand. Merges resume by themselves."}
	case gate.Green:
		_ = r.Alerts.Clear(baseOutage)
	}
	return state, nil
}

// needGreenBase holds merges while the base is red. A base whose CI is still
// running holds none, unless its tree is one that no CI has seen.
func (r *run) needGreenBase(ctx context.Context) error {
	if !r.Agents.MergeRequireGreenCI {
		return nil
	}
	state, err := baseHealth(ctx, r.Repo, r.tips.Base, r.tips.BaseTip)
	if err != nil {
		return err
	}

	watch, err := watchFile(r.Repo).Read()
	if r.baseHasCI = state != gate.None || watch.HasCI; watch.Unproven && watch.unsettled(state) {
		return exit.Waiting.Errorf("%s waits: %s may hold a tree that was not tested, and its CI has not finished", r.s.Key, r.tips.Base)
	}
	return err
}

func (w baseWatch) unsettled(state gate.State) bool {
	age := time.Since(w.Since)
	return state == gate.Pending && age < CIDeadline || state == gate.None && w.HasCI && age < lateToStart
}

// watchBase comes before a merge, so that a kill after it leaves the tree unproven.
func (r *run) watchBase(unproven bool) {
	r.warn(watchFile(r.Repo).Update(func(w *baseWatch) error {
		*w = baseWatch{time.Now(), r.baseHasCI, unproven}
		return nil
	}))
}

// proveMerge checks that the base holds the tree that was tested. No merge
// call can prevent the base from moving just before it.
func (r *run) proveMerge(ctx context.Context, commit string) (warning string) {
	_, err := r.Git.Fetch(ctx, "")
	var trees []string
	for _, id := range []string{commit, r.tips.Head} {
		if info, infoErr := r.Git.Commit(ctx, id); infoErr == nil {
			trees = append(trees, info.Tree)
		}
	}
	if r.warn(err); len(trees) < 2 {
		return "" // it stays unproven, so the next merge waits for the base's CI
	}
	if trees[0] == trees[1] {
		r.watchBase(false)
		return ""
	}
	warning = fmt.Sprintf("%s moved during the merge, so %.7s is not the tree that was tested. Merges are held until its CI is green.", r.tips.Base, commit)
	r.warn(r.Alerts.Once(ctx, commit, alert.Alert{Ticket: r.s.Key, Stage: string(r.stage), Code: exit.GitHubFailed, Reason: warning, Links: []string{r.pr.URL}}))
	return warning
}

// CheckBase alerts if the base has turned red since the last merge. Once its
// CI has spoken, this costs nothing until the next merge.
func CheckBase(ctx context.Context, r *repo.Repo) error {
	watch, err := watchFile(r).Read()
	if err != nil || watch.Since.IsZero() {
		return err
	}
	if err := r.Connect(); err != nil {
		return err
	}
	tips, err := r.Git.Fetch(ctx, "")
	if err != nil {
		return err
	}
	state, err := baseHealth(ctx, r, tips.Base, tips.BaseTip)
	if state == "" || watch.unsettled(state) {
		return err
	}
	if err := ReportOutage(ctx, r, err); err != nil {
		return err
	}
	return os.RemoveAll(string(watchFile(r)))
}
