package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/text"
)

// ErrDiskFull is wrapped by every error that a full disk caused.
var ErrDiskFull error = syscall.ENOSPC

// diskError makes a spent quota read as a full disk.
func diskError(err error) error {
	if errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	}
	return err
}

// command holds the directory, environment and streams for a git process.
type command struct {
	clone   *Clone // if set, it is created first if it does not exist
	app     *appLogin
	dir     string
	env     []string
	stdin   io.Reader
	stdout  io.Writer // if set, the output goes here and is not returned
	timeout time.Duration
}

// gitError is a git process that failed, with its redacted standard error.
type gitError struct {
	verb, words string
	status      int
}

func (e *gitError) Error() string { return "git " + e.verb + ": " + e.words }

const timedOut = -2 // the status of a git that bureau stopped

// answeredNo tells git's "no", which is exit status 1, from a failure.
func answeredNo(err error) bool {
	failed, ok := errors.AsType[*gitError](err)
	return ok && failed.status == 1
}

// run gives what git printed, also when it fails.
func (c command) run(ctx context.Context, args ...string) (string, error) {
	if c.clone != nil {
		if err := c.clone.create(ctx); err != nil {
			return "", err
		}
	}
	argv := args
	if c.app != nil {
		var err error
		if c, argv, err = c.app.authorise(ctx, c, args); err != nil {
			return "", err
		}
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(c.timeout, 30*time.Minute))
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(limited, "git", argv...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.dir, c.env, c.stdin, cmp.Or[io.Writer](c.stdout, &stdout), &stderr
	// Without a terminal, neither ssh nor a credential helper can prompt.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	err := cmd.Run()
	words := text.Tail(text.Redact(text.Plain(strings.TrimSpace(stderr.String()))), 2000)
	localDiskFull := mentions(words, "no space left on device", "disk quota exceeded", "out of diskspace") && !mentions(words, "remote:")
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // a shared ssh connection may keep the pipes
		return stdout.String(), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", fault.BadConfig.Errorf("git is not on PATH; install git 2.38 or later")
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s: %w", args[0], context.Cause(ctx))
	case limited.Err() != nil:
		return "", &gitError{args[0], "no answer in time", timedOut}
	case localDiskFull:
		return "", fmt.Errorf("git %s: %w; free some space", args[0], ErrDiskFull)
	}
	return stdout.String(), &gitError{args[0], cmp.Or(words, err.Error()), cmd.ProcessState.ExitCode()}
}

// checkVersion refuses a git that has no merge-tree --write-tree. It costs a
// process, so it is for a repository's first use.
func checkVersion(ctx context.Context) error {
	version, err := command{dir: "/", env: inheritedEnv()}.line(ctx, "version")
	var major, minor int
	parsed, _ := fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	if tooOld := parsed == 2 && major*1000+minor < 2038; tooOld {
		return fault.BadConfig.Errorf("%s is too old to merge without a checkout; install git 2.38 or later", version)
	}
	return err
}

// line is run for an answer of one line.
func (c command) line(ctx context.Context, args ...string) (string, error) {
	out, err := c.run(ctx, args...)
	return strings.TrimSpace(out), err
}

func (c command) with(env ...string) command {
	c.env = slices.Concat(c.env, env)
	return c
}

func (c command) reading(input string) command {
	c.stdin = strings.NewReader(input)
	return c
}

// command runs git in the bare clone.
func (c *Clone) command() command {
	return command{clone: c, app: c.app, dir: c.gitDir, env: c.environ}.with("GIT_DIR=" + c.gitDir)
}

func (c *Clone) git(ctx context.Context, args ...string) (string, error) {
	return c.command().run(ctx, args...)
}

// overrides beat the operator's config where it would run code, prompt, take
// locks or change what a push sends.
var overrides = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.untrackedCache=false", "core.splitIndex=false",
	"core.sparseCheckout=false", "core.ignoreStat=false", "core.commitGraph=false", "core.quotePath=false", "core.safecrlf=false",
	"gc.autoDetach=false", "gc.packRefs=false", "gc.writeCommitGraph=false", "gc.pruneExpire=2.weeks.ago",
	"maintenance.auto=false", "submodule.recurse=false", "merge.default=text",
	"push.followTags=false", "push.gpgSign=false", "push.negotiate=false", "push.recurseSubmodules=no",
	"http.lowSpeedLimit=1", "http.lowSpeedTime=60", "credential.interactive=false",
	"filter.lfs.required=true", "lfs.locksverify=false",
	// With these variables unset, git-lfs reads its server from the base's .lfsconfig, and not from the branch's.
	"filter.lfs.process=unset GIT_WORK_TREE GIT_INDEX_FILE; git-lfs filter-process",
}

// inheritedEnv is the environment without the variables that would point git at
// another repository, as they do inside a hook, and without the keys that are
// no business of ssh, a filter or a credential helper.
func inheritedEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		if slices.ContainsFunc([]string{"LINEAR_", "TELEGRAM_", "BUREAU_SLACK_", "BUREAU_GITHUB_APP_"},
			func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			return true
		}
		name, isGit := strings.CutPrefix(variable, "GIT_")
		return isGit && !slices.ContainsFunc(
			[]string{"CONFIG_GLOBAL", "CONFIG_SYSTEM", "CONFIG_NOSYSTEM", "CONFIG_COUNT", "CONFIG_KEY_", "CONFIG_VALUE_",
				"SSH", "SSL_", "HTTP_", "PROXY_", "ASKPASS", "EXEC_PATH", "ALLOW_PROTOCOL"},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// environ carries all settings, so that no credential is in a file or an argument.
func environ(opts Options) []string {
	from := opts.Checkout
	// Git starts filters in the worktree, so a relative entry of PATH would run the branch's programs.
	env := append(inheritedEnv(), "PATH="+home.AbsolutePath(os.Getenv("PATH")), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_DEFAULT_REF_FORMAT=files", "GIT_DEFAULT_HASH=sha1",
		"GIT_AUTHOR_NAME="+from.AuthorName, "GIT_AUTHOR_EMAIL="+from.AuthorEmail,
		"GIT_COMMITTER_NAME="+from.AuthorName, "GIT_COMMITTER_EMAIL="+from.AuthorEmail)
	if os.Getenv("GIT_SSH") == "" {
		env = append(env, "GIT_SSH_COMMAND="+cmp.Or(os.Getenv("GIT_SSH_COMMAND"), from.ssh, "ssh")+" -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=20")
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	set := func(key, value string) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, value))
		count++
	}
	authorise := func(site, login string) {
		set("http."+site+"/.extraHeader", "") // forgets any earlier header
		set("http."+site+"/.extraHeader", "Authorization: Basic "+text.NewSecret(base64.StdEncoding.EncodeToString([]byte(login))).Reveal())
	}
	for _, s := range from.settings {
		set(s.key, s.value.Reveal())
	}
	for _, override := range overrides {
		key, value, _ := strings.Cut(override, "=")
		set(key, value)
	}
	if opts.Token != "" && opts.TokenHost != "" {
		authorise("https://"+opts.TokenHost, "x-access-token:"+opts.Token.Reveal())
	}
	if from.login != "" {
		authorise(from.loginSite, from.login.Reveal())
	}
	// This must be the last setting: withRemote replaces it for a submodule.
	set("remote.origin.url", from.Remote)
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// withRemote makes "origin" mean another remote.
func (c command) withRemote(remote string) command {
	for _, variable := range slices.Backward(c.env) {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_CONFIG_VALUE_") {
			return c.with(name + "=" + remote)
		}
	}
	return c
}

// mentions reports whether words holds any of the phrases, which must be in lower case.
func mentions(words string, phrases ...string) bool {
	words = strings.ToLower(words)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
}

// splitZ and joinZ read and write the lists of git's -z option.
func splitZ(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

func joinZ(items []string) string { return strings.Join(items, "\x00") + "\x00" }

func nonce() string { return rand.Text() }

// isID reports whether s is a full object id, and so neither an option nor a ref.
func isID(s string) bool { return len(s) == 40 && strings.Trim(s, "0123456789abcdef") == "" }

func checkIDs(ids ...string) error {
	for _, id := range ids {
		if !isID(id) {
			return fmt.Errorf("%q is not a full commit id", text.Line(id, 60))
		}
	}
	return nil
}
