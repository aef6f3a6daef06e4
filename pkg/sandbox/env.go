package sandbox

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	accountVariables = strings.Fields("HOME PATH USER LOGNAME SHELL TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES")
	proxyVariables   = strings.Fields("HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY")
)

// cacheAlias is a second name for the cache, inside a sandbox that has a /tmp of its own.
const cacheAlias = "/tmp/bureau-cache"

// Environ is the environment of a program on the host's network that starts
// the branch's code. Of two entries with one name the later counts, as in os/exec.
func (b Box) Environ() []string { return append(inherit(proxyVariables), b.offlineEnviron()...) }

func (b Box) offlineEnviron() []string {
	env := append(inherit(accountVariables), b.Tools.Env...)
	// The machine's git config is hidden, and git stops at a file that it cannot read.
	env = append(env, "CI=true", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_TERMINAL_PROMPT=0")
	if b.Cache != "" {
		env = append(env, b.Tools.CacheEnv(b.Cache)...)
	}
	return append(env, b.Env...)
}

// ConfinedEnv is what only confined commands get, on top of Environ. An agent
// CLI needs the operator's home, and must not trust the branch's mise.toml.
func (b Box) ConfinedEnv(more ...string) []string {
	if b.Off || b.Cache == "" {
		return nil
	}
	env := append([]string{"HOME=" + b.home(), "MISE_TRUSTED_CONFIG_PATHS=" + b.Dir + ":" + movableDir, "PATH=" + b.Tools.Path(b.Dir)}, more...)
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(b.Env, func(given string) bool { return strings.HasPrefix(given, name+"=") })
	})
}

func inherit(names []string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, strings.ToUpper(name))
	})
}

func (b Box) home() string { return filepath.Join(b.Cache, "home") }

// Prepare fills the cache with the toolchains' settings and downloads. Its
// home directory gets a link to whatever is readable in the operator's.
func (b Box) Prepare() error {
	if b.Cache == "" {
		return nil
	}
	if err := os.MkdirAll(b.Cache, 0o700); err != nil {
		return err
	}
	// Confined code writes here too. A root does not follow its links outside.
	cache, err := os.OpenRoot(b.Cache)
	if err != nil {
		return err
	}
	defer cache.Close()
	if info, err := cache.Lstat("home"); err != nil || !info.IsDir() {
		if err := errors.Join(cache.RemoveAll("home"), cache.MkdirAll("home", 0o700)); err != nil {
			return err
		}
	}
	// Errors are ignored: the branch's code may have put files in the way, and only its own run suffers.
	for name, content := range b.Tools.Files {
		if !hasContent(cache, name, content) {
			_, _ = cache.RemoveAll(name), cache.MkdirAll(filepath.Dir(name), 0o700)
			_ = cache.WriteFile(name, content, 0o600)
		}
	}
	links := b.links()
	for _, name := range slices.Sorted(maps.Keys(links)) {
		_ = cache.MkdirAll(filepath.Dir(name), 0o700)
		_ = cache.Symlink(links[name], name)
	}
	return nil
}

// Unprepare takes out of the cache what Prepare put there, since a shared one outlives settings and downloads.
func (b Box) Unprepare() {
	cache, err := os.OpenRoot(b.Cache)
	if err != nil {
		return
	}
	defer cache.Close()
	for name, target := range b.links() {
		if found, _ := cache.Readlink(name); found == target {
			_ = cache.Remove(name)
		}
	}
	for name := range b.Tools.Files {
		_ = cache.Remove(name)
	}
}

func hasContent(root *os.Root, name string, content []byte) bool {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false
	}
	data, _ := root.ReadFile(name)
	return bytes.Equal(data, content)
}

func (b Box) links() map[string]string {
	links := map[string]string{}
	for _, path := range slices.Concat(b.Tools.Paths, b.Readable) {
		if below, err := filepath.Rel(os.Getenv("HOME"), path); err == nil && filepath.IsLocal(below) {
			links[filepath.Join("home", below)] = path
		}
	}
	maps.Copy(links, b.Tools.Links)
	return links
}
