package convention

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Owners lists who CODEOWNERS names for the changed files: @user, @org/team or an address.
func Owners(files fs.FS, changed []string) (owners []string) {
	candidates := filesIn(files, gitHubFolders...)
	found := slices.IndexFunc(candidates, func(file string) bool { return path.Base(file) == "CODEOWNERS" })
	if found < 0 {
		return nil
	}
	var rules [][]string // a pattern, then its owners
	for line := range strings.Lines(read(files, candidates[found])) {
		line, _, _ = strings.Cut(line, "#")
		if rule := strings.Fields(strings.ReplaceAll(line, `\ `, "?")); len(rule) > 0 {
			rules = append(rules, rule)
		}
	}
	for _, file := range changed {
		for _, rule := range slices.Backward(rules) { // the last match wins
			if covers(rule[0], file) {
				owners = append(owners, rule[1:]...)
				break
			}
		}
	}
	slices.Sort(owners)
	return slices.Compact(owners)
}

// covers matches as .gitignore does, except that "docs/*" leaves out what is nested deeper.
func covers(pattern, file string) bool {
	glob, onlyFolders := strings.CutSuffix(pattern, "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimPrefix(glob, "/")
	isFile := !onlyFolders && doublestar.MatchUnvalidated(glob, file)
	isBelow := !strings.HasSuffix(pattern, "/*") && doublestar.MatchUnvalidated(glob+"/**/*", file)
	return isFile || isBelow
}
