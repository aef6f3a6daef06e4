package flight

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

const maxFileSize = 256 << 10

// document is Markdown with front matter. It keeps its first fault, so that
// the code that reads it need not stop to check after each value.
type document struct {
	file     string
	front    *yaml.Node // nil if there is none
	body     string
	bodyLine int // the line of the file on which the body begins
	err      error
}

func open(file string, data []byte) *document {
	d := &document{file: file, bodyLine: 1}
	if len(data) > maxFileSize {
		d.fail(1, "the file is larger than 256 KiB; shorten it")
		return d
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n")
	isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	start := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 || strings.TrimSpace(lines[start]) != "---" {
		d.body = strings.Join(lines, "\n")
		return d
	}
	lines[start] = "" // kept as a blank, so that YAML counts lines as the file does
	end := slices.IndexFunc(lines, isRule)
	if end < 0 {
		d.fail(start+1, "the front matter does not end; close it with a line of ---")
		return d
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(lines[:end], "\n")), &root); err != nil {
		line, cause := start+1, err.Error()
		if located, ok := errors.AsType[*yaml.LoadError](err); ok {
			line, cause = cmp.Or(located.ContextMark.Line, located.Mark.Line, line), located.Message
		}
		d.fail(line, "the front matter is not valid YAML: %s", cause)
	} else if len(root.Content) > 0 {
		d.front = root.Content[0]
	}
	d.body, d.bodyLine = strings.Join(lines[end+1:], "\n"), end+2
	return d
}

func (d *document) fail(line int, format string, args ...any) {
	if d.err == nil {
		d.err = fault.BadConfig.Errorf("%s:%d: %s", d.file, line, text.Line(fmt.Sprintf(format, args...), 400))
	}
}

// unknown reports a name that is not among the known ones, with the nearest that is.
func (d *document) unknown(line int, kind, name string, known []string) {
	if d.err != nil {
		return
	}
	name = text.Line(name, 60)
	if len(known) == 0 {
		d.fail(line, "unknown %s %q; remove it", kind, name)
		return
	}
	slices.Sort(known)
	d.fail(line, "unknown %s %q; did you mean %q?", kind, name, slices.MinFunc(known, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	}))
}

// fields says what to do with each key of a mapping.
type fields map[string]func(value *yaml.Node)

// unsupported gives the reason for each key of Murmur's flight format that bureau refuses.
var unsupported = map[string]string{
	"dequeue_strategy": "tickets go in the order of the route",
	"daemon":           "a flight works on one ticket and ends",
}

func (d *document) mapping(node *yaml.Node, known fields) {
	if node == nil || node.Tag == "!!null" {
		return
	}
	if node.Kind != yaml.MappingNode {
		d.fail(node.Line, "expected lines of the form key: value")
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, line := fold(pair[0].Value), pair[0].Line
		switch {
		case seen[name]:
			d.fail(line, "%s is given twice; keep one", name)
		case known[name] != nil:
			known[name](pair[1])
		case unsupported[name] != "":
			d.fail(line, "%s is not supported, since %s; remove it", name, unsupported[name])
		default:
			d.unknown(line, "key", name, slices.Collect(maps.Keys(known)))
		}
		seen[name] = true
	}
}

func (d *document) word(into *string) func(*yaml.Node) {
	return func(node *yaml.Node) {
		if node.Kind != yaml.ScalarNode {
			d.fail(node.Line, "expected one plain value")
		} else if node.Tag != "!!null" {
			*into = strings.TrimSpace(node.Value)
		}
	}
}

func (d *document) number(into *int, least int) func(*yaml.Node) {
	return func(node *yaml.Node) {
		n, err := strconv.Atoi(strings.TrimSpace(node.Value))
		*into = n
		if err != nil || n < least {
			d.fail(node.Line, "expected a whole number, %d or more", least)
		}
	}
}

// list takes a YAML list, or names separated by commas.
func (d *document) list(into *[]string) func(*yaml.Node) {
	return func(node *yaml.Node) {
		var item string
		if node.Kind == yaml.SequenceNode {
			for _, child := range node.Content {
				d.word(&item)(child)
				*into = append(*into, item)
			}
			return
		}
		d.word(&item)(node)
		for name := range strings.SplitSeq(item, ",") {
			if name = strings.TrimSpace(name); name != "" {
				*into = append(*into, name)
			}
		}
	}
}

// fold normalizes a name: lower case, with single spaces.
func fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }
