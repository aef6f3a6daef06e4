package text

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Secret is a credential. It prints as a placeholder; only Reveal gives the value.
type Secret string

const placeholder = "[redacted]"

func (Secret) String() string               { return placeholder }
func (Secret) GoString() string             { return placeholder }
func (Secret) MarshalText() ([]byte, error) { return []byte(placeholder), nil }

// Reveal gives the value, for the one request that needs it.
func (s Secret) Reveal() string { return string(s) }

const (
	minSecret = 8  // a shorter value turns up in ordinary text
	minKey    = 20 // a value this long does not turn up by chance
)

// A reach says where a value is hidden.
type reach int

const (
	anywhere   reach = iota
	asWord           // but not inside a longer word
	asPassword       // only after its variable's name, or in user:password@host
)

type hidden struct {
	value string
	reach reach
	name  string // of the variable, if any, for asPassword
}

// known is process-wide, so that no way out can forget a secret that another
// part of the program loaded.
var known struct {
	sync.Mutex
	secrets []hidden
	sorted  bool
}

func remember(secret hidden) {
	known.Lock()
	defer known.Unlock()
	if secret.value != "" {
		known.secrets, known.sorted = append(known.secrets, secret), false
	}
}

// knownSecrets gives the longest first, since one may hold another.
func knownSecrets() []hidden {
	known.Lock()
	defer known.Unlock()
	if !known.sorted { // into a copy, as the last list may still be in use
		known.secrets, known.sorted = slices.Compact(slices.SortedFunc(slices.Values(known.secrets), func(a, b hidden) int {
			return cmp.Or(len(b.value)-len(a.value), strings.Compare(a.value, b.value), int(a.reach-b.reach), strings.Compare(a.name, b.name))
		})), true
	}
	return known.secrets
}

// NewSecret trims a credential and teaches Redact to hide it, whatever it looks
// like. For a value that may be no secret, use LearnVariable.
func NewSecret(value string) Secret {
	value = strings.TrimSpace(value)
	if len(value) >= minSecret {
		remember(hidden{value: value})
	}
	return Secret(value)
}

// NewNamedSecret is NewSecret for a credential in a variable. Its name lets
// even a very short one be hidden in a dump of the environment.
func NewNamedSecret(name, value string) Secret {
	remember(hidden{strings.TrimSpace(value), asPassword, name})
	return NewSecret(value)
}

// tokenPrefixes are how the keys of Linear, GitHub and the models begin.
var tokenPrefixes = strings.Fields("lin_api_ lin_oauth_ lin_wh_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ sk-ant- sk-proj-")

var tokenShapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bghs_[\w-]+\.[\w-]{16,}\.[\w-]{16,}|\b(` + strings.Join(tokenPrefixes, "|") + `)[\w-]{16,}`)
})

// Redact hides every secret that this process knows, and anything shaped like
// a Linear, GitHub or model key.
func Redact(s string) string {
	for _, secret := range knownSecrets() {
		s = secret.redact(s)
	}
	// The pattern is slow, and all of an agent's output passes through here.
	if !slices.ContainsFunc(tokenPrefixes, func(prefix string) bool { return strings.Contains(s, prefix) }) {
		return s
	}
	return tokenShapes().ReplaceAllString(s, placeholder)
}

func (h hidden) redact(s string) string {
	var out strings.Builder
	copied := 0
	for from := 0; ; {
		offset := strings.Index(s[from:], h.value)
		if offset < 0 {
			break
		}
		start, end := from+offset, from+offset+len(h.value)
		if !h.showsBetween(s[:start], s[end:]) {
			from = start + 1
			continue
		}
		out.WriteString(s[copied:start])
		out.WriteString(placeholder)
		from, copied = end, end
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

func (h hidden) showsBetween(before, after string) bool {
	switch h.reach {
	case asWord:
		return !endsInWord(before) && !startsWith(after, unicode.IsLower)
	case asPassword:
		inLogin := strings.HasSuffix(before, ":") && strings.HasPrefix(after, "@") && !strings.HasSuffix(before, "mailto:")
		isWholeValue := !startsWith(after, unicode.IsLower) && !startsWith(after, unicode.IsDigit)
		return inLogin || (isWholeValue && assigns(before, h.name))
	}
	return true
}

func startsWith(s string, is func(rune) bool) bool { return s != "" && is(rune(s[0])) }

// endsInWord does not count the letter that ends an escape, as in \n, %3d or a colour's [31m.
func endsInWord(s string) bool {
	if s == "" || !startsWith(s[len(s)-1:], unicode.IsLower) {
		return false
	}
	return len(s) == 1 || !strings.ContainsAny(s[len(s)-2:], `\[0123456789`)
}

// assigns reports whether s ends as NAME=, NAME: or "NAME": " do.
func assigns(s, name string) bool {
	const padding = " \t\"'\\"
	s = strings.TrimRight(s, padding)
	for _, sign := range []string{"=", ":", "=>"} {
		if rest, ok := strings.CutSuffix(s, sign); ok {
			return name != "" && strings.HasSuffix(strings.TrimRight(rest, padding), name)
		}
	}
	return false
}
