package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bureau/pkg/text"
)

// A private spec is kept on the remote under its claim's name, where no CI
// looks, and changes only in one push with that claim.
const specRefs = "refs/bureau/specs/"

// specsDir has a file for each spec that the remote was last seen to hold, with its commit.
const specsDir = "specs"

func (c *Clone) knownSpec(name string) string {
	data, _ := os.ReadFile(c.path(specsDir, name))
	return string(data)
}

// noteSpecs keeps the specs among the refs that a Fetch has listed, and leaves word of them for KnownSpecs.
func (c *Clone) noteSpecs(refs map[string]string) {
	listed := map[string]string{}
	for ref, commit := range refs {
		if name, isSpec := strings.CutPrefix(ref, specRefs); isSpec && text.IsBranchName(name) && !strings.Contains(name, "/") {
			listed[name] = commit
			c.noteSpec(name, commit)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listedSpecs = listed
}

func (c *Clone) noteSpec(name, commit string) {
	if !c.opts.ReadOnly && c.knownSpec(name) != commit {
		_ = writeFile(c.path(specsDir, name), commit) // the next Fetch tries again
	}
}

// SpecTip gives the commit of a ticket's private spec as the last Fetch found it, or "", and downloads it.
func (c *Clone) SpecTip(ctx context.Context, name string) (string, error) {
	c.mu.Lock()
	tip := c.listedSpecs[name]
	c.mu.Unlock()
	return tip, retry(ctx, func() error { return c.download(ctx, c.command(), map[string]string{tipRef(specRefs + name): tip}) })
}

// FindSpec says whether the spec in dir is private, after a Fetch. One that
// exists stays where it is, so private only decides for a new one.
func (c *Clone) FindSpec(ctx context.Context, name, dir string, tips Tips, private bool) (Spec, error) {
	tip, err := c.SpecTip(ctx, name)
	if err != nil {
		return Spec{}, err
	}
	stored, err := c.lookUp(ctx, tip, ":"+dir)
	switch {
	case err != nil:
		return Spec{}, err
	case stored.id != "":
		return Spec{dir, tip}, nil
	case !private:
		return Spec{}, nil
	}
	onBranch, branchErr := c.lookUp(ctx, tips.Head, ":"+dir)
	onBase, baseErr := c.lookUp(ctx, tips.BaseTip, ":"+dir)
	if err := errors.Join(branchErr, baseErr); err != nil || (onBranch.id != "" && onBranch != onBase) {
		return Spec{}, err
	}
	return Spec{dir, tip}, nil
}

// KnownSpecs names the private specs that the clone in dir has seen on the remote. It starts no process.
func KnownSpecs(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, specsDir))
	for _, entry := range entries {
		if text.IsBranchName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// ForgetSpec takes a name out of KnownSpecs, until a Fetch finds it again.
func (c *Clone) ForgetSpec(name string) error { return os.RemoveAll(c.path(specsDir, name)) }

// DeleteSpec removes a private spec from the remote, unless it has changed or gone since it was last seen.
func (c *Clone) DeleteSpec(ctx context.Context, name string) error {
	git, ref, seen := c.command(), specRefs+name, c.knownSpec(name)
	git.timeout = time.Minute
	err := retry(ctx, func() error {
		_, err := git.run(ctx, "push", "--quiet", "--force-with-lease="+ref+":"+seen, "origin", ":"+ref)
		if err != nil && mentions(err.Error(), "stale info") {
			return nil
		}
		return err
	})
	return errors.Join(err, c.ForgetSpec(name))
}
