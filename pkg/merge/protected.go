package merge

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/gate"
	"bureau/pkg/workspace"
)

// ProtectedFiles is what the operator's checkout protects, beside gate.AlwaysProtected.
type ProtectedFiles struct {
	Checkout string
	Globs    []string
	Scripts  func(changed ...string) []string // the files that define how setup and the tests run
}

func (r *Reader) guards(ctx context.Context, tips workspace.Tips, changed []string) gate.Guards {
	guards := gate.Guards{
		Globs:   withLinkTargets(r.Protect.Checkout, slices.Concat(gate.AlwaysProtected, r.Protect.Globs)),
		Scripts: withLinkTargets(r.Protect.Checkout, r.Protect.Scripts(changed...)),
	}
	for _, file := range changed {
		if path.Base(file) == "package.json" && guards.IsScript(file) && r.sameScripts(ctx, tips, file) {
			guards.SameScripts = append(guards.SameScripts, file)
		}
	}
	return guards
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

// sameScripts lets a package.json gain a dependency without calling a person.
// One that cannot be read stays protected.
func (r *Reader) sameScripts(ctx context.Context, tips workspace.Tips, file string) bool {
	var manifests [2]struct{ Scripts map[string]string }
	for i, commit := range []string{tips.BaseTip, tips.Head} {
		data, _, err := r.Git.Read(ctx, commit, file)
		if err != nil || json.Unmarshal(data, &manifests[i]) != nil {
			return false
		}
	}
	return maps.Equal(manifests[0].Scripts, manifests[1].Scripts)
}
