package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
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

// reader walks the JSON beside the tree of keys. Viper alone would convert
// wrong types silently, report no line, and lose the case of repo.env.
type reader struct {
	*json.Decoder
	path string
	data []byte
}

// readFile gives the file's values, checked and in their long form, as viper takes them.
func readFile(path string) (map[string]any, error) {
	data, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	r := reader{json.NewDecoder(bytes.NewReader(data)), path, data}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("%s: %w; the file must be plain JSON, with no comments or trailing commas", r.place(bad.Offset), bad)
	}
	r.UseNumber()
	if first, _ := r.Token(); first != json.Delim('{') {
		return nil, r.errorf("the file must hold %s", tree().kind())
	}
	return r.object(tree())
}

func (r reader) place(offset int64) string {
	before := r.data[:max(offset-1, 0)]
	return fmt.Sprintf("%s:%d:%d", r.path, bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
}

func (r reader) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", r.place(r.InputOffset()), fmt.Sprintf(format, args...))
}

// value reads the next value as k. It gives nil for one that counts as absent.
func (r reader) value(k *key) (any, error) {
	token, _ := r.Token() // the syntax is known to be good
	switch {
	case token == nil, token == "null": // bash Bureau wrote a missing value as "null"
		return nil, nil
	case token == json.Delim('{') && k.typ == reflect.TypeFor[Variables]():
		return r.variables(k)
	case token == json.Delim('{') && k.jsonType() == "object":
		return r.object(k)
	case token == json.Delim('[') && k.jsonType() == "array":
		return r.array(k)
	case k.short() != nil:
		value, err := r.plain(k.short(), k.path, token)
		return map[string]any{k.short().name: value}, err
	}
	return r.plain(k, k.path, token)
}

func (r reader) plain(k *key, path string, token json.Token) (any, error) {
	path = strings.ReplaceAll(path, ".*", "[]")
	s, quoted := token.(string)
	_, nested := token.(json.Delim)
	switch kind := k.jsonType(); {
	case nested, kind == "object", kind == "array", kind == "string" && !quoted:
		return nil, r.errorf("%s must be %s", path, k.kind())
	case kind == "string" && strings.TrimSpace(s) == "":
		if strings.HasSuffix(path, "_cmd") {
			return "", nil // an empty command turns detection off
		}
		return nil, nil
	}
	value, err := k.parse(fmt.Sprint(token))
	if err != nil {
		return nil, r.errorf("%s %v", path, err)
	}
	return value, nil
}

func (r reader) object(k *key) (map[string]any, error) {
	object := map[string]any{}
	if k.short() != nil && k.short().jsonType() == "boolean" {
		object[k.short().name] = true // an object is on unless it says otherwise
	}
	for r.More() {
		token, _ := r.Token()
		name := strings.ToLower(strings.TrimSpace(token.(string)))
		member := k.member(name)
		if member == nil || strings.Contains(name, ".") {
			return nil, r.unknown(k, text.Line(name, 60))
		}
		value, err := r.value(member)
		if err != nil {
			return nil, err
		}
		if object[name] = value; value == nil { // of two equal keys, the last counts
			delete(object, name)
		}
	}
	_, err := r.Token()
	return object, err
}

func (r reader) array(k *key) (any, error) {
	items := []any{}
	for r.More() {
		item, err := r.value(k.each)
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

func (r reader) variables(k *key) (any, error) {
	items := []any{}
	for r.More() {
		name, _ := r.Token()
		value, _ := r.Token()
		if _, nested := value.(json.Delim); nested || value == nil {
			return nil, r.errorf("each value in %s must be %s", k.path, k.each.kind())
		}
		item, err := r.plain(k.each, k.path, fmt.Sprintf("%s=%v", name, value))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := r.Token()
	return items, err
}

// unknown names the nearest right key, which may be in another section.
func (r reader) unknown(parent *key, name string) error {
	if parent.each != nil {
		return r.errorf("the name %q in %s has a dot; choose one without", name, parent.path)
	}
	candidates := slices.Clone(parent.keys)
	for _, section := range tree().keys {
		candidates = append(append(candidates, section), section.keys...)
	}
	distance := func(k *key) int {
		if slices.Contains(parent.keys, k) {
			return levenshtein.ComputeDistance(name, k.name)
		}
		return 2 * min(levenshtein.ComputeDistance(name, k.name), levenshtein.ComputeDistance(name, k.path))
	}
	nearest := slices.MinFunc(candidates, func(a, b *key) int { return distance(a) - distance(b) })
	show := strings.NewReplacer(".*", "[]").Replace
	return r.errorf("unknown key %q; did you mean %q?", show(strings.TrimPrefix(parent.path+"."+name, ".")), show(nearest.path))
}
