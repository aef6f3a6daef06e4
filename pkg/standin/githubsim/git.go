package githubsim

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// repo is the bare repository.
type repo struct {
	path, trunk string
	tips        map[string]string // nil when they must be read again
	known       map[string]string // answers about commits, which never change
}

func openRepo(path string) repo {
	r := repo{path: path, known: map[string]string{}}
	r.trunk, _ = r.git("symbolic-ref", "--short", "HEAD")
	// The reflog shows heads that came and went between two requests.
	_, _ = r.git("config", "core.logAllRefUpdates", "true")
	return r
}

func (r *repo) git(args ...string) (string, error) { return git(r.path, "", args...) }

func git(dir, stdin string, args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=GitHub", "GIT_AUTHOR_EMAIL=noreply@example.com",
		"GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=noreply@example.com",
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// fact asks git something about commits once. Failure is the empty string.
func (r *repo) fact(args ...string) string {
	key := strings.Join(args, " ")
	if r.known[key] == "" {
		r.known[key], _ = r.git(args...)
	}
	return r.known[key]
}

func (r *repo) tip(branch string) string {
	if r.tips == nil {
		r.tips = map[string]string{}
		out, _ := r.git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
		for line := range strings.Lines(out) {
			name, sha, _ := strings.Cut(strings.TrimSpace(line), " ")
			r.tips[name] = sha
		}
	}
	return r.tips[branch]
}

// pushesSince lists the tips that branch has had after old, oldest first.
func (r *repo) pushesSince(branch, old string) []string {
	out, _ := r.git("reflog", "show", "--format=%H", "refs/heads/"+branch, "--")
	tips := strings.Fields(out)
	if i := slices.Index(tips, old); i >= 0 {
		tips = tips[:i]
	}
	slices.Reverse(tips)
	return slices.Compact(append(tips, r.tip(branch)))
}

func (r *repo) contains(commit, ancestor string) bool {
	return r.fact("merge-base", "--end-of-options", commit, ancestor) == ancestor
}

// mergedTree is empty if the two commits conflict.
func (r *repo) mergedTree(base, head string) string {
	return r.fact("merge-tree", "--write-tree", "--no-messages", base, head)
}

// commit describes a commit, unless there is none.
func (r *repo) commit(sha string) (tree, date, message string, parents []string) {
	lines := strings.SplitN(r.fact("show", "-s", "--format=%T%n%P%n%cI%n%B", "--end-of-options", sha)+"\n\n\n", "\n", 4)
	return lines[0], lines[2], strings.TrimSpace(lines[3]), strings.Fields(lines[1])
}

// merge makes the commit that base would move to.
func (r *repo) merge(method, base, head, message string) (string, error) {
	switch method {
	case "squash":
		return git(r.path, message, "commit-tree", r.mergedTree(base, head), "-p", base)
	case "merge":
		return git(r.path, message, "commit-tree", r.mergedTree(base, head), "-p", base, "-p", head)
	}
	var rebased string
	err := withCheckout(r.path, head, func(dir string) (err error) {
		if _, err = git(dir, "", "rebase", "--force-rebase", base); err == nil {
			rebased, _ = git(dir, "", "rev-parse", "HEAD")
			_, err = r.git("fetch", "--quiet", "--no-write-fetch-head", dir, "HEAD")
		}
		return err
	})
	return rebased, err
}

func withCheckout(bare, sha string, use func(dir string) error) error {
	dir, err := os.MkdirTemp("", "githubsim-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if _, err := git("", "", "clone", "--quiet", "--shared", "--no-checkout", "--template=", bare, dir); err != nil {
		return err
	}
	if _, err := git(dir, "", "checkout", "--quiet", "--detach", sha); err != nil {
		return err
	}
	return use(dir)
}

// RunTests gives a CI that runs a shell command in a checkout of the commit.
// The command is not confined, and gets only PATH, HOME and TMPDIR.
func RunTests(bare, command string) CI {
	return func(sha string) (log string, ok bool) {
		err := withCheckout(bare, sha, func(dir string) error {
			ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
			defer cancel()
			cmd := exec.CommandContext(ctx, "sh", "-c", command)
			cmd.Dir, cmd.WaitDelay = dir, time.Second
			cmd.Env = []string{"CI=true", "PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TMPDIR=" + os.TempDir()}
			out, err := cmd.CombinedOutput()
			log = string(out)
			return err
		})
		if err != nil {
			return log + err.Error(), false
		}
		return log, true
	}
}
