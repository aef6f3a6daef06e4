package flight

import (
	"strings"

	"go.yaml.in/yaml/v4"

	"bureau/pkg/markdown"
)

// section is the text before the first H2, or one H2 and what follows it.
type section struct {
	title   string
	line    int
	options []*yaml.Node // keys and values, so that they are read as front matter is
	prose   []string     // lines, from the first that is not blank
}

func (s *section) text() string { return strings.TrimSpace(strings.Join(s.prose, "")) }

// sections gives the flight's introduction, and then a section for each step.
func (p parser) sections() []*section {
	intro := &section{}
	sections, current := []*section{intro}, intro
	lines := markdown.Lines(p.body)
	for _, line := range lines {
		number := p.bodyLine + line.Number - 1
		switch {
		case line.Level == 2 && len(sections) > maxSteps:
			p.fail(number, "more than %d steps; split the flight", maxSteps)
			return sections
		case line.Level == 2:
			current = &section{title: fold(line.Title), line: number}
			sections = append(sections, current)
		case line.Level == 1 && current == intro && intro.title == "":
			intro.title = line.Title
		case current != intro && !line.InCode() && p.takeOption(current, line.Text, number):
		case current.prose != nil || strings.TrimSpace(line.Text) != "":
			current.prose = append(current.prose, line.Text)
		}
	}
	if last := len(lines) - 1; last >= 0 && lines[last].InCode() && !lines[last].Closes {
		p.fail(p.bodyLine+lines[last].Fence-1, "this code block does not end, and would hide the steps below it; close it")
	}
	return sections
}

// takeOption adds a line such as "> model: opus" to a step's options. It
// reports false for a line that belongs to the prompt.
func (p parser) takeOption(s *section, line string, number int) bool {
	quotation, quoted := strings.CutPrefix(strings.TrimSpace(line), ">")
	if !quoted {
		return false
	}
	abovePrompt := s.prose == nil
	key, value, hasValue := strings.Cut(quotation, ":")
	key = fold(key)
	known := p.options(&Step{})[key] != nil || unsupported[key] != ""
	// Once the prompt has begun, "> Note: ..." is a quotation in it, not a misspelt option.
	misspelt := abovePrompt && !strings.Contains(key, " ")
	if hasValue && (known || misspelt) {
		s.options = append(s.options, &yaml.Node{Value: key, Line: number}, &yaml.Node{Kind: yaml.ScalarNode, Value: value, Line: number})
		return true
	}
	return abovePrompt && quotation == "" // a bare ">" spaces the options out
}
