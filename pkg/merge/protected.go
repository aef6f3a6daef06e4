package merge

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/detect"
	"bureau/pkg/gate"
	"bureau/pkg/workspace"
)

// ProtectedFiles is what the operator's checkout protects, beside gate.AlwaysProtected.
type ProtectedFiles struct {
	Checkout string
	Globs    []string
	Commands []string                         // that run setup, checks and tests
	Scripts  func(changed ...string) []string // the files that those commands name
}

// Protected lists the files of a change that only a person may approve.
func (m *Merger) Protected(ctx context.Context, tips workspace.Tips) ([]string, error) {
	changed, err := m.Reader.Git.Changed(ctx, tips.BaseTip, tips.Head)
	if err != nil {
		return nil, err
	}
	guards, err := m.Reader.guards(ctx, tips, changed)
	return guards.Protected(changed), err
}

// guards follows the commands through the base's live tip too, since the
// operator's checkout may be months behind it.
func (r *Reader) guards(ctx context.Context, tips workspace.Tips, changed []string) (gate.Guards, error) {
	base, fork, head := r.Git.Files(ctx, tips.BaseTip), r.Git.FilesAtFork(ctx, tips.BaseTip, tips.Head), r.Git.Files(ctx, tips.Head)
	scripts := slices.Concat(
		withLinkTargets(r.Protect.Checkout, r.Protect.Scripts(changed...)),
		detect.New(base).Called(r.Protect.Commands...))
	guards := gate.Guards{
		Globs:   withLinkTargets(r.Protect.Checkout, slices.Concat(gate.AlwaysProtected, r.Protect.Globs)),
		Scripts: detect.Redefined(fork, head, changed, scripts),
	}
	return guards, errors.Join(base.Err(), fork.Err(), head.Err())
}

// withLinkTargets adds the files that the patterns reach through links in the checkout.
func withLinkTargets(root string, patterns []string) (all []string) {
	root, _ = filepath.EvalSymlinks(root)
	for _, pattern := range patterns {
		all = append(all, pattern)
		if target, err := filepath.EvalSymlinks(filepath.Join(root, strings.TrimSuffix(pattern, "/**"))); err == nil {
			all = append(all, strings.TrimPrefix(target, root+"/"))
		}
	}
	return all
}
