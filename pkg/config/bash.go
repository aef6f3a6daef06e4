package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cast"
	"github.com/spf13/viper"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// This file applies the table in bash_keys.go.

// FromBash says what became of the settings that only bash Bureau has.
type FromBash struct {
	Mapped  []string // as "THEIRS as OURS"
	BuiltIn []string
	Ignored []string

	// NoMerge has each reason why bureau may merge nothing, even if asked, with its remedy.
	NoMerge []string
}

// bashFile is a file's keys of bash Bureau, while they are being applied.
type bashFile struct {
	values map[string]any // by path, as JSON gave them
	ours   *viper.Viper   // the file's other keys
	keys   *key           // the root of the schema
	config *Config
}

// paths expands STAGE.
func (b bashKey) paths() (paths []string) {
	if !strings.Contains(b.path, "STAGE") {
		return []string{b.path}
	}
	for _, row := range ticket.Stages {
		if row.Key != "" {
			paths = append(paths, strings.Replace(b.path, "STAGE", row.Key, 1))
		}
	}
	return paths
}

// addBashKeys lets the file have those keys, with any value.
func addBashKeys(root *key) {
	for _, row := range bashKeys {
		for _, path := range row.paths() {
			k := root
			for name := range strings.SplitSeq(path, ".") {
				k = k.memberOrNew(name)
			}
			k.takesAny = true
		}
	}
}

func (k *key) memberOrNew(name string) *key {
	if member := k.member(name); member != nil {
		return member
	}
	schema := &jsonschema.Schema{Deprecated: true, Properties: map[string]*jsonschema.Schema{}}
	member := &key{name: name, path: strings.TrimPrefix(k.path+"."+name, "."), schema: schema, jsonType: "object", bashOnly: true}
	k.bashMembers, k.schema.Properties[name] = append(k.bashMembers, member), schema
	return member
}

// apply gives each key its effect, in the table's order.
func (f *bashFile) apply() error {
	report := &f.config.FromBash
	for _, row := range bashKeys {
		for _, path := range row.paths() {
			value, isSet := f.values[path]
			switch {
			case !isSet:
			case row.ours != "":
				if err := f.carryOver(row, path); err != nil {
					return fmt.Errorf("%s: %s stands for %s, which %w", f.config.Path, path, row.ours, err)
				}
			case row.forbids != nil && row.forbids(value, f):
				report.NoMerge = append(report.NoMerge, fmt.Sprintf("bureau cannot follow bash Bureau's %s: %s, then remove that key", path, row.remedy))
			case row.builtIn:
				report.BuiltIn = append(report.BuiltIn, path)
			default:
				report.Ignored = append(report.Ignored, displayPath(path))
			}
		}
	}
	return nil
}

// carryOver sets the counterpart, unless that has a value already which is no less strict.
func (f *bashFile) carryOver(row bashKey, path string) (err error) {
	c, value := f.config, f.values[path]
	if row.convert != nil {
		value = row.convert(value, f)
	}
	counterpart := f.keys.find(row.ours)
	if value != nil && counterpart != nil && counterpart.jsonType != "array" {
		if value, err = counterpart.parse(value); err != nil {
			return err
		}
	}
	isVariable := counterpart == nil
	existing := f.ours.Get(row.ours)
	if isVariable && c.Getenv(row.ours) != "" {
		existing = c.Getenv(row.ours)
	}
	_, isCommand := value.(string)
	conflicts := value != nil && existing != nil && fmt.Sprint(existing) != fmt.Sprint(value)
	isStricter := row.isLimit && cast.ToFloat64(value) < cast.ToFloat64(existing) // false is less than true
	switch {
	case conflicts && row.isLimit && isCommand:
		c.FromBash.NoMerge = append(c.FromBash.NoMerge, fmt.Sprintf("bash Bureau's %s differs from %s: remove one of them", path, row.ours))
		return nil
	case value == nil, conflicts && !isStricter:
		c.FromBash.Ignored = append(c.FromBash.Ignored, path)
		return nil
	}
	c.FromBash.Mapped = append(c.FromBash.Mapped, path+" as "+strings.TrimSuffix(row.ours, ".enabled"))
	if isVariable {
		c.implied[row.ours] = cast.ToString(value)
		return nil
	}
	mapped := viper.New() // Set on f.ours would beat the variables
	mapped.Set(row.ours, value)
	return f.ours.MergeConfigMap(mapped.AllSettings())
}

// stopVariables forbid merging, wherever they are set.
var stopVariables = []string{"BUREAU_NO_MERGE", "BUREAU_STOP_REQUESTED"}

// obeyStopVariables takes a line that cannot be read as set.
func (c *Config) obeyStopVariables() {
	for _, name := range stopVariables {
		isOn := func(file dotenv) bool { return file[name].fault != nil || !isOff(file[name].value) }
		if !isOff(os.Getenv(name)) || slices.ContainsFunc([]dotenv{c.dotenv, c.checkoutEnv}, isOn) {
			c.FromBash.NoMerge = append(c.FromBash.NoMerge, name+" is set: unset it")
		}
	}
}

// loadImplied gives effect to the variables that keys have set.
func (c *Config) loadImplied() error {
	if len(c.implied) == 0 {
		return nil
	}
	if c.implied[claudeHome] != "" {
		c.Agents.PassEnv = append(c.Agents.PassEnv, claudeHome)
	}
	return c.loadEnvironment()
}

// bashSettings lists the keys that the file has, for Settings.
func (c *Config) bashSettings() (settings []Setting) {
	for _, path := range slices.Sorted(maps.Keys(c.bashValues)) {
		shown, _ := json.Marshal(c.bashValues[path])
		value := cmp.Or(cast.ToString(c.bashValues[path]), string(shown))
		settings = append(settings, Setting{displayPath(path), text.Redact(value), "file", slices.Contains(c.FromBash.Ignored, displayPath(path))})
	}
	return settings
}
