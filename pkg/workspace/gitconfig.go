package workspace

import (
	"context"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/text"
)

// This file reads the git config of the operator's checkout, and lets a
// dispatcher pass what it read to the stages that it starts.

const inheritedConfigVar = "BUREAU_INHERITED_GIT_CONFIG"

// gitConfig is the part of a checkout's git config that bureau uses.
type gitConfig struct {
	Root         string
	InRepository bool
	Entries      []configEntry
	Files        map[string]string // a digest of each file that it came from, by path

	inherited bool // a parent process read it
}

type configEntry struct{ Key, Value string }

// ChildEnv gives the variables to add to the environment of a bureau process
// that this one starts in the same checkout. They save it the git processes of
// Inspect and Open, for as long as no config file changes. They may hold a credential.
func (c *Clone) ChildEnv() []string {
	if c.opts.Checkout.config == "" {
		return nil
	}
	return []string{inheritedConfigVar + "=" + c.opts.Checkout.config.Reveal()}
}

// encode gives "" for a config that JSON or the environment cannot carry whole.
func (g gitConfig) encode() text.Secret {
	const maxVariable = 32 << 10
	data, err := json.Marshal(g) // refuses text that is not UTF-8
	if err != nil || len(data) > maxVariable {
		return ""
	}
	return text.Secret(data)
}

func readGitConfig(ctx context.Context, root string) (gitConfig, error) {
	if config, ok := inheritedConfig(root); ok {
		return config, nil
	}
	out, err := command{env: inheritedEnv()}.run(ctx, "-C", root, "config", "--list", "--show-scope", "--show-origin", "-z")
	if err != nil {
		return gitConfig{}, err
	}
	config := gitConfig{Root: root, Files: map[string]string{}}
	for fields := range slices.Chunk(splitZ(out), 3) {
		if len(fields) == 3 {
			config.add(fields[0], fields[1], fields[2])
		}
	}
	return config, nil
}

// add takes in one entry of git's list.
func (g *gitConfig) add(scope, origin, entry string) {
	local := scope == "local" || scope == "worktree"
	g.InRepository = g.InRepository || local
	if file, isFile := strings.CutPrefix(origin, "file:"); isFile {
		if !filepath.IsAbs(file) {
			file = filepath.Join(g.Root, file)
		}
		if _, seen := g.Files[file]; !seen {
			g.Files[file] = fileDigest(file)
		}
	}
	key, value, hasValue := strings.Cut(entry, "\n")
	if !hasValue {
		value = "true"
	}
	if isUsed(key, local) {
		g.Entries = append(g.Entries, configEntry{key, value})
	}
}

// inheritedConfig is the config that a parent read, if that is still what its files say.
func inheritedConfig(root string) (config gitConfig, ok bool) {
	encoded := os.Getenv(inheritedConfigVar)
	_ = os.Unsetenv(inheritedConfigVar) // so that no program that bureau starts sees it
	if json.Unmarshal([]byte(encoded), &config) != nil || config.Root != root {
		return gitConfig{}, false
	}
	for file, before := range config.Files {
		if before == "" || fileDigest(file) != before {
			return gitConfig{}, false
		}
	}
	config.inherited = true
	return config, true
}

// fileDigest is "" for a file that cannot be read.
func fileDigest(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return digest(string(data))
}
