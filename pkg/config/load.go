package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"

	"bureau/pkg/detect"
	"bureau/pkg/fault"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Load reads the configuration of the checkout that holds dir.
func Load(dir string) (*Config, error) {
	c, err := LoadOrDefaults(dir)
	switch {
	case err != nil:
		return nil, err
	case c.Missing:
		return nil, fault.BadConfig.Errorf("there is no configuration at %s; run `bureau init` to write it", c.Path)
	case c.Team().Key == "":
		return nil, fault.BadConfig.Errorf(`%s names no team; set linear.teams to [{"key": "EXP"}] with your team's key, or run `+"`bureau init`", c.Path)
	}
	return c, nil
}

// LoadOrDefaults is Load for commands that work without a file or a team.
func LoadOrDefaults(dir string) (*Config, error) {
	c := &Config{sources: map[string]string{}}
	if err := c.load(dir); err != nil {
		return nil, fault.BadConfig.Wrap(err)
	}
	return c, nil
}

func (c *Config) load(dir string) (err error) {
	if c.Root, err = findRoot(dir); err != nil {
		return err
	}
	c.project = detect.New(detect.Only(os.DirFS(c.Root), c.worktreeFiles))
	if c.dotenv, err = readDotenv(c.EnvPath()); err != nil {
		return err
	}
	if err := c.loadVariables(); err != nil {
		return err
	}
	if err := c.loadKeys(); err != nil {
		return err
	}
	if err := c.checkNamedVariables(); err != nil {
		return err
	}
	c.hideSecrets()
	if err := c.guardCredentials(); err != nil {
		return err
	}
	return c.reconcile()
}

func findRoot(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.Stat(start)
	}
	if err != nil {
		return "", fmt.Errorf("%w; name a directory in your repository", err)
	}
	for root := start; ; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil {
			return root, nil
		}
		if root == filepath.Dir(root) {
			return "", fmt.Errorf("%s is not in a git repository; run bureau in the checkout that it should work on", start)
		}
	}
}

// Getenv gives a variable from the process environment, else from .env.
func (c *Config) Getenv(name string) string {
	_, value, _ := c.lookup(name)
	return value
}

// lookup finds the first of names that is set, and where.
func (c *Config) lookup(names ...string) (name, value, source string) {
	for _, name := range names {
		if value := os.Getenv(name); strings.TrimSpace(value) != "" {
			return name, value, "env"
		}
	}
	for _, name := range names {
		if variable := c.dotenv[name]; variable.isSet() {
			return name, variable.value, ".env"
		}
	}
	return "", "", ""
}

// need is lookup for a variable that bureau uses. Only then is a line of .env
// that could not be read an error.
func (c *Config) need(names ...string) (name, value, source string, err error) {
	name, value, source = c.lookup(names...)
	for _, name := range names {
		if variable := c.dotenv[name]; source == "" && variable.quotedFrom > 0 {
			c.warnOfLine(name, "is not set, since it "+errInQuotes(variable.quotedFrom).Error())
		}
	}
	if source != ".env" {
		return name, value, source, nil
	}
	variable := c.dotenv[name]
	if variable.fault != nil {
		return "", "", "", fmt.Errorf("%s:%d: %s %w", c.EnvPath(), variable.line, name, variable.fault)
	}
	if variable.lostText {
		c.warnOfLine(name, "has a $NAME that is not set, which reads as empty; if the $ is part of the value, put the value in single quotes")
	}
	return name, value, source, nil
}

func (c *Config) warnOfLine(name, problem string) {
	warning := fmt.Sprintf("%s:%d: %s %s", c.EnvPath(), c.dotenv[name].line, name, problem)
	if !slices.Contains(c.Warnings, warning) {
		c.Warnings = append(c.Warnings, warning)
	}
}

// checkNamedVariables covers those that are read later, through Getenv.
func (c *Config) checkNamedVariables() error {
	names := slices.Concat(c.Repo.Env, c.Agents.PassEnv) // NAME=value is no name, and finds nothing
	for _, profile := range c.ServiceProfiles {
		names = append(names, profile.GitHubTokenEnv)
	}
	prefixes := append(modelPrefixes(), statePrefix)
	for name := range c.dotenv {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix+"_") }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if _, _, _, err := c.need(name); err != nil {
			return err
		}
	}
	return nil
}

// fromEnv gives k's value from the first of the variables that is set, or nil.
func (c *Config) fromEnv(k *key, names []string) (any, error) {
	name, raw, source, err := c.need(names...)
	if source == "" {
		return nil, err
	}
	value, err := k.parse(raw)
	if err != nil {
		return nil, fmt.Errorf("%s (from %s) %w", name, source, err)
	}
	c.sources[k.path] = source
	return value, nil
}

func (c *Config) loadVariables() error {
	for _, k := range variables() {
		value, err := c.fromEnv(k, k.list("env"))
		if err != nil {
			return err
		}
		field := reflect.ValueOf(c).Elem().FieldByName(k.name)
		s, _ := value.(string)
		switch {
		case k.credential():
			value = text.NewSecret(s)
		case k.tag.Get("format") == "place":
			if value, err = c.absolute(cmp.Or(s, k.tag.Get("default"))); err != nil {
				return fmt.Errorf("%w; set %s to an absolute path", err, k.path)
			}
		case value == nil && k.tag.Get("default") != "":
			value, _ = k.parse(k.tag.Get("default"))
		}
		if value != nil {
			field.Set(reflect.ValueOf(value).Convert(field.Type()))
		}
	}
	return nil
}

// absolute resolves from the root, so that every directory and every child
// process agrees on the place.
func (c *Config) absolute(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	return filepath.Join(c.Root, path), nil
}

// loadKeys lays the variables over the file, and the file over the defaults.
func (c *Config) loadKeys() error {
	file, err := readFile(c.Path)
	if c.Missing = errors.Is(err, fs.ErrNotExist); err != nil && !c.Missing {
		return err
	}
	v := viper.New()
	if err := v.MergeConfigMap(file); err != nil {
		return err
	}
	for _, k := range tree().leaves() {
		if initial := k.tag.Get("default"); initial != "" {
			value, _ := k.parse(initial)
			v.SetDefault(k.path, value)
		}
		names := k.list("env")
		if v.InConfig(k.path) {
			c.sources[k.path] = "file"
		} else {
			names = append(names, k.list("under")...)
		}
		if value, err := c.fromEnv(k, names); err != nil {
			return err
		} else if value != nil {
			v.Set(k.path, value)
		}
	}
	if c.NoThrottle {
		v.Set("session.usage_threshold_pct", 0)
		c.sources["session.usage_threshold_pct"] = c.sources["BUREAU_DISABLE_THROTTLE"]
	}
	c.values = v.Get
	return v.Unmarshal(c, func(d *mapstructure.DecoderConfig) { d.TagName, d.IgnoreUntaggedFields = "json", true })
}

// reconcile applies the rules that span several keys.
func (c *Config) reconcile() error {
	if c.On(ticket.Merge) && !c.On(ticket.CodeReview) {
		return fmt.Errorf("%s: agents.merge is on without agents.code_review, and nothing merges unreviewed; turn code_review on or merge off", c.Path)
	}
	if c.ForceAll {
		c.Warnings = append(c.Warnings, "BUREAU_FORCE_ALL_AGENTS is not obeyed; turn stages on under agents in "+c.Path)
	}
	if len(c.Linear.Teams) > 1 {
		c.Warnings = append(c.Warnings, "only the first of linear.teams, "+c.Team().Key+", is used")
	}
	return nil
}
