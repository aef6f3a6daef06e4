package merge

import (
	"context"
	"fmt"
	"os"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

func (r *Reader) baseHealth(ctx context.Context, tip string) (health gate.BaseHealth, err error) {
	ci, err := r.GitHub.PushCI(ctx, tip)
	if err != nil {
		return health, err
	}
	health = gate.HealthOf(ci)
	health.LastMerge, err = r.LastMerge.Read()
	return health, err
}

func redBase(why string) *fault.Outage {
	return &fault.Outage{Err: fault.BuildFailed.Errorf("%s", why), Key: baseOutage, Remedy: "Fix it, or merge the fix by hand. Merges resume by themselves."}
}

// noteMerge stores that a merge is being made, and whether it may leave the base with a tree that CI never saw.
func (m *Merger) noteMerge(facts gate.Facts, unproven bool) {
	m.Warn(m.Reader.LastMerge.Update(func(last *gate.LastMerge) error {
		*last = gate.LastMerge{Since: time.Now(), HasCI: facts.Base != nil && facts.Base.HasCI(), Unproven: unproven}
		return nil
	}))
}

// proveMerge checks that the base holds the tree that was tested. No merge
// call can prevent the base from moving just before it.
func (m *Merger) proveMerge(ctx context.Context, t Target, commit string) (warning string) {
	_, err := m.Reader.Git.Fetch(ctx, "")
	m.Warn(err)
	merged, mergedErr := m.Reader.Git.Commit(ctx, commit)
	tested, testedErr := m.Reader.Git.Commit(ctx, t.Tips.Head)
	if mergedErr != nil || testedErr != nil {
		return "" // it stays unproven, so the next merge waits for the base's CI
	}
	if merged.Tree == tested.Tree {
		m.Warn(m.Reader.LastMerge.Update(func(last *gate.LastMerge) error {
			last.Unproven, last.Base, last.Commit = false, t.Tips.Base, commit
			return nil
		}))
		return ""
	}
	warning = fmt.Sprintf("%s moved during the merge, so %.7s is not the tree that was tested. Merges are held until its CI is green.", t.Tips.Base, commit)
	m.Warn(m.Alerts.Once(ctx, commit, alert.Alert{
		Ticket: t.Ticket.Key, Stage: string(ticket.Merge), Fault: fault.GitHubFailed, Reason: warning, Links: []string{t.PR.URL},
	}))
	return warning
}

// CheckBase follows the base's CI after a merge. Once that has a result, it
// alerts if it is red twice, and costs nothing until the next merge.
func CheckBase(ctx context.Context, repository *repo.Repo) error {
	last, err := LastMergeFile(repository.Dir).Read()
	if err != nil || last.Since.IsZero() {
		return err
	}
	if err := repository.Connect(); err != nil {
		return err
	}
	r, alerts := NewReader(repository), repository.Alerts
	tips := workspace.Tips{Base: last.Base, BaseTip: last.Commit}
	if justMerged := last.Commit != "" && time.Since(last.Since) < 5*time.Second; !justMerged {
		if tips, err = r.Git.Fetch(ctx, ""); err != nil {
			return err
		}
	}
	health, err := r.baseHealth(ctx, tips.BaseTip)
	if err != nil || health.AwaitsCI(time.Now()) {
		return err
	}
	if health.Repeatable && rerunAll(ctx, r.GitHub, health.Failed) == nil {
		return nil
	}
	switch health.State {
	case gate.Red:
		red := redBase(health.DescribeRed(tips.Base, tips.BaseTip))
		err = alerts.Once(ctx, red.Key, alert.Alert{Fault: fault.Of(red), Reason: red.Error(), Remedy: red.Remedy})
	case gate.Green:
		err = alerts.Clear(baseOutage)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(string(r.LastMerge))
}
