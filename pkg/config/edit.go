package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"bureau/pkg/fault"
)

// A Change is one edit of the file. Its key is a path such as
// "linear.teams.0.key", and whatever that passes through is created.
type Change struct {
	key   string
	apply func(*hujson.Value) error
}

// Set replaces the value at key.
func Set(key string, value any) Change {
	return Change{key, func(at *hujson.Value) error {
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		if s, ok := value.(string); ok { // json would escape the && of a command
			data = hujson.String(s)
		}
		parsed, err := hujson.Parse(data)
		at.Value = parsed.Value
		return err
	}}
}

// Turn switches a stage on or off, and keeps whatever else its object holds.
func Turn(key string, on bool) Change {
	return Change{key, func(at *hujson.Value) (err error) {
		if _, isObject := at.Value.(*hujson.Object); isObject {
			at, err = descend(at, []string{"enabled"}, " ")
		}
		if err == nil {
			at.Value = hujson.Bool(on)
		}
		return err
	}}
}

// Append adds to the list at key each item that it lacks, in any letter case.
func Append(key string, items ...string) Change {
	return Change{key, func(at *hujson.Value) error {
		list, err := container(at, &hujson.Array{})
		for _, item := range items {
			if err == nil && !slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return equalsFold(v, item) }) {
				list.Elements = append(list.Elements, hujson.Value{BeforeExtra: gap(list.Elements), Value: hujson.String(item)})
			}
		}
		return err
	}}
}

// Edit changes the file at path atomically, and creates it if there is none.
// The operator's other keys, their order and their layout stay as they are.
func Edit(path string, changes ...Change) error {
	data, changed, err := Edited(path, changes...)
	if err != nil || !changed {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := renameio.WriteFile(path, data, 0o644); err != nil { // an existing file keeps its mode
		return fault.BadConfig.Errorf("write %s: %w", path, err)
	}
	return nil
}

// Edited gives what Edit would write. It refuses a result that would not load.
func Edited(path string, changes ...Change) (data []byte, changed bool, err error) {
	keys := fileKeys()
	if _, err = readFile(keys, path); errors.Is(err, fs.ErrNotExist) {
		data, err = []byte("{}\n"), nil
	} else if err == nil {
		data, err = ReadText(path)
	}
	if err != nil {
		return nil, false, fault.BadConfig.Wrap(err)
	}
	root, err := hujson.Parse(data)
	if err != nil {
		return nil, false, fault.BadConfig.Errorf("%s: %w", path, err)
	}
	newline := "\n"
	if bytes.Contains(data, []byte("\r\n")) {
		newline = "\r\n"
	}
	for _, change := range changes {
		at, err := descend(&root, strings.Split(change.key, "."), newline)
		if err == nil {
			err = change.apply(at)
		}
		if err != nil {
			return nil, false, fault.BadConfig.Errorf("%s: cannot set %s: %w; edit the file by hand", path, change.key, err)
		}
	}
	edited := root.Pack()
	if _, err := parseFile(keys, path, edited); err != nil {
		return nil, false, fault.BadConfig.Wrap(err)
	}
	return edited, !bytes.Equal(edited, data), nil
}

// descend finds the value at a path, which is null if it is new. margin is the
// line break and indentation of the line on which at begins.
func descend(at *hujson.Value, path []string, margin string) (*hujson.Value, error) {
	if len(path) == 0 {
		return at, nil
	}
	null := hujson.Literal("null")
	if index, err := strconv.ParseUint(path[0], 10, 16); err == nil {
		list, err := container(at, &hujson.Array{})
		if err != nil {
			return nil, err
		}
		for len(list.Elements) <= int(index) {
			list.Elements = append(list.Elements, hujson.Value{BeforeExtra: gap(list.Elements), Value: null})
		}
		return descend(&list.Elements[index], path[1:], marginOf(list.Elements[index], margin))
	}

	object, err := container(at, &hujson.Object{})
	if err != nil {
		return nil, err
	}
	var names []hujson.Value
	found := -1
	for i, member := range object.Members {
		names = append(names, member.Name)
		if equalsFold(member.Name, path[0]) {
			found = i // of two equal keys, the last counts
		}
	}
	if found < 0 {
		name := hujson.Value{BeforeExtra: gap(names), Value: hujson.String(path[0])}
		found = len(names)
		if found == 0 {
			name.BeforeExtra, object.AfterExtra = hujson.Extra(margin+"  "), hujson.Extra(margin)
		}
		object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: null}})
	}
	return descend(&object.Members[found].Value, path[1:], marginOf(object.Members[found].Name, margin))
}

// container gives the object or list that at holds. A null is first replaced with empty.
func container[T hujson.ValueTrimmed](at *hujson.Value, empty T) (T, error) {
	if equalsFold(*at, "null") {
		at.Value = empty
	}
	found, ok := at.Value.(T)
	if !ok {
		return found, fmt.Errorf("%.40s is in the way", strings.TrimSpace(at.String()))
	}
	return found, nil
}

// equalsFold reports whether v is a literal that reads word, ignoring case and outer spaces.
func equalsFold(v hujson.Value, word string) bool {
	literal, ok := v.Value.(hujson.Literal)
	return ok && strings.EqualFold(strings.TrimSpace(literal.String()), word)
}

// gap is the space before a new last item, which follows its neighbour's layout.
func gap(items []hujson.Value) hujson.Extra {
	if len(items) == 0 {
		return nil
	}
	return hujson.Extra(marginOf(items[len(items)-1], " "))
}

// marginOf is the line break and indentation before v, if it begins a line.
func marginOf(v hujson.Value, otherwise string) string {
	space := string(v.BeforeExtra)
	for _, newline := range []string{"\r\n", "\n"} {
		if start := strings.LastIndex(space, newline); start >= 0 {
			return space[start:]
		}
	}
	return otherwise
}
