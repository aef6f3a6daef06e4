package text

import (
	"regexp"
	"sync"
)

// LazyRegexp compiles the expression at its first use, which spares every other command the time.
func LazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
