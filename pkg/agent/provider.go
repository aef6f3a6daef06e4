package agent

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A run ignores the operator's settings for the CLI, which may hold hooks,
// servers and permissions. What they say of the model's provider is carried
// over, or a run would go to another provider than the operator's own sessions.

// settingsDir is where a CLI keeps its settings and login.
func (req Request) settingsDir(about Info, name string) string {
	return cmp.Or(req.passedEnv()[about.Home], os.Getenv(about.Home), filepath.Join(os.Getenv("HOME"), name))
}

// readSettings leaves into as it is if the file is missing or empty.
func readSettings(path string, decode func([]byte, any) error, into any) error {
	data, err := os.ReadFile(path)
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) > 0 {
		err = decode(data, into)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return &Failure{Kind: Misconfigured, Detail: "cannot tell the model's provider from " + path + " (" + err.Error() + "): correct that file"}
}

// hasName reports whether a variable's name matches one of the patterns, in which * is any text.
func hasName(entry string, patterns []string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name)
		return matches
	})
}
