package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Nothing here comes from bureau's settings, which are what is being judged.

// trunks are the usual names of a base branch.
var trunks = []string{"refs/heads/main", "refs/heads/master", "refs/remotes/origin/main", "refs/remotes/origin/master", "refs/remotes/origin/HEAD"}

// ticketName is how bureau's branches are named after their prefix, as in feat/12-add-a-greeting.
var ticketName = regexp.MustCompile(`^[0-9]+-[a-z]`)

func isTicketBranch(ref string) bool { return ticketName.MatchString(path.Base(ref)) }

// UnmergedChange finds a commit that is checked out in the operator's checkout,
// changes one of the paths, and came with a ticket's branch or from outside origin.
// It gives "" if there is none.
func UnmergedChange(ctx context.Context, root string, paths []string) (commit string, err error) {
	head, _ := os.ReadFile(filepath.Join(root, ".git", "HEAD"))
	if slices.Contains(trunks, strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: ")) { // the usual case costs no process
		return "", nil
	}
	refs, err := readCheckoutRefs(ctx, root)
	// A clone of one commit or branch has nothing to compare with, so only a ticket's name counts.
	if nothingToCompare := len(refs.trusted) == 0 && !refs.hasTicket; err != nil || nothingToCompare {
		return "", err
	}
	pathspec := []string{"--"}
	for _, name := range paths {
		pathspec = append(pathspec, ":(literal,icase)"+name)
	}
	// They go on stdin, since a remote may have very many branches.
	trusted := checkoutGit(root).reading(strings.Join(refs.trusted, ""))
	changes, err := trusted.line(ctx, append([]string{"rev-list", "--ignore-missing", "--stdin", "HEAD"}, pathspec...)...)
	if err != nil || changes == "" {
		return "", err
	}
	// A shallow clone's first commit seems to add every file, and a squash leaves a branch's commits behind.
	for _, trunk := range refs.trunks {
		if same, err := yesOrNo(Git(ctx, root, append([]string{"diff-tree", "--quiet", "-r", trunk, "HEAD"}, pathspec...)...)); same || err != nil {
			return "", err
		}
	}
	own, err := madeHere(ctx, root, !refs.onTicket)
	for commit := range strings.FieldsSeq(changes) {
		if !own[commit] {
			return commit, err
		}
	}
	return "", err
}

// checkoutRefs is what the operator's checkout knows of branches.
type checkoutRefs struct {
	trunks    []string // the commits of those that exist
	trusted   []string // lines for rev-list, which leave out the trunks and people's branches on origin
	hasTicket bool
	onTicket  bool // a ticket's branch is checked out
}

func readCheckoutRefs(ctx context.Context, root string) (refs checkoutRefs, err error) {
	listed, err := Git(ctx, root, "for-each-ref", "--format=%(objectname) %(refname) %(HEAD)", "refs/heads", "refs/remotes/origin")
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		commit, ref, isCheckedOut := fields[0], fields[1], len(fields) > 2
		switch {
		case slices.Contains(trunks, ref):
			refs.trunks, refs.trusted = append(refs.trunks, commit), append(refs.trusted, "^"+commit+"\n")
		case isTicketBranch(ref):
			refs.hasTicket, refs.onTicket = true, refs.onTicket || isCheckedOut
		case strings.HasPrefix(ref, "refs/remotes/"):
			refs.trusted = append(refs.trusted, "^"+commit+"\n")
		}
	}
	return refs, err
}

// These match the reflog's entries for a new commit, and for one that is made from others.
var (
	committed = regexp.MustCompile(`^(commit|revert)\b`)
	rewritten = regexp.MustCompile(`^(cherry-pick|am):|^[^:]*\((pick|reword|edit|squash|fixup|continue)\):|^[^:]*: Merge made by`)
)

// madeHere gives the commits that were made in this checkout, and if asked those that were rewritten there.
func madeHere(ctx context.Context, root string, orRewritten bool) (map[string]bool, error) {
	reflog, err := Git(ctx, root, "reflog", "show", "--no-show-signature", "--format=%H %gs", "--branches", "HEAD", "--")
	own := map[string]bool{}
	for line := range strings.Lines(reflog) {
		commit, entry, _ := strings.Cut(line, " ")
		if committed.MatchString(entry) || (orRewritten && rewritten.MatchString(entry)) {
			own[commit] = true
		}
	}
	return own, err
}
