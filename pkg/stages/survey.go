package stages

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"bureau/pkg/config"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
	"bureau/pkg/workspace"
)

// survey is everything that the merge stage decides on. Taking one writes nothing.
type survey struct {
	*ticket.Snapshot
	cfg     *config.Config
	now     time.Time
	tips    workspace.Tips
	facts   gate.Facts
	verdict gate.Verdict

	pushed    time.Time       // when the head arrived
	updated   string          // the head with the base merged in, if it is behind
	conflicts []string        // in place of that
	remarks   []github.Remark // that no build has been given
	changed   []string
	protected []string // unless a person has approved them on GitHub
	queued    bool
}

// Policy is the gate's settings.
func Policy(cfg *config.Config) gate.Policy {
	a := cfg.Agents
	return gate.Policy{
		RequireGreen: a.MergeRequireGreenCI, RequireCurrent: a.MergeRequireUpToDate, MinChecks: a.MergeMinRequiredChecks,
		Required: a.RequiredChecks, Settle: time.Duration(a.MergeSettleSeconds) * time.Second,
	}
}

// takeSurvey asks GitHub for results and rules, and git for tips and ancestry.
func takeSurvey(ctx context.Context, r *repo.Repo, s *ticket.Snapshot, pr *gate.PR, tips workspace.Tips) (*survey, error) {
	v := &survey{Snapshot: s, cfg: r.Config, tips: tips, facts: gate.Facts{PR: pr, BaseBranch: tips.Base, HeadTip: tips.Head}}
	var group errgroup.Group
	group.Go(func() (err error) { v.facts.CI, err = r.GitHub.CI(ctx, pr.Head); return })
	group.Go(func() (err error) {
		if v.facts.Protection, err = r.GitHub.Protection(ctx, tips.Base); err == nil && v.facts.Protection.Queue {
			v.queued, err = r.GitHub.Queued(ctx, pr)
		}
		return err
	})
	group.Go(func() (err error) {
		if fixes(r.Agents.FixComments, s, ticket.NoCommentFix) {
			v.remarks, err = r.GitHub.Remarks(ctx, pr, r.Agents.ReviewBots)
		}
		return err
	})
	group.Go(func() error { return v.askGit(ctx, r) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(v.protected) > 0 {
		approved, err := r.GitHub.Approved(ctx, pr)
		if err != nil {
			return nil, err
		}
		if slices.Contains(approved, tips.Head) || slices.Contains(approved, s.Approval().Commit) {
			v.protected = nil
		}
	}
	for _, sent := range s.Round.Where(func(rec ticket.Record) bool { return rec.Cause == ticket.Remarks && rec.Outcome == ticket.Rework }) {
		v.remarks = slices.DeleteFunc(v.remarks, func(remark github.Remark) bool { return slices.Contains(sent.Refs, remarkRef(remark)) })
	}
	v.now = time.Now()
	v.pushed = later(v.pushed, pr.CreatedAt)
	if v.facts.HeadAge = v.now.Sub(v.pushed); v.FirstNamed(tips.Head).IsZero() { // a person's merge may be older than its push
		v.facts.HeadAge = v.now.Sub(later(v.pushed, v.facts.CI.Began()))
	}
	v.verdict = gate.Decide(v.facts, Policy(r.Config))
	return v, nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (v *survey) askGit(ctx context.Context, r *repo.Repo) (err error) {
	base, head := v.tips.BaseTip, v.tips.Head
	commit, err := r.Git.Commit(ctx, head)
	if err != nil {
		return err
	}
	// A record follows its push at once. Only bureau's own base merges have none, and their date is true.
	if v.pushed = v.FirstNamed(head); v.pushed.IsZero() {
		v.pushed = commit.When
	}
	v.facts.SkipsCI = gate.SkipsCI(commit.Message)
	if approved := v.Approval().Commit; approved != "" {
		if v.facts.Approved, err = r.Git.CarriesOver(ctx, approved, head, base); err != nil {
			return err
		}
	}
	if v.facts.Current, err = r.Git.IsAncestor(ctx, base, head); err != nil {
		return err
	}
	if !v.facts.Current {
		if v.updated, v.conflicts, err = r.Git.Merge(ctx, head, base, "Merge "+v.tips.Base+" into "+v.Branch); err != nil {
			return err
		}
	}
	if v.changed, err = r.Git.Changed(ctx, base, head); err != nil {
		return err
	}
	v.facts.Empty = len(v.changed) == 0
	scripts := withTargets(r.Root, r.TestScripts(v.changed...))
	globs := withTargets(r.Root, slices.Concat(guarded, r.Repo.ProtectedPaths))
	for _, file := range v.changed {
		// Letter case is ignored, since on macOS either spelling is the same file.
		same := func(script string) bool { return strings.EqualFold(script, file) }
		if matches(strings.ToLower(file), globs) || slices.ContainsFunc(scripts, same) && !sameScripts(ctx, r, file, base, head) {
			v.protected = append(v.protected, file)
		}
	}
	return nil
}

// withTargets gives the patterns in lower case, with the files that they reach through links in the checkout.
func withTargets(root string, patterns []string) (all []string) {
	root, _ = filepath.EvalSymlinks(root)
	for _, pattern := range patterns {
		all = append(all, strings.ToLower(pattern))
		if target, err := filepath.EvalSymlinks(filepath.Join(root, strings.TrimSuffix(pattern, "/**"))); err == nil {
			all = append(all, strings.ToLower(strings.TrimPrefix(target, root+"/")))
		}
	}
	return all
}

// guarded is what decides whether a change passes, so a change must not decide it.
var guarded = []string{
	".github/workflows/**", ".github/actions/**", "**/CODEOWNERS", ".ci/**", ".circleci/**", ".buildkite/**",
	".gitlab-ci.yml", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml",
	".bureau.json", ".bureau", ".bureau/**", ".env", "scripts/bureau-test.sh",
}

func matches(file string, globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(path.Join(glob, "**"), file)
	})
}

// sameScripts lets a package.json gain a dependency without calling a person.
func sameScripts(ctx context.Context, r *repo.Repo, file, base, head string) bool {
	var manifests [2]struct{ Scripts map[string]string }
	for i, commit := range []string{base, head} {
		data, _, err := r.Git.Read(ctx, commit, file)
		if path.Base(file) != "package.json" || err != nil || json.Unmarshal(data, &manifests[i]) != nil {
			return false
		}
	}
	return maps.Equal(manifests[0].Scripts, manifests[1].Scripts)
}
