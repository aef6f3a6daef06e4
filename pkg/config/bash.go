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

	"bureau/pkg/agent"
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

	codexModel any // agents.model, if that is Codex's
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

// inForce is the file's value for one of bureau's own numbers, or its default.
func (f *bashFile) inForce(path string) int {
	return cast.ToInt(cmp.Or(f.ours.Get(path), f.keys.find(path).defaultValue))
}

// counterparts expands STAGE in a row's counterpart.
func (f *bashFile) counterparts(row bashKey) (paths []string) {
	if row.runner == "" {
		return []string{row.ours}
	}
	for _, stage := range ticket.Stages {
		own := cmp.Or(f.config.stageVariable("BUREAU_RUNNER", stage.Key), f.ours.GetString("agents."+stage.Key+".runner"))
		runner := cmp.Or(own, f.ours.GetString("agents.runner"), agent.DefaultRunner)
		if stage.Key != "" && stage.Agent && strings.EqualFold(runner, row.runner) {
			paths = append(paths, strings.Replace(row.ours, "STAGE", stage.Key, 1))
		}
	}
	return paths
}

// carryOver gives a key's value to its counterparts.
func (f *bashFile) carryOver(row bashKey, path string) error {
	report, value := &f.config.FromBash, f.values[path]
	if row.convert != nil {
		value = row.convert(value, f)
	}
	command, isText := value.(string)
	ourCommand, hasCommand := f.ours.Get(row.ours).(string)
	if row.isLimit && isText && hasCommand && ourCommand != strings.TrimSpace(command) { // neither is the stricter
		report.NoMerge = append(report.NoMerge, fmt.Sprintf("bash Bureau's %s differs from %s: remove one of them", path, row.ours))
		return nil
	}
	hasEffect := false
	for _, ours := range f.counterparts(row) {
		isSet, err := f.set(ours, value, row.isLimit)
		if err != nil {
			return err
		}
		hasEffect = hasEffect || isSet
	}
	if hasEffect {
		report.Mapped = append(report.Mapped, path+" as "+strings.TrimSuffix(row.ours, ".enabled"))
	} else {
		report.Ignored = append(report.Ignored, path)
	}
	return nil
}

// set gives a key or a variable the value, unless it has another already. Of two limits, the stricter counts.
func (f *bashFile) set(ours string, value any, isLimit bool) (isSet bool, err error) {
	if value == nil {
		return false, nil
	}
	counterpart := f.keys.find(ours)
	if isVariable := counterpart == nil; isVariable {
		f.config.implied[ours] = cmp.Or(f.config.implied[ours], cast.ToString(value))
		return f.config.Getenv(ours) == cast.ToString(value), nil
	}
	if counterpart.jsonType != "array" {
		if value, err = counterpart.parse(value); err != nil {
			return false, err
		}
	}
	existing := f.ours.Get(ours)
	differs := existing != nil && fmt.Sprint(existing) != fmt.Sprint(value)
	isStricter := isLimit && cast.ToFloat64(value) < cast.ToFloat64(existing) // false is less than true
	if differs && !isStricter {
		return false, nil
	}
	mapped := viper.New() // Set on f.ours would beat the variables
	mapped.Set(ours, value)
	return true, f.ours.MergeConfigMap(mapped.AllSettings())
}

// HasManualMergeMode reports whether bash Bureau's agents.merge_mode keeps the merge stage off, whatever agents.merge says.
func (c *Config) HasManualMergeMode() bool {
	mode, isSet := c.bashValues[mergeMode]
	return isSet && offUnlessAuto(mode, nil) != nil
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
