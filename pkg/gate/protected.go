package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// AlwaysProtected is what decides whether a change passes, so a change must not decide it.
var AlwaysProtected = []string{
	".github/workflows/**", ".github/actions/**", ".github/scripts/**", "**/CODEOWNERS", ".ci/**", ".circleci/**", ".buildkite/**",
	".gitlab-ci.yml", ".travis.yml", "**/Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", "{,.}appveyor.yml",
	".drone.yml", ".cirrus.yml", ".woodpecker{,.yml}", ".semaphore/**", ".teamcity/**", "cloudbuild.{yml,yaml}", "buildspec.yml",
	".bureau.json", ".bureau", ".bureau/**", ".env", "scripts/bureau-test.sh",
}

// Guards says which files only a person may approve.
type Guards struct {
	Globs   []string // each also covers all that lies below it
	Scripts []string // the files whose change alters how tests, checks or setup run
}

// Protected keeps the changed files that are guarded.
func (g Guards) Protected(changed []string) (files []string) {
	for _, file := range changed {
		if slices.Contains(g.Scripts, file) || g.matches(file) {
			files = append(files, file)
		}
	}
	return files
}

// matches ignores letter case, since on macOS either spelling is the same file.
func (g Guards) matches(file string) bool {
	file = strings.ToLower(file)
	return slices.ContainsFunc(g.Globs, func(glob string) bool {
		glob = strings.ToLower(glob)
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(path.Join(glob, "**"), file)
	})
}
