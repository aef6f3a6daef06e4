package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"mvdan.cc/sh/v3/syntax"

	"bureau/pkg/fault"
)

// Source says where a key or a variable of Settings was set: env, .env, file, or "" if nowhere.
func (c *Config) Source(key string) string { return c.sources[key] }

// InEnvFile reports whether .env gives the variable a value.
func (c *Config) InEnvFile(name string) bool { return c.dotenv[name].isSet() }

// SaveEnv adds variables to the end of .env, where they override any earlier line,
// and makes the file private.
func (c *Config) SaveEnv(values map[string]string) error {
	path := c.EnvPath()
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if isDir(path) {
		return fault.BadConfig.Errorf("%s is a directory, so it cannot hold bureau's keys; rename it, or set the keys in the environment", path)
	}
	data, err := readUpTo(path, maxDotenvSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(data, '\n')
	}
	data = append(data, render(values)...)
	saved := parseDotenv(string(data))
	for name, value := range values {
		if saved[name].value != value {
			return fault.BadConfig.Errorf("%s would not read back from %s; close any open quote in that file, and check the value for stray characters", name, path)
		}
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithStaticPermissions(0o600))
}

func render(values map[string]string) (data []byte) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		data = fmt.Appendf(data, "%s=%s\n", name, quote(values[name]))
	}
	return data
}

// quote keeps a value on one line. It prefers single quotes, which all .env parsers read the same way.
func quote(value string) string {
	needsEscape := func(r rune) bool { return r == '\'' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if !strings.ContainsFunc(value, needsEscape) && !strings.HasSuffix(value, `\`) {
		return "'" + value + "'"
	}
	quoted, _ := syntax.Quote(value, syntax.LangBash) // fails only for NUL, which no variable can hold
	return quoted
}

// Detached gives the environment and .env without any variable that leads to
// the operator's accounts, board or files. All other settings stay.
func (c *Config) Detached() (environ []string, dotenv []byte) {
	names := append(c.credentials(), "BUREAU_HEARTBEAT_URL", "BUREAU_DRY_RUN")
	for _, k := range envKeys() {
		if k.format == "url" || k.format == "place" {
			names = append(names, k.env...)
		}
	}
	isRemoved := func(name string) bool {
		return strings.HasPrefix(strings.ToUpper(name), "BUREAU_STATE_") ||
			slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
	}
	kept := map[string]string{}
	for name, variable := range c.dotenv {
		if variable.fault == nil && !isRemoved(name) {
			kept[name] = variable.value
		}
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return isRemoved(name)
	}), render(kept)
}
