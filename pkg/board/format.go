package board

import (
	"fmt"
	"strings"
	"time"

	"bureau/pkg/text"
)

// clean strips secrets and control characters from text that a page shows.
func clean(s string) string { return strings.TrimSpace(text.Redact(text.Plain(s))) }

func errorLine(err error) string { return text.Line(text.Redact(err.Error()), 500) }

func dollars(usd float64) string { return fmt.Sprintf("$%.2f", usd) }

// choose gives one of two values.
func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func age(t time.Time) string { return text.Duration(time.Since(t.Round(0))) }

// stamp is a time for a tooltip.
func stamp(t time.Time) string { return t.Local().Format(time.DateTime) }
