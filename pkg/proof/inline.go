package proof

import (
	"slices"
	"strings"

	"bureau/pkg/text"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// This file separates the tests that stand inside a source file from its product
// code: Rust's test items and documented examples, and Python's doctests.

// block is a run of lines that are a test.
type block struct {
	start, end int
	belongsTo  int // the line that it documents, as an offset from the block: -1 before, 1 after, or 0 for none
}

var (
	rustTestItem = text.LazyRegexp(`^\s*#\[(cfg\((all\()?test\b|(\w+::)?test\b)`)
	rustDoc      = text.LazyRegexp(`^\s*//[/!]`)
)

func inlineTests(name, text string) (blocks []block) {
	switch languageOf(name) {
	case rust:
		return rustTests(readSource(name, text))
	case python:
		if !strings.Contains(text, ">>>") {
			return nil
		}
		for _, match := range python.tokens().FindAllStringSubmatchIndex(text, -1) {
			token := strings.TrimSpace(text[match[0]:match[1]])
			if isDocstring := match[2] >= 0 && token[0] != '#'; isDocstring && strings.Contains(token, ">>>") {
				blocks = append(blocks, block{strings.Count(text[:match[0]], "\n"), strings.Count(text[:match[1]], "\n") + 1, -1})
			}
		}
	}
	return blocks
}

func rustTests(s source) (blocks []block) {
	for start := 0; start < len(s.lines); {
		end := start + 1
		switch {
		case rustTestItem().MatchString(s.bare[start]):
			end = endOfItem(s.bare, start)
			for start > 0 && strings.HasPrefix(strings.TrimSpace(s.bare[start-1]), "#[") { // such as #[ignore]
				start--
			}
			blocks = append(blocks, block{start, end, 0})
		case rustDoc().MatchString(s.lines[start]):
			for end < len(s.lines) && rustDoc().MatchString(s.lines[end]) {
				end++
			}
			if strings.Contains(strings.Join(s.lines[start:end], ""), "```") {
				blocks = append(blocks, block{start, end, 1})
			}
		}
		start = end
	}
	return blocks
}

func endOfItem(bare []string, start int) int {
	depth := 0
	for i := start; i < len(bare); i++ {
		depth += strings.Count(bare[i], "{") - strings.Count(bare[i], "}")
		if depth <= 0 && strings.ContainsAny(bare[i], "};") {
			return i + 1
		}
	}
	return len(bare)
}

// inlineTest is a block's text, and how many lines of product code precede it.
type inlineTest struct {
	text      string
	at        int
	belongsTo int
}

func separate(name, text string) (code []string, tests []inlineTest) {
	lines, next := splitLines(text), 0
	for _, b := range inlineTests(name, text) {
		b.start = max(b.start, next)
		code = append(code, lines[next:b.start]...)
		tests = append(tests, inlineTest{strings.TrimSuffix(strings.Join(lines[b.start:b.end], ""), "\n") + "\n", len(code), b.belongsTo})
		next = b.end
	}
	return append(code, lines[next:]...), tests
}

func withoutTests(name, text string) string {
	code, _ := separate(name, text)
	return strings.Join(code, "")
}

func (f *file) hasChangedInlineTests() bool {
	if f.role != product {
		return false
	}
	_, before := separate(f.path, f.base)
	_, after := separate(f.path, f.head)
	return !slices.EqualFunc(before, after, func(a, b inlineTest) bool { return a.text == b.text })
}

// graft gives the product code of one version of a file with the tests of another.
func graft(name, codeFrom, testsFrom string) string {
	code, _ := separate(name, codeFrom)
	other, tests := separate(name, testsFrom)
	hunks := lcs.DiffLines(other, code)
	// find gives the place in code of a line of other.
	find := func(line int) (at int, exists bool) {
		shift := 0
		for _, h := range hunks {
			switch {
			case line >= h.End:
				shift = h.ReplEnd - h.End
			case line >= h.Start:
				return min(h.ReplStart+line-h.Start, max(h.ReplEnd-1, h.ReplStart)), h.ReplEnd > h.ReplStart
			}
		}
		return line + shift, true
	}
	before := make([]string, len(code)+1)
	for _, t := range tests {
		at, exists := find(t.at)
		switch {
		case t.belongsTo < 0 && t.at == 0:
			at, exists = 0, true
		case t.belongsTo < 0:
			at, exists = find(t.at - 1)
			at++
		case t.belongsTo == 0 && strings.TrimLeft(t.text, " \t") == t.text: // an item at the top level can stand anywhere
			at = len(code)
		}
		if exists || t.belongsTo == 0 { // an example goes with what it documents
			before[min(at, len(code))] += t.text
		}
	}
	var b strings.Builder
	for i, line := range code {
		b.WriteString(before[i] + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String() + before[len(code)]
}
