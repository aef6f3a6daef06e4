package github

import (
	"regexp"
	"strings"
	"sync"

	"bureau/pkg/text"
)

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

var rewrites = sync.OnceValue(func() []rewrite {
	return []rewrite{
		// "fixes #1" closes an issue, and "fixes issue #1" does not.
		{regexp.MustCompile(`(?i)((?:\b|_)(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[*_:\s]*?)\s*(\[?(?:(?:[\w.-]+/[\w.-]+)?#|gh-|https?://\S+/(?:issues|pull)/)\d)`), "$1 issue $2"},
		// A word joiner is invisible, and ends the mention.
		{regexp.MustCompile(`(^|[^A-Za-z0-9])@([A-Za-z0-9])`), "$1@\u2060$2"},
		{regexp.MustCompile(`(?i)\[(skip\s+ci|ci\s+skip|no\s+ci|skip\s+actions|actions\s+skip)\]`), "($1)"},
		{regexp.MustCompile(`(?i)(skip)-(checks:)`), "$1 $2"},
	}
})

var ticketID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*-\d+`) })

// Neutral makes text from a ticket or an agent safe for a title, a body or a
// merge message. It reads the same, but closes no issue, mentions nobody, skips
// no CI, forms no marker and links no Linear ticket other than ownKey.
func Neutral(s, ownKey string) string {
	s = text.Unmarked(text.Redact(s))
	for _, r := range rewrites() {
		s = r.pattern.ReplaceAllString(s, r.with)
	}
	s = ticketID().ReplaceAllStringFunc(s, func(id string) string {
		if strings.EqualFold(id, ownKey) {
			return id
		}
		return strings.Replace(id, "-", "\u2011", 1) // a non-breaking hyphen
	})
	return text.Head(s, maxBody)
}
