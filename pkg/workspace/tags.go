package workspace

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/text"
)

// The remote's tags are the clone's packed-refs, which git is set never to
// write. Each worktree gets a copy, for git describe and all that relies on it.

const tagRefs = "refs/tags/"

func (c *Clone) tags() string {
	data, _ := os.ReadFile(filepath.Join(c.gitDir, "packed-refs"))
	return string(data)
}

// downloadTags makes the clone's tags those among the remote's refs.
func (c *Clone) downloadTags(ctx context.Context, refs map[string]string) error {
	before, had := c.tags(), map[string]bool{}
	for line := range strings.Lines(before) {
		id, _, _ := strings.Cut(line, " ")
		had[id] = true
	}
	var packed strings.Builder
	var wanted []string
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if tag, ok := strings.CutPrefix(name, tagRefs); ok && text.IsBranchName(tag) {
			packed.WriteString(refs[name] + " " + name + "\n")
			if !had[refs[name]] {
				wanted = append(wanted, refs[name])
			}
		}
	}
	if c.opts.ReadOnly || packed.String() == before {
		return nil
	}
	if err := fetch(ctx, c.command(), wanted); err != nil {
		return err
	}
	return writeFile(filepath.Join(c.gitDir, "packed-refs"), packed.String())
}
