package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// trunks are the refs whose commits have been through review. None comes from
// bureau's settings, which are what is being judged.
var trunks = []string{"refs/heads/main", "refs/heads/master", "refs/remotes/origin/main", "refs/remotes/origin/master", "refs/remotes/origin/HEAD"}

// UnmergedChange finds a commit that is checked out in the operator's checkout,
// changes one of the paths, was not made there, and is on no trunk. It gives "" if there is none.
func UnmergedChange(ctx context.Context, root string, paths []string) (commit string, err error) {
	head, _ := os.ReadFile(filepath.Join(root, ".git", "HEAD"))
	branch, isNamed := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: ")
	if slices.Contains(trunks, branch) { // the usual case costs no process
		return "", nil
	}
	known, err := Git(ctx, root, append([]string{"for-each-ref", "--format=%(objectname)"}, trunks...)...)
	// With no trunk to compare, as in a clone of one branch, only a ticket's number gives its branch away.
	isNumbered := strings.IndexAny(filepath.Base(branch), "0123456789") == 0
	if isOwnBranch := known == "" && isNamed && !isNumbered; err != nil || isOwnBranch {
		return "", err
	}
	args := slices.Concat([]string{"rev-list", "--ignore-missing", "HEAD", "--not"}, strings.Fields(known), []string{"--"})
	for _, path := range paths {
		args = append(args, ":(literal,icase)"+path)
	}
	changes, err := Git(ctx, root, args...)
	if err != nil || changes == "" {
		return "", err
	}
	reflog, err := Git(ctx, root, "reflog", "show", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	for commit := range strings.FieldsSeq(changes) {
		if madeHere := strings.Contains("\n"+reflog, "\n"+commit+" commit"); !madeHere {
			return commit, err
		}
	}
	return "", err
}
