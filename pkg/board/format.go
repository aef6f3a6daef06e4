package board

import (
	"fmt"
	"strings"

	"bureau/pkg/text"
)

// clean strips secrets and control characters from text that a page shows.
func clean(s string) string { return strings.TrimSpace(text.Redact(text.Plain(s))) }

func errorLine(err error) string { return text.Line(text.Redact(err.Error()), 500) }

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
