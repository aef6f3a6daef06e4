package config

import (
	"regexp"
	"sync"
)

// This file finds the entries of .env that stand inside shell code. Prose may
// begin with "if" or "for" too, so a block counts only once all its words are there.

type blockKind struct{ head, body, end *regexp.Regexp }

var blockKinds = sync.OnceValue(func() (kinds [4]blockKind) {
	const ends = `\s*(?:$|[;#<>|&])`
	for i, words := range [...][3]string{
		{`^if\s`, `(?:^|;)\s*then(?:\s|$)`, `(?:^|;)\s*fi` + ends},
		{`^(?:for|while|until)\s`, `;\s*do(?:\s|$)|^do(?:\s*(?:#|$)|\s.*[=;$])`, `(?:^|;)\s*done` + ends},
		{`^case\s`, `^case\s.*\$.*\sin(?:\s|$)|^in$`, `(?:^|;)\s*esac` + ends},
		{`(?:^|\)|&&|\|\||^function\s.*)\s*\{$`, ``, `^\}|;\s*\}` + ends},
	} {
		kinds[i] = blockKind{regexp.MustCompile(words[0]), regexp.MustCompile(words[1]), regexp.MustCompile(words[2])}
	}
	return kinds
})

// A block is a range of entries.
type block struct {
	start, end int
	hasBody    bool // its "then" or "do" was seen
}

type blocks struct {
	open   [4][]block // by kind, so that only its own word closes one
	closed []block    // the outermost
}

// track opens and closes blocks for a line of shell code. next is the index of the entry after that line.
func (b *blocks) track(code string, next int) {
	for i, kind := range blockKinds() {
		if kind.head.MatchString(code) {
			b.open[i] = append(b.open[i], block{start: next})
		}
		last := len(b.open[i]) - 1
		if last < 0 {
			continue
		}
		inner := &b.open[i][last]
		inner.hasBody = inner.hasBody || kind.body.MatchString(code)
		if inner.hasBody && kind.end.MatchString(code) {
			for len(b.closed) > 0 && b.closed[len(b.closed)-1].start >= inner.start {
				b.closed = b.closed[:len(b.closed)-1]
			}
			b.closed, b.open[i] = append(b.closed, block{start: inner.start, end: next}), b.open[i][:last]
		}
	}
}
