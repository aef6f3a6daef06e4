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
