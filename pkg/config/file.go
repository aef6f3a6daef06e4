package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bureau/pkg/text"
)

const maxFileSize = 1 << 20

// ReadText reads a small file, without its byte order mark.
func ReadText(path string) ([]byte, error) { return readUpTo(path, maxFileSize) }

func readUpTo(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB; check that it is the right file", path, limit>>20)
	}
	return data, err
}

// reader walks the JSON beside the schema, so that each error has a position.
// Viper alone would convert wrong types silently and lose the case of repo.env.
type reader struct {
	*json.Decoder
	path string
	data []byte
	*parsed
}

// parsed is a file as viper takes it: validated, and with shorthands written out.
type parsed struct {
	values   map[string]any
	bash     map[string]any // the keys of bash Bureau, by path
	warnings []string
}

func readFile(root *key, path string) (parsed, error) {
	data, err := ReadText(path)
	if err != nil {
		return parsed{}, err
	}
	return parseFile(root, path, data)
}

func parseFile(root *key, path string, data []byte) (file parsed, err error) {
	file.bash = map[string]any{}
	r := reader{json.NewDecoder(bytes.NewReader(data)), path, data, &file}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return file, fmt.Errorf("%s: %w; the file must be plain JSON, with no comments or trailing commas", r.position(bad.Offset), bad)
	}
	r.UseNumber()
	if first, _ := r.Token(); first != json.Delim('{') {
		return file, r.errorf("the file must hold %s", root.expected())
	}
	values, err := r.object(root)
	file.values = values
	return file, err
}

// position gives file:line:column of the byte before offset.
func (r reader) position(offset int64) string {
	before := r.data[:max(offset-1, 0)]
	return fmt.Sprintf("%s:%d:%d", r.path, bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
}

func (r reader) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", r.position(r.InputOffset()), fmt.Sprintf(format, args...))
}

// value reads the next value as k. It gives nil for one that counts as absent.
func (r reader) value(k *key) (any, error) {
	if k.takesAny {
		return nil, r.keepForBash(k)
	}
	token, _ := r.Token() // the syntax is known to be good
	switch {
	case token == nil, token == "null": // bash Bureau wrote a missing value as "null"
		return nil, nil
	case token == json.Delim('{') && k.isVariableList():
		return r.variables(k)
	case token == json.Delim('{') && k.bashOnly:
		_, err := r.object(k)
		return nil, err
	case token == json.Delim('{') && k.jsonType == "object":
		return r.object(k)
	case token == json.Delim('[') && k.jsonType == "array":
		return r.array(k)
	case k.shorthand != nil:
		value, err := r.scalar(k.shorthand, k.path, token)
		return map[string]any{k.shorthand.name: value}, err
	}
	return r.scalar(k, k.path, token)
}

func (r reader) keepForBash(k *key) error {
	var value any
	err := r.Decode(&value)
	isBlank := value == "" && k.path != mergeMode // where any value but "auto" forbids merging
	if isAbsent := value == nil || value == "null" || isBlank; !isAbsent {
		r.bash[k.path] = value
	}
	return err
}

// scalar parses a token as k, and calls it path in an error.
func (r reader) scalar(k *key, path string, token json.Token) (any, error) {
	s, quoted := token.(string)
	if isBlank := quoted && strings.TrimSpace(s) == ""; isBlank && k.jsonType == "string" {
		if strings.HasSuffix(path, "_cmd") {
			return "", nil // an empty command turns detection off
		}
		return nil, nil
	}
	value, err := k.parse(token)
	if err != nil {
		return nil, r.errorf("%s %v", displayPath(path), err)
	}
	if k.unquoted && value == false && token != false { // as bash Bureau reads it
		r.warnings = append(r.warnings, r.errorf("%s stays on, since only false turns it off; write that, without quotes", path).Error())
		return true, nil
	}
	return value, nil
}

func displayPath(path string) string { return strings.ReplaceAll(path, ".*", "[]") }

func (r reader) object(k *key) (map[string]any, error) {
	object := map[string]any{}
	if k.shorthand != nil && k.shorthand.jsonType == "boolean" {
		object[k.shorthand.name] = true // an object is on unless it says otherwise
	}
	for r.More() {
		token, _ := r.Token()
		name := strings.ToLower(strings.TrimSpace(token.(string)))
		member := k.member(name)
		if member == nil || strings.Contains(name, ".") {
			return nil, r.unknownKey(k, text.Line(name, 60))
		}
		value, err := r.value(member)
		if err != nil {
			return nil, err
		}
		object[name] = value // of two equal keys, the last counts
		if value == nil {
			delete(object, name)
		}
	}
	_, err := r.Token()
	return object, err
}

func (r reader) array(k *key) (any, error) {
	items := []any{}
	for r.More() {
		item, err := r.value(k.item)
		if err != nil {
			return nil, err
		}
		if item == nil { // dropping it could empty a list that narrows who is trusted
			return nil, r.errorf("%s has an empty item; fill it in or remove it", k.path)
		}
		items = append(items, item)
	}
	_, err := r.Token()
	return items, err
}

// variables reads {NAME: value} as a list of NAME=value.
func (r reader) variables(k *key) (any, error) {
	items := []any{}
	for r.More() {
		name, _ := r.Token()
		value, _ := r.Token()
		if _, nested := value.(json.Delim); nested || value == nil {
			return nil, r.errorf("each value in %s must be %s", k.path, k.item.expected())
		}
		item, err := r.scalar(k.item, k.path, fmt.Sprintf("%s=%v", name, value))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := r.Token()
	return items, err
}

// unknownKey suggests the most similar key, which may be in another section.
func (r reader) unknownKey(parent *key, name string) error {
	if parent.item != nil {
		return r.errorf("the name %q in %s has a dot; choose one without", name, parent.path)
	}
	candidates := slices.Concat(parent.members, parent.bashMembers)
	for _, section := range fileKeys().members {
		candidates = append(append(candidates, section), section.members...)
	}
	distance := func(k *key) int {
		if parent.member(k.name) == k {
			return levenshtein.ComputeDistance(name, k.name)
		}
		return 2 * min(levenshtein.ComputeDistance(name, k.name), levenshtein.ComputeDistance(name, k.path))
	}
	nearest := slices.MinFunc(candidates, func(a, b *key) int { return distance(a) - distance(b) })
	return r.errorf("unknown key %q; did you mean %q?", displayPath(strings.TrimPrefix(parent.path+"."+name, ".")), displayPath(nearest.path))
}
