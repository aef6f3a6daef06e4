// Package sandbox runs a branch's code without trusting it.
//
// A Box says what that code may touch. It writes to its worktree and a cache,
// and reads the rest of the machine except the hidden places. The worktree,
// the cache and the readable paths may lie inside a hidden directory: the
// deepest rule wins. Box.Shell enforces this for setup and test commands, and
// package agent hands the same rules to the agent CLI's own sandbox.
//
// Run owns a process and everything that it starts, confined or not, and Sweep
// ends what a killed owner left behind.
package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Box is the confinement of one worktree. Its paths are absolute.
type Box struct {
	Off      bool     // confine nothing, but still scrub the environment and own the processes
	Dir      string   // the worktree
	Cache    string   // package and build caches, which survive resets
	Readable []string // read-only exceptions inside hidden directories
	Hidden   []string // in addition to the usual secret places
	Domains  []string // what an agent's commands may reach
	Env      []string // NAME=value, in addition to the allow-list
	Mark     string   // names the processes for Sweep; unique on this machine
}

// secretPlaces hold credentials, or sockets that act with the operator's rights.
const secretPlaces = `
	~/.config/gh $XDG_CONFIG_HOME/gh $GH_CONFIG_DIR ~/.config/hub
	~/.ssh $SSH_AUTH_SOCK ~/.gnupg $GNUPGHOME ~/.password-store ~/.local/share/keyrings ~/Library/Keychains
	~/.gitconfig ~/.git-credentials ~/.config/git $XDG_CONFIG_HOME/git $GIT_CONFIG_GLOBAL ~/.cache/git ~/.git-credential-cache
	~/.netrc ~/.npmrc ~/.pypirc ~/.pgpass ~/.gem/credentials ~/.gradle/gradle.properties ~/.m2/settings-security.xml
	~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
	~/.aws ~/.azure ~/.config/gcloud $GOOGLE_APPLICATION_CREDENTIALS ~/.kube $KUBECONFIG ~/.docker $DOCKER_CONFIG
	~/.terraform.d ~/.vault-token ~/.bash_history ~/.zsh_history
	~/.claude ~/.claude.json ~/.claude.json.backup $CLAUDE_CONFIG_DIR
	~/.codex/auth.json ~/.codex/config.toml ~/.codex/sessions ~/.codex/history.jsonl ~/.codex/shell_snapshots
	$CODEX_HOME/auth.json $CODEX_HOME/config.toml $CODEX_HOME/sessions $CODEX_HOME/history.jsonl $CODEX_HOME/shell_snapshots
	$XDG_RUNTIME_DIR /run/user /run/dbus /run/docker.sock /run/containerd /run/podman /run/secrets /run/credentials`

// settingsFiles name mirrors or toolchains, so they are hidden only if they
// hold a credential as well.
const settingsFiles = `
	~/.cargo/config.toml $CARGO_HOME/config.toml ~/.m2/settings.xml ~/.yarnrc.yml ~/.config/go/env
	~/.config/pip/pip.conf ~/.pip/pip.conf ~/.config/uv/uv.toml
	~/.profile ~/.bash_profile ~/.bashrc ~/.zprofile ~/.zshenv ~/.zshrc`

// Rule gives access to a path and to all below it that has no rule of its own.
type Rule struct {
	Path   string
	Access Access
}

// Access is what confined code may do with a path.
type Access string

// The kinds of access. A path under no rule is Read.
const (
	Deny  Access = "deny"
	Read  Access = "read"
	Write Access = "write"
)

// Rules lists the paths that exist, with links resolved, parents first.
func (b Box) Rules() []Rule {
	hidden := append(places(secretPlaces), b.Hidden...)
	credential := regexp.MustCompile(`(?i)(token|password|secret|_key)\w*\s*[=:>]|://[^/\s]+@`)
	for _, path := range places(settingsFiles) {
		if data, _ := os.ReadFile(path); credential.Match(data) {
			hidden = append(hidden, path)
		}
	}

	var all []Rule
	add := func(access Access, paths ...string) {
		for _, path := range paths {
			if path, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) && path != os.DevNull {
				all = append(all, Rule{path, access})
			}
		}
	}
	add(Deny, hidden...)
	add(Read, b.Readable...)
	add(Write, b.Dir, b.Cache)
	slices.SortStableFunc(all, func(a, b Rule) int { return strings.Compare(a.Path, b.Path) })

	// A mask inside a mask adds nothing, and the agent CLIs fail to mount one.
	var rules []Rule
	for _, rule := range all {
		var inherited Access
		for _, outer := range rules {
			if strings.HasPrefix(rule.Path+"/", outer.Path+"/") {
				inherited = outer.Access
			}
		}
		if rule.Access != inherited {
			rules = append(rules, rule)
		}
	}
	return rules
}

// places expands a list of paths, and drops those whose variable is not set.
func places(list string) (paths []string) {
	for place := range strings.FieldsSeq(strings.ReplaceAll(list, "~", "$HOME")) {
		if root, _, _ := strings.Cut(place, "/"); root == "" || os.ExpandEnv(root) != "" {
			paths = append(paths, os.ExpandEnv(place))
		}
	}
	return paths
}

// FreeDisk gives the bytes that can still be written on the disk that holds path.
func FreeDisk(path string) (uint64, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(path, &disk); err != nil {
		return 0, &os.PathError{Op: "read the free space of", Path: path, Err: err}
	}
	return disk.Bavail * uint64(disk.Bsize), nil
}
