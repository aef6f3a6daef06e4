package text

import "strings"

// maxBranchName leaves room for a prefix and ".lock" in a file name of 255 bytes.
const maxBranchName = 230

// IsBranchName follows git check-ref-format, and also refuses what git could
// take for an option or another kind of ref. The same rules suit a tag.
func IsBranchName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	meansSomethingElse := name == "HEAD" || name == "@" || name[0] == '-' || strings.HasPrefix(name, "refs/")
	hasBadSequence := strings.Contains(name, "..") || strings.Contains(name, "@{") || strings.HasSuffix(name, ".")
	hasBadCharacter := strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("~^:?*[\\\x7f", r) })
	return len(name) <= maxBranchName && !meansSomethingElse && !hasBadSequence && !hasBadCharacter
}
