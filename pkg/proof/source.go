package proof

import (
	"path"
	"regexp"
	"strings"

	"bureau/pkg/text"
)

// This file tells code from comments and strings. It needs no parser, since a mistake costs only a mutant.

const (
	slashComments = `//[^\n]*|/\*(?s:.*?)\*/`
	hashComments  = `(?m:^|[ \t])#[^\n]*`
	docstrings    = `(?m:^)[ \t]*r?(?:"""(?s:.*?)"""|'''(?s:.*?)''')`
	quotedStrings = `"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	rustStrings   = `r#"(?s:.*?)"#|"(?s:\\.|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\\n])'`
)

// language is how to read a family of source files.
type language struct {
	extensions string
	tokens     func() *regexp.Regexp // matches a comment in its first group, or else a string
}

func newLanguage(extensions, comments, literals string) *language {
	return &language{extensions, text.LazyRegexp("(" + comments + ")|" + literals)}
}

var (
	golang = newLanguage(".go", slashComments, quotedStrings+"|`[^`]*`")
	rust   = newLanguage(".rs", slashComments, rustStrings)
	python = newLanguage(".py", docstrings+"|"+hashComments, quotedStrings)
	shell  = newLanguage(".sh .bash .bats", hashComments, quotedStrings)

	languages = []*language{
		golang, rust, python, shell,
		newLanguage(".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte", slashComments, quotedStrings+"|`(?:\\\\.|[^`\\\\])*`"),
		newLanguage(".java .kt .scala .groovy .cs .swift .dart .php .zig .c .h .cc .cpp .hpp .m", slashComments, quotedStrings),
		newLanguage(".rb .ex .exs .pl .pm .r .jl .cr", hashComments, quotedStrings),
	}
)

// languageOf is nil for data, and for code in any other language.
func languageOf(file string) *language {
	ext := strings.ToLower(path.Ext(file))
	for _, l := range languages {
		if ext != "" && strings.Contains(l.extensions+" ", ext+" ") {
			return l
		}
	}
	return nil
}

// source is a file's lines in three forms, each with the same offsets.
type source struct {
	lines []string
	code  []string // with comments blanked
	bare  []string // and with what stands inside strings hidden
}

func readSource(file, text string) source {
	code, bare := []byte(text), []byte(text)
	if l := languageOf(file); l != nil {
		for _, match := range l.tokens().FindAllStringSubmatchIndex(text, -1) {
			start, end := match[0], match[1]
			switch isComment := match[2] >= 0; {
			case !isComment:
				fill(bare[start+1:end-1], '_')
			case strings.HasPrefix(text[start:], "//go:"): // a directive
				fill(bare[start:end], '_')
			default:
				fill(code[start:end], ' ')
				fill(bare[start:end], ' ')
			}
		}
	}
	return source{splitLines(text), splitLines(string(code)), splitLines(string(bare))}
}

func fill(text []byte, with byte) {
	for i := range text {
		if text[i] != '\n' {
			text[i] = with
		}
	}
}

func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, line)
	}
	return lines
}

// meaning is the same for code that differs only in comments and spacing.
func meaning(file string, code, bare []string) string {
	l := languageOf(file)
	if l == nil {
		return strings.Join(code, "")
	}
	var b strings.Builder
	for i, line := range code {
		if spacingCounts := l == python || l == shell; spacingCounts {
			if line = strings.TrimRight(line, " \t\r\n"); line != "" {
				b.WriteString(line + "\n")
			}
			continue
		}
		for at := range len(line) {
			if !strings.ContainsRune(" \t\r\n", rune(bare[i][at])) {
				b.WriteByte(line[at])
			}
		}
	}
	return b.String()
}

func sameMeaning(file, a, b string) bool {
	x, y := readSource(file, a), readSource(file, b)
	return meaning(file, x.code, x.bare) == meaning(file, y.code, y.bare)
}

// importLine matches a line that only brings in another file or package, or names its own.
var importLine = text.LazyRegexp(`^\s*(?:(?:import|from|use|using|package|source|require_relative|#include)\b|\. |.*\brequire ?[('"]|.*\bfrom ['"]|(?:[\w.]+ )?"[\w./-]+"\s*$)`)
