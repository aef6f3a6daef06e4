package config

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/ticket"

	"github.com/google/jsonschema-go/jsonschema"
)

// key is one node of the schema, with its place and with the keywords that JSON Schema lacks.
type key struct {
	name, path       string
	schema           *jsonschema.Schema
	jsonType, format string
	env, fallbackEnv []string
	defaultValue     any
	secret, ignored  bool
	unquoted         bool
	bashOnly         bool // it is in bashMembers
	takesAny         bool // it has a row in bashKeys, which reads its value

	members     []*key // the properties of an object whose names are fixed
	bashMembers []*key // further properties, which only bash Bureau has
	shorthand   *key   // the member that a scalar in place of this object sets
	item        *key   // any item of a list, or any property of an object whose names are free
}

// fileKeys gives the root of the file's keys. It is not cached, since serve
// would hold the schema's memory for months after one use.
func fileKeys() *key {
	schema := infer[File]()
	addStages(schema.Properties["agents"])
	root := newKey(&key{}, "", schema)
	for _, row := range ticket.Stages {
		if stage := root.member("agents").member(row.Key); stage != nil {
			stage.member("runner").env = []string{"BUREAU_RUNNER_" + strings.ToUpper(row.Key)}
			stage.member("model").env = []string{"BUREAU_MODEL_" + strings.ToUpper(row.Key)}
		}
	}
	addBashKeys(root)
	return root
}

// envKeys are the fields of Environment, each named after its variable.
var envKeys = sync.OnceValue(func() []*key {
	keys := newKey(&key{}, "", infer[Environment]()).members
	for _, k := range keys {
		k.env = slices.Insert(k.env, 0, k.name)
	}
	return keys
})

// newKey completes an inferred schema with the keywords in its tag, and does so for all below it.
func newKey(parent *key, name string, schema *jsonschema.Schema) *key {
	k := &key{name: name, path: strings.TrimPrefix(parent.path+"."+name, "."), schema: schema, jsonType: schema.Type}
	k.format, k.ignored = parent.format, parent.ignored // a list's format is that of its items
	if schema.Items != nil {                            // inferred as null or array
		k.jsonType = "array"
	}
	description, keywords, _ := strings.Cut(schema.Description, "|")
	schema.Description, schema.Required = strings.TrimSpace(description), nil
	schema.Type, schema.Types = "", []string{k.jsonType} // a list, since some keys take a second type
	for keyword := range strings.FieldsSeq(keywords) {
		k.applyKeyword(parent, keyword)
	}
	schema.Deprecated = k.ignored
	for _, name := range schema.PropertyOrder {
		k.members = append(k.members, newKey(k, name, schema.Properties[name]))
	}
	if item := cmp.Or(schema.Items, schema.AdditionalProperties); item != nil && k.members == nil {
		k.item = newKey(k, "*", item)
	}
	if k.isVariableList() {
		schema.Types = append(schema.Types, "object")
	}
	return k
}

// member finds an object's property, or gives nil if it may not have one of that name.
func (k *key) member(name string) *key {
	for _, m := range slices.Concat(k.members, k.bashMembers) {
		if m.name == name {
			return m
		}
	}
	return k.item
}

// find gives the key at a path below k, or nil.
func (k *key) find(path string) *key {
	for name := range strings.SplitSeq(path, ".") {
		if k = k.member(name); k == nil {
			break
		}
	}
	return k
}

// leaves lists the keys that one source sets whole: scalars, lists and objects whose names are free.
func (k *key) leaves() (leaves []*key) {
	if k.members == nil {
		return []*key{k}
	}
	for _, m := range k.members {
		leaves = append(leaves, m.leaves()...)
	}
	return leaves
}

// isVariableList reports whether k is a Variables, which may also be written as {NAME: value}.
func (k *key) isVariableList() bool { return k.item != nil && k.item.format == "variable" }

// isCredential reports whether the field is a text.Secret, which infer marks as write-only.
func (k *key) isCredential() bool { return k.schema.WriteOnly }
