package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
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
		if source == "" && (k.ignored || k.tag.Get("doc") == "" && k.name != "enabled") {
			return
		}
		shown := fmt.Sprint(value)
		switch {
		case k.credential() || k.tag.Get("secret") != "":
			shown = map[bool]string{true: "set", false: "unset"}[source != ""]
		case k.each != nil && value != nil:
			data, _ := json.Marshal(value)
			shown = string(data)
		case k.each != nil:
			shown = ""
		case value == nil:
			shown = fmt.Sprint(reflect.Zero(k.typ))
		}
		key := k.path
		if k.name == "enabled" {
			key = strings.TrimSuffix(key, ".enabled")
		}
		settings = append(settings, Setting{key, text.Redact(shown), cmp.Or(source, "default"), k.ignored})
	}
	for _, k := range tree().leaves() {
		add(k, c.values(k.path))
	}
	for _, k := range variables() {
		add(k, reflect.ValueOf(c).Elem().FieldByName(k.name).Interface())
	}
	var others []string
	for _, prefix := range modelPrefixes() {
		others = append(others, prefix+"_default")
		for _, row := range ticket.Stages {
			others = append(others, prefix+"_"+row.Key)
		}
	}
	for _, state := range ticket.Route {
		others = append(others, statePrefix+"_"+string(state))
	}
	for _, other := range others {
		if name, value, source := c.lookup(strings.ToUpper(other)); source != "" {
			settings = append(settings, Setting{Key: name, Value: value, Source: source})
		}
	}
	return settings
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type"`
	Default     any                `json:"default,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Minimum     *float64           `json:"minimum,omitempty"`
	Maximum     float64            `json:"maximum,omitempty"`
	Deprecated  bool               `json:"deprecated,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Additional  any                `json:"additionalProperties,omitempty"` // false or a schema
}

// Schema is a JSON Schema of the file in its usual spelling, for editors.
func Schema() []byte {
	root := tree().schema()
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	data, _ := json.MarshalIndent(root, "", "  ")
	return append(data, '\n')
}

func (k *key) schema() *schema {
	s := &schema{Description: k.tag.Get("doc"), Type: []string{k.jsonType()}, Enum: k.list("enum"), Deprecated: k.ignored}
	if initial := k.tag.Get("default"); initial != "" && k.name != "*" && k.tag.Get("told") == "" {
		s.Default, _ = k.parse(initial)
	}
	switch {
	case k.typ == reflect.TypeFor[Variables]():
		s.Type, s.Items = append(s.Type, "object"), k.each.schema()
	case k.jsonType() == "array":
		s.Items = k.each.schema()
	case k.each != nil:
		s.Additional = k.each.schema()
	case k.keys != nil:
		s.Properties, s.Additional = map[string]*schema{}, false
		for _, m := range k.keys {
			s.Properties[m.name] = m.schema()
		}
		if short := k.short(); short != nil {
			s.Type = append(s.Type, short.jsonType())
		}
	case slices.Contains([]string{"integer", "number"}, k.jsonType()):
		least, most := k.bounds()
		s.Minimum, s.Maximum = &least, most
	}
	return s
}

func (k *key) jsonType() string {
	switch k.typ.Kind() {
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.String:
		return "string"
	case reflect.Slice:
		return "array"
	}
	return "object"
}
