package board

import (
	"fmt"
	"strings"

	"bureau/pkg/text"
)

// clean strips secrets and control characters from text that a page shows.
func clean(s string) string { return strings.TrimSpace(text.Redact(text.Plain(s))) }

func errorLine(err error) string { return text.Line(text.Redact(err.Error()), 500) }

// textSpan is a run of text, which was between backticks if Code is set.
type textSpan struct {
	Text string
	Code bool
}

// spans is all the Markdown that the board reads. An unpaired backtick stays as it is.
func spans(s string) (all []textSpan) {
	parts := strings.Split(clean(s), "`")
	if len(parts)%2 == 0 || strings.Contains(s, "``") {
		return []textSpan{{Text: clean(s)}}
	}
	for i, part := range parts {
		all = append(all, textSpan{part, i%2 == 1})
	}
	return all
}

func dollars(usd float64) string { return fmt.Sprintf("$%.2f", usd) }

// shortDuration gives a length of time in its one most telling unit.
func shortDuration(seconds float64) string {
	switch minutes := seconds / 60; {
	case minutes < 1:
		return fmt.Sprintf("%ds", int(max(seconds, 0)))
	case minutes < 120:
		return fmt.Sprintf("%dm", int(minutes))
	case minutes < 48*60:
		return fmt.Sprintf("%dh", int(minutes/60))
	default:
		return fmt.Sprintf("%dd", int(minutes/60/24))
	}
}
