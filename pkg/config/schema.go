package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"bureau/pkg/agent"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Schema is a JSON Schema of the file, for editors. It leaves out the lenient
// spellings that Load also takes, such as "5" for 5.
func Schema() []byte {
	root := *fileKeys().schema
	root.Schema = "https://json-schema.org/draft/2020-12/schema"
	data, _ := json.MarshalIndent(&root, "", "  ")
	return append(data, '\n')
}

// infer gives the schema of a struct in config.go.
func infer[T any]() *jsonschema.Schema {
	const maxCount, maxID = 1e8, float64(1 << 53) // a count must fit a time.Duration, and an id a float64
	return must(jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[int]():         {Type: "integer", Minimum: new(0.0), Maximum: new(maxCount)},
		reflect.TypeFor[int64]():       {Type: "integer", Minimum: new(0.0), Maximum: new(maxID)},
		reflect.TypeFor[float64]():     {Type: "number", Minimum: new(0.0), Maximum: new(maxCount)},
		reflect.TypeFor[text.Secret](): {Type: "string", WriteOnly: true},
	}}))
}

// must is for errors that only a mistake in a tag can cause, which every test would meet.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// addStages replaces the Stages field of agents with a switch for each row of the stage table.
func addStages(agents *jsonschema.Schema) {
	stages := agents.Properties["Stages"]
	var names []string
	for _, row := range ticket.Stages {
		if row.Key == "" {
			continue
		}
		stage := stages.AdditionalProperties.CloneSchemas()
		stage.Description = stages.Description
		agents.Properties[row.Key] = stage
		names = append(names, row.Key)
	}
	delete(agents.Properties, "Stages")
	agents.PropertyOrder = append(names, slices.DeleteFunc(agents.PropertyOrder, func(name string) bool { return name == "Stages" })...)
}

// restrictKeys makes a map's schema allow only these keys.
func restrictKeys[Name ~string](object *jsonschema.Schema, names []Name) {
	object.Properties = map[string]*jsonschema.Schema{}
	for _, name := range names {
		object.Properties[string(name)] = object.AdditionalProperties.CloneSchemas()
		object.PropertyOrder = append(object.PropertyOrder, string(name))
	}
	object.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}} // false
}

// applyKeyword applies one keyword of a tag. The package comment lists them.
func (k *key) applyKeyword(parent *key, keyword string) {
	name, value, _ := strings.Cut(keyword, "=")
	list := strings.Split(value, ",")
	switch {
	case keyword == "format=runner":
		k.applyKeyword(parent, "enum="+strings.Join(agent.Names(), ","))
	case keyword == "format=effort":
		k.applyKeyword(parent, "enum="+strings.Join(agent.Efforts(), ","))
	case keyword == "keys=states":
		restrictKeys(k.schema, ticket.Route)
	case keyword == "keys=labels":
		restrictKeys(k.schema, slices.Sorted(maps.Keys(labelsByKey())))
	case name == "default":
		k.defaultValue = k.coerce(value)
		if k.jsonType == "array" {
			k.defaultValue = list
		}
		k.schema.Default = must(json.Marshal(k.defaultValue))
	case name == "enum":
		for _, choice := range list {
			k.schema.Enum = append(k.schema.Enum, choice)
		}
	case name == "minimum":
		k.schema.Minimum = new(must(strconv.ParseFloat(value, 64)))
	case name == "maximum":
		k.schema.Maximum = new(must(strconv.ParseFloat(value, 64)))
	case name == "format":
		k.format = value
	case name == "env":
		k.env = list
	case name == "fallback_env":
		k.fallbackEnv = list
	case name == "shorthand":
		parent.shorthand, parent.schema.Types = k, append(parent.schema.Types, k.jsonType)
	case name == "secret":
		k.secret = true
	case name == "unquoted":
		k.unquoted = true
	case name == "ignored":
		k.ignored = true
	default:
		panic("unknown keyword " + keyword + " in the tag of " + k.path)
	}
}
