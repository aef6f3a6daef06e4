package config

import (
	"regexp"
	"strings"
	"sync"
)

// This file finds where each entry of .env begins and ends. Dotenv libraries
// give up on a whole file at its first odd line, so they get one entry at a time.

type entry struct {
	line  int
	name  string
	value string // as written, with its quotes and comment
	fault error

	quotedFrom int // if this line is inside another variable's quotes, the line on which they open
}

type entryPatterns struct {
	assignment, quoted, commandWord *regexp.Regexp
}

var patterns = sync.OnceValue(func() entryPatterns {
	const (
		space = `[ \t\x{a0}\x{feff}]*`
		// A quote closes a value only at the end of a line. So one that was left
		// open is not closed by the quote that opens a later value.
		single   = `'(?:[^']|'\\''|'"'"'|\\')*?'`
		double   = `"(?:[^"\\]|\\(?s:.))*"`
		backtick = "`[^`]*`"
		setters  = `(?:(?i:then|else|do|export|local|set|setenv|unset|declare|typeset|env)[\s:]+(?:-\w+\s+)*)*`
	)
	return entryPatterns{
		assignment:  regexp.MustCompile(`^` + space + `(?:(?i:export|readonly|declare -x)[ \t]+)?([\w.\[\]-]+)` + space + `(\+?=|:)`),
		quoted:      regexp.MustCompile(`^(\$?` + single + `|` + double + `|` + backtick + `)[ \t]*;?(?:[ \t]+#.*)?[ \t]*(?m:$)`),
		commandWord: regexp.MustCompile(`\$\{(\w+):?=|(?:^\W*|[;&|)]\s*|\{\s+)` + setters + `(\w+)`),
	}
})

func splitEntries(source string) []entry {
	var s splitter
	rest := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	for number := 1; rest != ""; {
		length := s.take(number, rest)
		number += strings.Count(rest[:length], "\n") + 1
		rest = rest[min(length+1, len(rest)):]
	}
	for _, block := range s.blocks.closed {
		for i := block.start; i < block.end; i++ {
			s.entries[i].fault = errShellCode
		}
	}
	return s.entries
}

type splitter struct {
	entries []entry
	blocks  blocks
}

// take adds the entry that source begins with, and gives its length.
func (s *splitter) take(number int, source string) int {
	line := firstLine(source)
	if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
		return len(line)
	}
	head := patterns().assignment.FindStringSubmatch(line)
	if head == nil {
		s.takeShellCode(number, strings.TrimSpace(line))
		return len(line)
	}
	name, start := head[1], len(head[0])
	if value := strings.TrimLeft(line[start:], " \t\u00a0"); !strings.HasPrefix(value, "#") {
		start = len(line) - len(value)
	}
	value := source[start : start+valueLength(source[start:])]
	end := start + len(value)
	if head[2] == "+=" {
		value = "${" + name + "}" + value
	}
	s.takeQuotedLines(number, value)
	s.entries = append(s.entries, entry{line: number, name: name, value: value})
	return end
}

// takeQuotedLines records each NAME=value line inside a multi-line value, so that
// bureau can say why NAME is unset. If the value's last line is a comment or an
// assignment, its quotes may be two stray apostrophes, as in A='tis and
// B=the Smiths'. The lines between are then ambiguous, and get a fault.
func (s *splitter) takeQuotedLines(number int, value string) {
	first, rest, _ := strings.Cut(value, "\n")
	last := rest[strings.LastIndexByte(rest, '\n')+1:]
	standsAlone := strings.HasPrefix(strings.TrimSpace(last), "#") || patterns().assignment.MatchString(last)
	isAmbiguous := standsAlone && len(strings.TrimSpace(first)) > 1 // a quote alone on its line is deliberate
	at := number
	for line := range strings.Lines(rest) {
		at++
		if head := patterns().assignment.FindStringSubmatch(line); head != nil {
			e := entry{line: at, name: head[1], value: strings.TrimSpace(line[len(head[0]):]), quotedFrom: number}
			if isAmbiguous && strings.HasSuffix(line, "\n") {
				e.fault = errInQuotes(number)
			}
			s.entries = append(s.entries, e)
		}
	}
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	return line
}

func valueLength(source string) int {
	if startsWithQuote(source) {
		if quoted := patterns().quoted.FindString(source); quoted != "" && !endsInOpeningQuote(quoted) {
			return len(quoted)
		}
	}
	end := len(firstLine(source))
	// A backslash joins lines in bash, but it also ends a Windows path.
	for end < len(source) && strings.HasSuffix(source[:end], `\`) {
		next := firstLine(source[end+1:])
		if next == "" || next[0] == '#' || patterns().assignment.MatchString(next) {
			break
		}
		end += 1 + len(next)
	}
	return end
}

// endsInOpeningQuote reports whether the last of several lines is NAME_X=" and
// so begins a value. Without an underscore it could be the end of some base64.
func endsInOpeningQuote(quoted string) bool {
	start := strings.LastIndexByte(quoted, '\n') + 1
	head := patterns().assignment.FindString(quoted[start:])
	return start > 0 && strings.Contains(head, "_") && startsWithQuote(quoted[start+len(head):])
}

func startsWithQuote(value string) bool {
	return strings.IndexAny(value, "'\"`") == 0 || strings.HasPrefix(value, "$'")
}

// takeShellCode marks each variable that the code might set, since only running it would tell its value.
func (s *splitter) takeShellCode(number int, code string) {
	if onlyExports := strings.HasPrefix(code, "export ") && !strings.Contains(code, "="); onlyExports {
		return
	}
	if !strings.HasPrefix(code, "//") && !strings.HasPrefix(code, ";") { // comments of other formats
		for _, match := range patterns().commandWord.FindAllStringSubmatch(code, -1) {
			s.entries = append(s.entries, entry{line: number, name: match[1] + match[2], fault: errShellCode})
		}
	}
	s.blocks.track(code, len(s.entries))
}
