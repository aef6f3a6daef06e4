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

	"github.com/google/renameio/v2"
)

// EnvPath is the checkout's .env.
func (c *Config) EnvPath() string { return filepath.Join(c.Root, ".env") }

// Source says where a key or a variable of Settings was set: env, .env, file, or "" if nowhere.
func (c *Config) Source(key string) string { return c.sources[key] }

// InEnvFile reports whether .env gives the variable a value.
func (c *Config) InEnvFile(name string) bool { return strings.TrimSpace(c.dotenv[name]) != "" }

// SaveEnv adds variables to the end of .env, where they beat any earlier line,
// and makes the file private.
func (c *Config) SaveEnv(values map[string]string) error {
	path := c.EnvPath()
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	data, err := ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(data, '\n')
	}
	return renameio.WriteFile(path, append(data, render(values)...), 0o600, renameio.WithStaticPermissions(0o600))
}

func render(values map[string]string) (data []byte) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		data = fmt.Appendf(data, "%s='%s'\n", name, strings.ReplaceAll(values[name], "'", `'\''`))
	}
	return data
}

// Detached gives the environment and .env without any variable that leads to
// the operator's accounts, board or files. All other settings stay.
func (c *Config) Detached() (environ []string, dotenv []byte) {
	names := append(c.credentials(), "BUREAU_HEARTBEAT_URL", "BUREAU_DRY_RUN")
	for _, k := range variables() {
		if format := k.tag.Get("format"); format == "url" || format == "place" {
			names = append(names, k.list("env")...)
		}
	}
	attached := func(name, _ string) bool {
		return strings.HasPrefix(strings.ToUpper(name), "BUREAU_STATE_") ||
			slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
	}
	kept := maps.Clone(c.dotenv)
	maps.DeleteFunc(kept, attached)
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return attached(name, value)
	}), render(kept)
}
