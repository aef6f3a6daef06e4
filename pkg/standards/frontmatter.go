package standards

import (
	"strings"

	"go.yaml.in/yaml/v4"
)

// frontMatter has the only keys that are read. None can grant anything.
type frontMatter struct {
	Name, Description string
	Paths, Tools      list
	DisallowedTools   list `yaml:"disallowedTools"`
	OnlyForPeople     bool `yaml:"disable-model-invocation"`
}

// list is written as a sequence, or as one string with commas.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(l))
	}
	for item := range strings.SplitSeq(node.Value, ",") {
		*l = append(*l, strings.TrimSpace(item))
	}
	return nil
}

func parse(document string) (front frontMatter, body string) {
	rest, hasFront := strings.CutPrefix(document, "---\n")
	head, body, ends := strings.Cut(rest, "\n---")
	if !hasFront || !ends {
		return front, document
	}
	if yaml.Unmarshal([]byte(head), &front) != nil {
		// Claude Code takes a description with a bare colon, which YAML does not, so each line is read alone.
		for line := range strings.Lines(head) {
			if description, ok := strings.CutPrefix(line, "description:"); ok {
				front.Description = strings.TrimSpace(description)
			} else {
				_ = yaml.Unmarshal([]byte(line), &front)
			}
		}
	}
	return front, strings.TrimSpace(body)
}
