package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/agent"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// key is one node of the tree that the tags on Config describe.
type key struct {
	name, path string
	typ        reflect.Type
	tag        reflect.StructTag
	ignored    bool
	keys       []*key // the members of an object whose names are fixed
	each       *key   // any item of a list, or any member of an object whose names are free
}

var tree = sync.OnceValue(func() *key { return (&key{}).add("", reflect.TypeFor[Config](), "") })

var labels = map[string]ticket.Label{
	"lane2": ticket.Lane, "ai_implementable": ticket.Implementable, "needs_human": ticket.NeedsHuman,
	"needs_ux": ticket.NeedsUX, "needs_copy": ticket.NeedsCopy, "needs_research": ticket.NeedsResearch,
	"blocked": ticket.Blocked, "wip": ticket.WIP,
}

// add gives k a member, with all the members that its type implies.
func (k *key) add(name string, typ reflect.Type, tag reflect.StructTag) *key {
	m := &key{name: name, path: strings.TrimPrefix(k.path+"."+name, "."), typ: typ, tag: tag}
	m.ignored = k.ignored || tag.Get("ignored") != ""
	k.keys = append(k.keys, m)
	switch {
	case typ == reflect.TypeFor[map[ticket.State]string]():
		for _, state := range ticket.Route {
			m.add(string(state), typ.Elem(), "")
		}
	case typ == reflect.TypeFor[map[string]Ref]():
		for _, label := range slices.Sorted(maps.Keys(labels)) {
			m.add(label, typ.Elem(), "")
		}
	case typ.Kind() == reflect.Slice, typ.Kind() == reflect.Map:
		m.each = m.add("*", typ.Elem(), tag)
		m.keys = nil
	case typ.Kind() == reflect.Struct:
		for field := range typ.Fields() {
			if name := field.Tag.Get("json"); name == ",remain" {
				m.addStages(field)
			} else if name != "" {
				m.add(name, field.Type, field.Tag)
			}
		}
	}
	return m
}

// addStages follows the route table, so that a new stage needs no change here.
func (k *key) addStages(field reflect.StructField) {
	for _, row := range ticket.Stages {
		if row.Key == "" {
			continue
		}
		stage := k.add(row.Key, field.Type.Elem(), field.Tag)
		for _, name := range []string{"runner", "model"} {
			stage.member(name).tag += reflect.StructTag(` env:"` + strings.ToUpper("bureau_"+name+"_"+row.Key) + `"`)
		}
	}
}

// variables are the fields of Config that only the environment can set. Their
// name is the field's, and their path the variable's.
var variables = sync.OnceValue(func() (keys []*key) {
	for field := range reflect.TypeFor[Config]().Fields() {
		k := &key{name: field.Name, typ: field.Type, tag: field.Tag, ignored: field.Tag.Get("ignored") != ""}
		if names := k.list("env"); names != nil && k.tag.Get("json") == "" {
			k.path = names[0]
			keys = append(keys, k)
		}
	}
	return keys
})

func (k *key) member(name string) *key {
	for _, m := range k.keys {
		if m.name == name {
			return m
		}
	}
	return k.each
}

// short is the member that a plain value stands for, if the object has one.
func (k *key) short() *key {
	for _, m := range k.keys {
		if m.tag.Get("short") != "" {
			return m
		}
	}
	return nil
}

// leaves lists the keys that are layered whole: plain values, lists and free objects.
func (k *key) leaves() (leaves []*key) {
	if k.keys == nil {
		return []*key{k}
	}
	for _, m := range k.keys {
		leaves = append(leaves, m.leaves()...)
	}
	return leaves
}

func (k *key) list(tag string) []string {
	switch value := k.tag.Get(tag); value {
	case "":
		return nil
	case "RUNNERS":
		return agent.Names()
	default:
		return strings.Split(value, ",")
	}
}

func (k *key) credential() bool { return k.typ == reflect.TypeFor[text.Secret]() }
