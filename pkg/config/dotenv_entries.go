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
}

type entryPatterns struct {
	assignment, quoted, commandWord, opensBlock, closesBlock *regexp.Regexp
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
		opensBlock:  regexp.MustCompile(`^(?:if|for|while|until|case)\s|\{$`),
		closesBlock: regexp.MustCompile(`(?:^|;)\s*(?:fi|done|esac|\})\s*(?:$|[;#<>|])`),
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
	return s.entries
}

type splitter struct {
	entries    []entry
	openBlocks []int // for each if or loop that is open, the index of its first entry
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
	s.entries = append(s.entries, entry{line: number, name: name, value: value})
	return end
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
	if patterns().opensBlock.MatchString(code) {
		s.openBlocks = append(s.openBlocks, len(s.entries))
	}
	// A block counts once it closes, since a line of prose may begin with "if" too.
	if last := len(s.openBlocks) - 1; last >= 0 && patterns().closesBlock.MatchString(code) {
		for i := s.openBlocks[last]; i < len(s.entries); i++ {
			s.entries[i].fault = errShellCode
		}
		s.openBlocks = s.openBlocks[:last]
	}
}
