package text

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Secret is a credential. It prints as a placeholder; only Reveal gives the value.
type Secret string

const placeholder = "[redacted]"

func (Secret) String() string               { return placeholder }
func (Secret) GoString() string             { return placeholder }
func (Secret) MarshalText() ([]byte, error) { return []byte(placeholder), nil }

// Reveal gives the value, for the one request that needs it.
func (s Secret) Reveal() string { return string(s) }

// known is process-wide, so that no way out can forget a secret that another
// part of the program loaded.
var known struct {
	sync.RWMutex
	values []string
}

// NewSecret trims value and teaches Redact to hide it.
func NewSecret(value string) Secret {
	value = strings.TrimSpace(value)
	known.Lock()
	defer known.Unlock()
	// Hiding a very short value would shred ordinary words.
	if len(value) >= 8 && !slices.Contains(known.values, value) {
		known.values = append(known.values, value)
		slices.SortFunc(known.values, func(a, b string) int { return len(b) - len(a) })
	}
	return Secret(value)
}

var tokenShapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(lin_(api|oauth|wh)_|gh[pousr]_|github_pat_|sk-(ant|proj)-)[\w-]{16,}`)
})

// Redact hides every secret that this process knows, and anything shaped like
// a Linear, GitHub or model key.
func Redact(s string) string {
	known.RLock()
	defer known.RUnlock()
	for _, value := range known.values {
		s = strings.ReplaceAll(s, value, placeholder)
	}
	return tokenShapes().ReplaceAllString(s, placeholder)
}
