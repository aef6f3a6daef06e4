package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Setting is one value in force, safe to print.
type Setting struct {
	Key     string `json:"key"`
	Value   string `json:"value"`
	Source  string `json:"source"` // env, .env, file or default
	Ignored bool   `json:"ignored,omitempty"`
}

// Settings lists every key and variable with its source. Ignored keys, and the
// details of stages and labels, appear only if they are set.
func (c *Config) Settings() (settings []Setting) {
	add := func(k *key, value any) {
		source := c.sources[k.path]
		isDetail := k.schema.Description == "" && k.name != "enabled"
		onlyIfSet := k.ignored || isDetail
		if onlyIfSet && source == "" {
			return
		}
		shown := text.Redact(k.display(value, source != ""))
		settings = append(settings, Setting{strings.TrimSuffix(k.path, ".enabled"), shown, cmp.Or(source, "default"), k.ignored})
	}
	for _, k := range fileKeys().leaves() {
		add(k, c.values(k.path))
	}
	settings = append(settings, c.bashSettings()...)
	var environment map[string]any
	_ = decodeEnvironment(c.Environment, &environment) // any struct fits a map
	for _, k := range envKeys() {
		add(k, environment[k.name])
	}
	var stageVariables []string
	for _, prefix := range modelPrefixes() {
		stageVariables = append(stageVariables, prefix+"_default")
		for _, row := range ticket.Stages {
			stageVariables = append(stageVariables, prefix+"_"+row.Key)
		}
	}
	for _, state := range ticket.Route {
		stageVariables = append(stageVariables, statePrefix+"_"+string(state))
	}
	for _, variable := range stageVariables {
		if name, value, source := c.lookup(strings.ToUpper(variable)); source != "" {
			settings = append(settings, Setting{Key: name, Value: value, Source: source})
		}
	}
	return settings
}

// display gives a value as Settings shows it.
func (k *key) display(value any, isSet bool) string {
	isSecret := k.secret || k.isCredential()
	switch {
	case isSecret && isSet:
		return "set"
	case isSecret:
		return "unset"
	case value == nil:
		return map[string]string{"boolean": "false", "integer": "0", "number": "0"}[k.jsonType]
	case k.item != nil:
		data, _ := json.Marshal(value)
		return string(data)
	}
	return fmt.Sprint(value)
}
