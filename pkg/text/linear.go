package text

import (
	"regexp"
	"strings"
	"sync"
)

// movesTicket matches one of Linear's magic words, and the list of tickets after it.
var movesTicket = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:\b|_)(?:(?:clos|resolv|complet)(?:e[sd]?|ing)|(?:fix|implement)(?:e?s|ed|ing)?|linear\s+issues?` +
		`|refs?|references|part\s+of|(?:contributes|relate[sd])\s+to|towards?)(?:\b|_)` +
		`(?:(?:\W|_|and\b)*(?:https://linear\.app/\S+|[a-z][a-z0-9]*-\d+))+`)
})

// WithoutMagicWords keeps a commit message or a description from moving a ticket in Linear.
func WithoutMagicWords(s string) string {
	return movesTicket().ReplaceAllStringFunc(s, func(phrase string) string {
		return strings.ReplaceAll(phrase, "-", "\u2011") // a non-breaking hyphen reads the same
	})
}
