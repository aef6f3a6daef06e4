package merge

import (
	"path/filepath"
	"slices"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/home"
	"bureau/pkg/repo"
)

// NewReader takes what a Reader needs from a repository that is connected.
func NewReader(r *repo.Repo) *Reader {
	a := r.Config.Agents
	protected := slices.Concat(r.Config.Repo.ProtectedPaths, repo.SettingsFiles(r.Config), r.Config.MCPFiles())
	return &Reader{
		GitHub: r.GitHub, Git: r.Git, ReviewBots: a.ReviewBots, LastMerge: LastMergeFile(r.Dir),
		sightings: home.File[map[int]sighting](filepath.Join(r.Dir, "base-seen.json")),
		Protect:   ProtectedFiles{Checkout: r.Config.Root, Globs: protected, Commands: r.Config.Commands(), Scripts: r.Config.TestScripts},
		Policy: gate.Policy{
			RequireGreen: a.MergeRequireGreenCI, RequireCurrent: a.MergeRequireUpToDate, MinChecks: a.MergeMinRequiredChecks,
			Required: a.RequiredChecks, Settle: time.Duration(a.MergeSettleSeconds) * time.Second, Method: a.MergeStrategy,
			FixCI: a.FixCI, FixConflicts: a.FixConflicts, FixComments: a.FixComments,
		},
	}
}

// LastMergeFile is where a repository's folder keeps its last merge.
func LastMergeFile(dir string) home.File[gate.LastMerge] {
	return home.File[gate.LastMerge](filepath.Join(dir, "base.json"))
}
