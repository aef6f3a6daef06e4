// Package text keeps words from tickets, agents and logs as words: short
// enough for their place, free of secrets, and unable to act as markup.
package text

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Head keeps the first limit bytes of s, and says how much it cut.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return fmt.Sprintf("%s\n[%d bytes cut]", strings.ToValidUTF8(s[:limit], ""), len(s)-limit)
}

// Tail keeps the last limit bytes of s, and says how much it cut.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return fmt.Sprintf("[%d bytes cut]\n%s", len(s)-limit, strings.ToValidUTF8(s[len(s)-limit:], ""))
}

// End is a writer that keeps the end of a program's output, where the reason usually is.
type End []byte

func (e *End) Write(p []byte) (int, error) {
	*e = append(*e, p...)
	*e = (*e)[max(0, len(*e)-32<<10):]
	return len(p), nil
}

// Line folds s into one plain line of at most limit characters.
func Line(s string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(Plain(s)), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

var escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))`)

// Plain removes terminal escapes and control characters, except newline and tab.
func Plain(s string) string {
	if strings.Contains(s, "\x1b") { // a replacement copies s even if nothing matches
		s = escapes.ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}

// Joiner is the word joiner. It cannot be seen, and it breaks any pattern that it stands in.
const Joiner = "\u2060"

var markers = strings.NewReplacer("<!--", "<! --", "bureau-record", "bureau"+Joiner+"-record")

// Unmarked breaks every HTML comment opener, and the word that opens a
// record's machine part, so that s cannot form a marker.
func Unmarked(s string) string { return markers.Replace(Plain(s)) }

// Fence puts s in a Markdown code block that s cannot close. Inside one,
// nothing mentions a person or forms a marker.
func Fence(info, s string) string { return Block(info, Unmarked(s)) }

// Block is a Fence for an agent, which must see HTML comments as they are.
func Block(info, s string) string {
	s = strings.Trim(Plain(s), "\n")
	longest, run := 2, 0
	for _, r := range s {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + info + "\n" + s + "\n" + fence
}
