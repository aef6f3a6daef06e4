package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// AlwaysProtected is what decides whether a change passes, so a change must not decide it.
var AlwaysProtected = []string{
	".github/workflows/**", ".github/actions/**", "**/CODEOWNERS", ".ci/**", ".circleci/**", ".buildkite/**",
	".gitlab-ci.yml", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml",
	".bureau.json", ".bureau", ".bureau/**", ".env", "scripts/bureau-test.sh",
}

// Guards says which files only a person may approve. Letter case is ignored,
// since on macOS either spelling is the same file.
type Guards struct {
	Globs       []string // each also covers all that lies below it
	Scripts     []string // files that define how setup and the tests run
	SameScripts []string // manifests among those whose scripts the change leaves alone
}

// Protected keeps the changed files that are guarded.
func (g Guards) Protected(changed []string) (files []string) {
	for _, file := range changed {
		editsScript := g.IsScript(file) && !slices.Contains(g.SameScripts, file)
		if editsScript || g.matches(file) {
			files = append(files, file)
		}
	}
	return files
}

// IsScript reports whether the file is one of Scripts.
func (g Guards) IsScript(file string) bool {
	return slices.ContainsFunc(g.Scripts, func(script string) bool { return strings.EqualFold(script, file) })
}

func (g Guards) matches(file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(g.Globs, func(glob string) bool {
		glob = strings.ToLower(glob)
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(path.Join(glob, "**"), file)
	})
}
