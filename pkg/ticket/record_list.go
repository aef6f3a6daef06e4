package ticket

import (
	"strconv"
	"strings"

	"bureau/pkg/text"
)

// list is a []string of a Detail. It is shown as a label and a code span for
// each item, and reads back exactly.
type list struct {
	label string
	items []string
}

// How long a list may be in a comment: a whole one, and one whose first items are enough.
const maxListBytes, maxSampleBytes = 12_000, 4000

// newList fits items into a comment. If keep is not 0, it leaves out all but
// the first. Otherwise each item counts, so it shortens the longest.
func newList(label string, items []string, keep int) list {
	l := list{label, make([]string, len(items))}
	for i, item := range items {
		l.items[i] = text.Redact(item)
	}
	if keep > 0 {
		l.items = l.items[:min(len(items), keep)]
		for len(l.String()) > maxSampleBytes {
			l.items = l.items[:len(l.items)-1]
		}
	}
	for each := 1000; each >= 20 && len(l.String()) > maxListBytes; each = each * 3 / 4 {
		for i, item := range l.items {
			l.items[i] = text.Line(item, each)
		}
	}
	return l
}

func (l list) String() string {
	spans := make([]string, len(l.items))
	for i, item := range l.items {
		spans[i] = literal(item)
	}
	return labelled(l.label) + " " + strings.Join(spans, ", ")
}

func parseList(line string) (items []string) {
	parts := strings.Split(line, "`")
	for i := 1; i < len(parts)-1; i += 2 {
		items = append(items, parseLiteral(parts[i]))
	}
	return items
}

// unsafeInSpan escapes what would end a code span, form a marker or be folded away.
var unsafeInSpan = strings.NewReplacer("`", `\x60`, "<!", `\x3c!`, InEveryRecord, `bureau\x2drecord`, "  ", ` \x20`)

// literal is any string as a code span. One that a span could not hold as it is, is quoted as in Go.
func literal(s string) string {
	quoted := unsafeInSpan.Replace(strconv.Quote(s))
	if s == "" || s != strings.TrimSpace(s) || quoted != `"`+s+`"` {
		s = quoted
	}
	return "`" + s + "`"
}

func parseLiteral(code string) string {
	if s, err := strconv.Unquote(code); err == nil && code[0] == '"' {
		return s
	}
	return code
}
