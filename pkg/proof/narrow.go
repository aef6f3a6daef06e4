package proof

import (
	"path"
	"slices"
	"strings"

	"bureau/pkg/text"
)

var (
	plainWords  = text.LazyRegexp(`^[\w@=:,./ -]+$`)
	takesFiles  = text.LazyRegexp(`^((npx|bunx|yarn|pnpm|pnpm exec|bundle exec|\w+ run|[\w./]*python3? -m) )?([\w./]*pytest|unittest|jest|vitest run|mocha|rspec|node --test|bun test)( -[\w=:,./-]+)*$`)
	packageTest = text.LazyRegexp(`^(npm|pnpm|yarn)( run)? test$`)
)

// narrow gives a command for only these test files, or "" if it knows none.
// A wrong one does no harm: it must pass on the change, and whatever it lets through goes to the whole suite.
func narrow(command string, tests files) string {
	var paths, packages []string
	for _, f := range tests {
		if !plainWords().MatchString(f.path) || strings.ContainsAny(f.path, " ") || f.path[0] == '-' {
			return ""
		}
		paths = append(paths, f.path)
		if languageOf(f.path) == golang {
			packages = append(packages, strings.TrimSuffix("./"+path.Dir(f.path), "/."))
		}
	}
	flags, testsAllPackages := strings.CutSuffix(command, " ./...")
	switch {
	case len(paths) == 0, !plainWords().MatchString(command):
		return ""
	case testsAllPackages && strings.HasPrefix(command, "go test ") && len(packages) > 0:
		slices.Sort(packages)
		// A result from Go's cache would be no control.
		return flags + " -count=1 -failfast " + strings.Join(slices.Compact(packages), " ")
	case takesFiles().MatchString(command):
		return command + " " + strings.Join(paths, " ")
	case packageTest().MatchString(command):
		return command + " -- " + strings.Join(paths, " ")
	}
	return ""
}
