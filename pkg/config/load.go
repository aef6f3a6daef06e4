package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"

	"bureau/pkg/agent"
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
	root, err := FindRoot(dir)
	if err != nil {
		return nil, fault.BadConfig.Wrap(err)
	}
	c := &Config{Root: root, sources: map[string]string{}}
	if err := c.load(); err != nil {
		return nil, fault.BadConfig.Wrap(err)
	}
	return c, nil
}

// LoadVariables gives as much as can be read, for reporting that Load has failed. The variables come first.
func LoadVariables(dir string) *Config {
	root, _ := FindRoot(dir)
	c := &Config{Root: root, sources: map[string]string{}}
	_ = c.load()
	return c
}

func (c *Config) load() error {
	c.project = detect.New(detect.Only(os.DirFS(c.Root), c.worktreeFiles))
	c.implied = map[string]string{}
	if err := c.loadEnvFile(); err != nil {
		return err
	}
	if err := c.loadEnvironment(); err != nil {
		return err
	}
	if err := c.loadFile(); err != nil {
		return err
	}
	if err := c.loadImplied(); err != nil {
		return err
	}
	c.obeyStopVariables()
	if err := c.checkNamedVariables(); err != nil {
		return err
	}
	c.registerSecrets()
	if err := c.guardCredentials(); err != nil {
		return err
	}
	return cmp.Or(c.checkMCPServers(), c.checkCombinations())
}

// FindRoot gives the top of the checkout that holds dir.
func FindRoot(dir string) (string, error) {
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
	for _, name := range names {
		if value := c.implied[name]; value != "" {
			return name, value, "file"
		}
	}
	return "", "", ""
}

// lookupStrict is lookup for a variable that bureau itself uses: if its line in
// .env cannot be read, that is an error. Other lines belong to the application.
func (c *Config) lookupStrict(names ...string) (name, value, source string, err error) {
	name, value, source = c.lookup(names...)
	for _, name := range names {
		if variable := c.dotenv[name]; source == "" && variable.quotedFrom > 0 {
			c.warnAboutVariable(name, "is not set, since it "+errInQuotes(variable.quotedFrom).Error())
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
		c.warnAboutVariable(name, "has a $NAME that is not set, which reads as empty; if the $ is part of the value, put the value in single quotes")
	}
	return name, value, source, nil
}

func (c *Config) warnAboutVariable(name, problem string) {
	warning := fmt.Sprintf("%s:%d: %s %s", c.EnvPath(), c.dotenv[name].line, name, problem)
	if !slices.Contains(c.Warnings, warning) {
		c.Warnings = append(c.Warnings, warning)
	}
}

// checkNamedVariables finds unreadable lines of .env among the variables that
// are read later through Getenv, which cannot fail.
func (c *Config) checkNamedVariables() error {
	names := slices.Concat(c.Repo.Env, c.Agents.PassEnv, c.MCPVariables()) // a NAME=value entry matches no variable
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
		if _, _, _, err := c.lookupStrict(name); err != nil {
			return err
		}
	}
	return nil
}

// fromEnv gives k's value from the first of the variables that is set, or nil.
func (c *Config) fromEnv(k *key, names []string) (any, error) {
	name, raw, source, err := c.lookupStrict(names...)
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

func (c *Config) loadEnvironment() error {
	values := map[string]any{}
	for _, k := range envKeys() {
		value, err := c.fromEnv(k, k.env)
		if err != nil {
			return err
		}
		value = cmp.Or(value, k.defaultValue)
		s, _ := value.(string)
		switch {
		case k.isCredential():
			value = text.NewSecret(s)
		case k.format == "place" && s != "":
			if value, err = c.absolute(s); err != nil {
				return fmt.Errorf("%w; set %s to an absolute path", err, k.name)
			}
		}
		values[k.name] = value
	}
	return decodeEnvironment(values, &c.Environment)
}

// decodeEnvironment converts between an Environment and a map by variable name, in either direction.
func decodeEnvironment(from, to any) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{TagName: "json", Result: to})
	if err != nil {
		return err
	}
	return decoder.Decode(from)
}

// absolute expands ~ and resolves a relative path from the root, so that it
// means the same in every working directory and child process.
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

// loadFile applies the defaults, then the file, then the variables that override it.
func (c *Config) loadFile() error {
	root := fileKeys()
	file, err := readFile(root, c.Path)
	c.Missing = errors.Is(err, fs.ErrNotExist)
	if err != nil && !c.Missing {
		return err
	}
	c.bashValues, c.Warnings = file.bash, append(c.Warnings, file.warnings...)
	v, codexModel := viper.New(), c.takeModel(file.values)
	if err := v.MergeConfigMap(file.values); err != nil {
		return err
	}
	if err := (&bashFile{file.bash, v, root, c, codexModel}).apply(); err != nil {
		return err
	}
	for _, k := range root.leaves() {
		if k.defaultValue != nil {
			v.SetDefault(k.path, k.defaultValue)
		}
		names := k.env
		if v.InConfig(k.path) {
			c.sources[k.path] = "file"
		} else {
			names = slices.Concat(names, k.fallbackEnv)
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
	return v.Unmarshal(&c.File, func(d *mapstructure.DecoderConfig) { d.TagName, d.IgnoreUntaggedFields = "json", true })
}

// checkCombinations applies the rules that span several keys.
func (c *Config) checkCombinations() error {
	if c.On(ticket.Merge) && !c.On(ticket.CodeReview) {
		return fmt.Errorf("%s: agents.merge is on without agents.code_review, and nothing merges unreviewed; turn code_review on or merge off", c.Path)
	}
	if c.Repo.VerifyCmd != "" && c.Repo.DeployCmd == "" {
		return fmt.Errorf("%s: repo.verify_cmd is set without repo.deploy_cmd, and it runs only after a deploy; set deploy_cmd, or remove verify_cmd", c.Path)
	}
	for _, row := range ticket.Stages {
		runner, _ := c.Agent(row.Stage)
		if effort := c.Agents.Stages[row.Key].ReasoningEffort; effort != c.Effort(row.Stage, runner) {
			return fmt.Errorf("%s: agents.%s.reasoning_effort is %s, which %s does not take; use one of %s",
				c.Path, row.Key, effort, runner, strings.Join(agent.About(runner).Efforts, ", "))
		}
	}
	if c.ForceAll {
		c.Warnings = append(c.Warnings, "BUREAU_FORCE_ALL_AGENTS is not obeyed; turn stages on under agents in "+c.Path)
	}
	for i, team := range c.Linear.Teams {
		isRepeat := slices.ContainsFunc(c.Linear.Teams[:i], func(earlier Team) bool { return earlier.Key == team.Key })
		if i > 0 && (team.Key == "" || isRepeat) {
			return fmt.Errorf("%s: linear.teams[%d] has no key of its own; give each team's key once", c.Path, i)
		}
	}
	return nil
}
