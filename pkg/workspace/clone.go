// Package workspace does bureau's git work, in a bare clone of its own.
//
// A stage takes a Lease on its ticket, asks Fetch for the remote's tips,
// prepares a Worktree, lets the agent work, saves the result as a commit and
// pushes it through the lease. A claim is a ref on the remote, changed only by
// compare-and-swap. Branch and claim go in one atomic push, so a stage that
// lost its claim cannot write.
//
// One repository's folder holds:
//
//	git/         the bare clone, shared by every process
//	state/NAME/  bureau's index of a worktree, and what it was prepared from
//	locks/       file locks, which show whether an owner is alive, and the claims handed over
//	answers/     git's answers to questions about commits
//
// Its work folder, which may be the same one, holds:
//
//	work/NAME/   a worktree: the agent may write all of it, so none of it is trusted
//	cache/NAME/  its packages and build products, which no other worktree sees
//	shared/      the cache that the base's code filled, and that those start from
//	rescued/     edits that no commit could hold
//
// Any process may be killed at any point. So git never updates a ref in the
// clone: refs are single files replaced by rename, and leave no lock behind.
package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/text"
)

// Options says where the clone lives and what it is a clone of.
type Options struct {
	Dir       string // this repository's folder under $BUREAU_HOME
	WorkDir   string // its folder for worktrees and caches, if that is another
	Checkout  Checkout
	Base      string // "" follows the remote's default branch
	Token     text.Secret
	TokenHost string                                     // the one https host that is given Token
	AppToken  func(context.Context) (text.Secret, error) // a GitHub App's, in place of Token
	AppRepo   string                                     // the owner/name on TokenHost that AppToken is for
	ClaimFor  time.Duration                              // how long an unrenewed claim lasts; 0 is five minutes
	ReadOnly  bool                                       // write nothing under Dir or to the remote; needs Close
}

// Clone is bureau's own copy of the repository. It is safe for concurrent use.
type Clone struct {
	opts    Options
	gitDir  string
	environ []string
	app     *appLogin // nil unless git logs in as a GitHub App

	objectReader *batch
	commitWriter *batch

	creating  sync.Mutex
	mu        sync.Mutex
	base      string // as the last Fetch found it
	worktrees map[string]*Worktree

	listedClaims map[string]string // their commits by ref, as the last Fetch found them
	listedSpecs  map[string]string // commits by name, from the same Fetch
}

// Open writes nothing: the clone is made on first use.
func Open(ctx context.Context, opts Options) (*Clone, error) {
	if opts.Base != "" && !text.IsBranchName(opts.Base) {
		return nil, fault.BadConfig.Errorf("%q is not a branch name; correct repo.base_branch", opts.Base)
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	opts.Dir = home.Resolved(dir)
	opts.WorkDir = cmp.Or(opts.WorkDir, opts.Dir)
	opts.ClaimFor = cmp.Or(opts.ClaimFor, 5*time.Minute)
	app := useApp(&opts)
	c := &Clone{
		app: app, opts: opts, gitDir: filepath.Join(opts.Dir, "git"), environ: environ(opts),
		objectReader: newObjectReader(), commitWriter: newCommitWriter(), worktrees: map[string]*Worktree{},
	}
	if !exists(c.gitDir) && !opts.Checkout.parentCheckedGit {
		if err := checkVersion(ctx); err != nil {
			return nil, err
		}
	}
	if opts.ReadOnly {
		c.gitDir = filepath.Join(os.TempDir(), "bureau-"+nonce())
	}
	return c, nil
}

// Close ends the clone's git processes, frees the worktrees for other
// processes, and removes the temporary repository of a read-only clone.
func (c *Clone) Close() error {
	c.objectReader.close()
	c.commitWriter.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.worktrees {
		_ = w.lock.Close()
	}
	if c.opts.ReadOnly {
		return os.RemoveAll(c.gitDir)
	}
	return nil
}

// Objects is the directory that git in a worktree must be able to read.
func (c *Clone) Objects() string { return c.path("git", "objects") }

func (c *Clone) workPath(parts ...string) string {
	return filepath.Join(c.opts.WorkDir, filepath.Join(parts...))
}

func (c *Clone) path(parts ...string) string {
	return filepath.Join(c.opts.Dir, filepath.Join(parts...))
}

// writable guards everything that a read-only clone must not do.
func (c *Clone) writable() error {
	if c.opts.ReadOnly {
		return errors.New("the clone was opened read-only")
	}
	return diskError(os.MkdirAll(c.path("locks"), 0o700))
}

// create builds the clone beside its place and renames it in, so that nobody
// sees half of one.
func (c *Clone) create(ctx context.Context) error {
	c.creating.Lock()
	defer c.creating.Unlock()
	if exists(c.gitDir) {
		return nil
	}
	draft := c.gitDir + "-" + nonce()
	defer func() { _ = os.RemoveAll(draft) }()
	if err := os.MkdirAll(draft, 0o700); err != nil {
		return err
	}
	if _, err := (command{env: c.environ, dir: draft}).run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	files := map[string]string{
		"HEAD":            "ref: " + baseRef, // where git-lfs looks for .lfsconfig
		"info/attributes": "* !merge",        // no merge driver may hide a conflict
		"tidied":          "",
	}
	if c.opts.ReadOnly && exists(c.Objects()) {
		files["objects/info/alternates"] = c.Objects()
	}
	for name, content := range files {
		if err := writeFile(filepath.Join(draft, name), content+"\n"); err != nil {
			return err
		}
	}
	if err := os.Rename(draft, c.gitDir); err != nil && !exists(c.gitDir) {
		return err
	}
	return nil
}

// Refs in the clone keep objects alive, and tell the remote what not to send.
const baseRef = "refs/tips/base"

func tipRef(name string) string { return "refs/tips/" + digest(name) }

// digest turns any name into one that is safe as a file name.
func digest(name string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(name))) }

func (c *Clone) ref(name string) string {
	data, _ := os.ReadFile(filepath.Join(c.gitDir, name))
	return strings.TrimSpace(string(data))
}

func (c *Clone) setRef(name, commit string) error {
	if c.ref(name) == commit {
		return nil
	}
	return writeFile(filepath.Join(c.gitDir, name), commit+"\n")
}

// maintain deletes old refs, locks and answers, and collects garbage. It replaces
// git's automatic maintenance, which would cost a process at every call.
// It runs once a day, and a failure only postpones it.
func (c *Clone) maintain(ctx context.Context) {
	const day = 24 * time.Hour
	stamp := filepath.Join(c.gitDir, "tidied")
	if due := !c.opts.ReadOnly && olderThan(stamp, day); !due {
		return
	}
	if err := writeFile(stamp, ""); err != nil {
		return
	}
	for _, dir := range []string{c.path("git", "refs", "tips"), c.path("locks"), c.path(answersDir)} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			permanent := entry.Name() == "base" || strings.HasPrefix(entry.Name(), "work-") // the base's ref, a worktree's lock
			if !permanent && olderThan(path, 30*day) {
				_ = os.Remove(path)
			}
		}
	}
	_, _ = c.git(ctx, "gc", "--auto", "--quiet")
}

func olderThan(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > age
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func writeFile(path, content string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return diskError(err)
	}
	return diskError(renameio.WriteFile(path, []byte(content), 0o600, renameio.WithTempDir(dir)))
}
