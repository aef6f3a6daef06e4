package proof

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"bureau/pkg/text"
)

// mutant is a product file with some of its changed lines replaced.
type mutant struct {
	path       string
	lines      []string // of the whole file
	start, end int
	with       string
	isPutBack  bool // with is what the base has there
}

func (m mutant) layout() Layout {
	return Layout{m.path: {Text: strings.Join(m.lines[:m.start], "") + m.with + strings.Join(m.lines[m.end:], "")}}
}

func (m mutant) String() string {
	brief := func(code string) string { return text.Line(strings.Join(strings.Fields(code), " "), 110) }
	place, was := fmt.Sprintf("%s:%d: ", m.path, m.start+1), brief(strings.Join(m.lines[m.start:m.end], ""))
	switch {
	case !m.isPutBack:
		return place + was + " → " + brief(m.with)
	case m.with == "":
		return place + was + " → removed"
	}
	return place + cmp.Or(was, "(deleted)") + " → as on the base: " + brief(m.with)
}

func describe(survivors []mutant) (lines []string) {
	slices.SortStableFunc(survivors, func(a, b mutant) int { return cmp.Or(strings.Compare(a.path, b.path), a.start-b.start) })
	for _, m := range survivors {
		lines = append(lines, m.String())
	}
	return lines
}

// mutantsOf lists the mutants so that any first few are spread over files, hunks and lines. The order is always the same.
func mutantsOf(changed files) []mutant {
	if shipped := changed.where(func(f *file) bool { return !accompanies().MatchString(f.path) }); len(shipped) > 0 {
		changed = shipped
	}
	var byFile [][]mutant
	for _, f := range changed {
		isText := !strings.Contains(f.head+f.base, "\x00")
		if f.inHead && isText && !generated().MatchString(f.head[:min(len(f.head), 500)]) {
			byFile = append(byFile, mutantsOfFile(f))
		}
	}
	return interleave(byFile)
}

// accompanies matches benchmarks and examples, which tests rightly leave alone.
var accompanies = text.LazyRegexp(`^(bench(marks?)?|_?examples?)/|\.bench\.\w+$`)

var generated = text.LazyRegexp(`Code generated .* DO NOT EDIT|@generated`)

func mutantsOfFile(f *file) []mutant {
	base, head := readSource(f.path, f.base), readSource(f.path, f.head)
	blankTests(f.path, f.base, base)
	tests := blankTests(f.path, f.head, head)
	var byHunk [][]mutant
	for _, h := range lcs.DiffLines(base.lines, head.lines) {
		before, after := base.code[h.Start:h.End], head.code[h.ReplStart:h.ReplEnd]
		if meaning(f.path, before, base.bare[h.Start:h.End]) == meaning(f.path, after, head.bare[h.ReplStart:h.ReplEnd]) {
			continue
		}
		var byLine [][]mutant
		for i := h.ReplStart; i < h.ReplEnd; i++ {
			var ofLine []mutant
			for _, line := range mutateLine(languageOf(f.path), head.lines[i], head.bare[i]) {
				ofLine = append(ofLine, mutant{f.path, head.lines, i, i + 1, line, false})
			}
			byLine = append(byLine, ofLine)
		}
		hunk := interleave(byLine)
		touchesTests := slices.ContainsFunc(tests, func(b block) bool { return b.start < h.ReplEnd && h.ReplStart < b.end })
		if f.inBase && !touchesTests && slices.ContainsFunc(slices.Concat(before, after), isBehaviour) {
			putBack := mutant{f.path, head.lines, h.ReplStart, h.ReplEnd, strings.Join(base.lines[h.Start:h.End], ""), true}
			hunk = slices.DeleteFunc(hunk, func(m mutant) bool { return m.with == putBack.with })
			hunk = slices.Insert(hunk, min(1, len(hunk)), putBack)
		}
		byHunk = append(byHunk, hunk)
	}
	return interleave(byHunk)
}

// blankTests makes a file's inline tests read as comments.
func blankTests(name, content string, s source) []block {
	blocks := inlineTests(name, content)
	for _, b := range blocks {
		for i := b.start; i < b.end; i++ {
			s.code[i], s.bare[i] = "", ""
		}
	}
	return blocks
}

// interleave takes one from each group in turn. The groups are shuffled by a hash, so that the top of a large change gets no more than its end.
func interleave(groups [][]mutant) (all []mutant) {
	groups = slices.DeleteFunc(groups, func(g []mutant) bool { return len(g) == 0 })
	hash := func(g []mutant) uint32 { return crc32.ChecksumIEEE(fmt.Append(nil, g[0].path, g[0].start)) }
	slices.SortStableFunc(groups, func(a, b []mutant) int { return cmp.Compare(hash(a), hash(b)) })
	for round := 0; len(groups) > 0; round++ {
		for _, g := range groups {
			all = append(all, g[round])
		}
		groups = slices.DeleteFunc(groups, func(g []mutant) bool { return len(g) == round+1 })
	}
	return all
}
