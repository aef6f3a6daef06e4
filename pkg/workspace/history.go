package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"bureau/pkg/text"
)

// Info describes a commit.
type Info struct {
	Tree    string
	Parents []string
	Message string
	Author  string // name and address
	Signed  bool
	When    time.Time // when it was committed
}

// Commit describes the commit with this id.
func (c *Clone) Commit(ctx context.Context, id string) (Info, error) {
	found, err := c.needCommit(ctx, id)
	if err != nil {
		return Info{}, err
	}
	commit, err := c.contents(ctx, found.id)
	return parseCommit(string(commit)), err
}

// needCommit fails unless the clone holds a commit with this id.
func (c *Clone) needCommit(ctx context.Context, id string) (object, error) {
	if err := checkIDs(id); err != nil {
		return object{}, err
	}
	found, err := c.lookUp(ctx, id, "^{commit}")
	if err == nil && found.id == "" {
		err = fmt.Errorf("the clone has no commit %s", id)
	}
	return found, err
}

func parseCommit(object string) (info Info) {
	header, message, _ := strings.Cut(object, "\n\n")
	info.Message = strings.TrimSpace(message)
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "tree":
			info.Tree = value
		case "parent":
			info.Parents = append(info.Parents, value)
		case "author":
			info.Author = value[:strings.LastIndex(value, ">")+1]
		case "gpgsig":
			info.Signed = true
		case "committer":
			var seconds int64
			_, _ = fmt.Sscan(value[strings.LastIndex(value, ">")+1:], &seconds)
			info.When = time.Unix(seconds, 0)
		}
	}
	return info
}

// ask runs git once the ids among its arguments have proved to be ids.
func (c *Clone) ask(ctx context.Context, ids []string, args ...string) (string, error) {
	if err := checkIDs(ids...); err != nil {
		return "", err
	}
	return c.git(ctx, args...)
}

func yesOrNo(_ string, err error) (bool, error) {
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// Has reports whether the clone holds a commit with this id.
func (c *Clone) Has(ctx context.Context, id string) (bool, error) {
	found, err := c.lookUp(ctx, id, "^{commit}")
	return found.id != "", err
}

// IsAncestor reports whether b is a, or descends from it.
func (c *Clone) IsAncestor(ctx context.Context, a, b string) (bool, error) {
	if a == b && isID(a) {
		return true, nil
	}
	base, err := c.mergeBase(ctx, a, b)
	return err == nil && base == a, err
}

// isRecentAncestor looks for ancestor among the few first parents behind
// commit, which costs no process of its own. False means "not found", not "no".
func (c *Clone) isRecentAncestor(ctx context.Context, ancestor, commit string) bool {
	const depth = 8
	for range depth {
		info, err := c.Commit(ctx, commit)
		if err != nil || len(info.Parents) == 0 {
			return false
		}
		if slices.Contains(info.Parents, ancestor) {
			return true
		}
		commit = info.Parents[0]
	}
	return false
}

// SameTree reports whether two commits hold the same files. One that the clone lacks holds none.
func (c *Clone) SameTree(ctx context.Context, a, b string) (bool, error) {
	if a == b {
		return true, nil
	}
	treeA, errA := c.lookUp(ctx, a, "^{tree}")
	treeB, errB := c.lookUp(ctx, b, "^{tree}")
	return treeA.id != "" && treeA == treeB, cmp.Or(errA, errB)
}

// diffArgs compares to with the point where it left from, whatever the
// operator's config says.
func diffArgs(from, to string, more ...string) []string {
	return append([]string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none",
		"--src-prefix=a/", "--dst-prefix=b/", from + "..." + to}, more...)
}

// Changed lists the paths that to changed since it left from. A rename gives both names.
func (c *Clone) Changed(ctx context.Context, from, to string) ([]string, error) {
	out, err := c.askCached(ctx, []string{from, to}, diffArgs(from, to, "--name-only", "--no-renames", "-z")...)
	return splitZ(out), err
}

// ChangedLines gives, for each of those paths, the lines added and removed. A binary file has none.
func (c *Clone) ChangedLines(ctx context.Context, from, to string) (map[string]int, error) {
	out, err := c.askCached(ctx, []string{from, to}, diffArgs(from, to, "--numstat", "--no-renames", "-z")...)
	lines := map[string]int{}
	for _, entry := range splitZ(out) {
		if fields := strings.SplitN(entry, "\t", 3); len(fields) == 3 {
			added, _ := strconv.Atoi(fields[0])
			removed, _ := strconv.Atoi(fields[1])
			lines[fields[2]] = added + removed
		}
	}
	return lines, err
}

// Fingerprint is a digest of the files of a commit that wanted names, with their paths.
func (c *Clone) Fingerprint(ctx context.Context, commit string, wanted func(path string) bool) (string, error) {
	out, err := c.listTree(ctx, commit)
	return digest(joinZ(slices.DeleteFunc(splitZ(out), func(entry string) bool {
		_, path, _ := strings.Cut(entry, "\t")
		return strings.HasPrefix(entry, "040000 ") || !wanted(path)
	}))), err
}

var generated = []string{"*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "*.lock.json", "npm-shrinkwrap.json", "go.sum", "*.min.js", "*.min.css", "*.js.map", "*.css.map"}

// Diff shows the same change to a reader: a summary of the files, then at most
// limit bytes of the patch, of only these paths if any are given. It says what
// it leaves out.
func (c *Clone) Diff(ctx context.Context, from, to string, limit int, paths ...string) (string, error) {
	stat, err := c.askCached(ctx, []string{from, to}, diffArgs(from, to, "--stat=160", "--stat-graph-width=10", "--stat-count=200")...)
	if err != nil || stat == "" {
		return "", err
	}
	args := diffArgs(from, to, "--")
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	for _, pattern := range generated {
		args = append(args, ":(exclude,glob)**/"+pattern)
	}
	patch, err := c.patch(ctx, limit, args)
	if err != nil {
		return "", err
	}
	return stat + "[the patch leaves out lock files, minified files and source maps]\n\n" + patch, nil
}

// patch gives the first bytes of git's output, and says how many it cut.
func (c *Clone) patch(ctx context.Context, limit int, args []string) (string, error) {
	// What is stored is the whole patch's length and enough of it for any usual limit.
	kept := max(limit, maxAnswer/2)
	stored, err := c.cached(append([]string{"start of", strconv.Itoa(kept)}, args...), func() (string, error) {
		out, git := &firstBytes{limit: kept}, c.command()
		git.stdout = out
		_, err := git.run(ctx, args...)
		return fmt.Sprintf("%d\n%s", len(out.kept)+out.cut, out.kept), err
	})
	if err != nil {
		return "", err
	}
	header, start, _ := strings.Cut(stored, "\n")
	length, err := strconv.Atoi(header)
	start = start[:min(len(start), max(limit, 0))]
	patch := strings.ToValidUTF8(start, "\uFFFD")
	if cut := length - len(start); cut > 0 {
		patch += fmt.Sprintf("\n[%d bytes cut]", cut)
	}
	return patch, err
}

// firstBytes keeps the start of a stream and counts the rest.
type firstBytes struct {
	kept       []byte
	limit, cut int
}

func (f *firstBytes) Write(p []byte) (int, error) {
	n := max(0, min(len(p), f.limit-len(f.kept)))
	f.kept, f.cut = append(f.kept, p[:n]...), f.cut+len(p)-n
	return len(p), nil
}

// ErrTooLarge is wrapped when Read meets a file of more than a megabyte.
var ErrTooLarge = errors.New("larger than 1 MB")

// Read gives a file as it is in commit. It follows no symbolic link.
func (c *Clone) Read(ctx context.Context, commit, path string) (data []byte, ok bool, err error) {
	const exists = "+"
	answer, err := c.cached([]string{"file", commit, path}, func() (string, error) {
		data, ok, err := c.readFile(ctx, commit, path)
		if !ok {
			return "", err
		}
		return exists + string(data), nil
	})
	if answer == "" {
		return nil, false, err
	}
	return []byte(answer[len(exists):]), true, err
}

func (c *Clone) readFile(ctx context.Context, commit, path string) (data []byte, ok bool, err error) {
	// Asking for the commit first tells a missing file from a missing commit.
	if _, err := c.needCommit(ctx, commit); err != nil {
		return nil, false, err
	}
	file, err := c.lookUp(ctx, commit, ":"+path)
	if err != nil || file.kind != "blob" {
		return nil, false, err
	}
	const maxFile = 1 << 20
	if file.size > maxFile {
		return nil, false, fmt.Errorf("%s is %w; shorten it", text.Line(path, 200), ErrTooLarge)
	}
	data, err = c.contents(ctx, file.id)
	return data, err == nil, err
}

// ConflictMarkers lists the files to which head adds conflict markers.
func (c *Clone) ConflictMarkers(ctx context.Context, baseTip, head string) ([]string, error) {
	// A row of "=" alone is no evidence: it also underlines headings.
	const marker = "^(<{7}|>{7}) "
	out, err := c.ask(ctx, []string{baseTip, head}, diffArgs(baseTip, head, "-G"+marker, "--find-renames", "--diff-filter=d", "--name-only", "-z")...)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, path := range splitZ(out) {
		patch, err := c.git(ctx, diffArgs(baseTip, head, "--unified=0", "--", ":(literal)"+path)...)
		if err != nil {
			return nil, err
		}
		if mentions(patch, "\n+<<<<<<< ", "\n+>>>>>>> ") {
			files = append(files, path)
		}
	}
	return files, nil
}
