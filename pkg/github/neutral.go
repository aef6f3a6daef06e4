package github

import (
	"regexp"
	"strings"
	"sync"

	"bureau/pkg/markdown"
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
		{regexp.MustCompile(`(?i)\[(skip\s+ci|ci\s+skip|no\s+ci|skip\s+actions|actions\s+skip)\]`), "($1)"},
		{regexp.MustCompile(`(?i)(skip)-(checks:)`), "$1 $2"},
	}
})

var (
	mention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^A-Za-z0-9])@([A-Za-z0-9])`) })
	credit  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?im)^(co-authored|signed-off)-(by:)`) })
)

// withoutCommands breaks the words that act wherever they stand, even in code.
func withoutCommands(s string) string {
	s = text.Unmarked(text.Redact(s))
	for _, r := range rewrites() {
		s = r.pattern.ReplaceAllString(s, r.with)
	}
	return s
}

// Markdown is Neutral for text that GitHub renders. It also embeds nothing,
// holds no HTML and credits nobody. Its code keeps any name, and any key of another team.
func Markdown(s, ownKey string) string {
	// A joiner would hide a command from these rules, and the merge commit drops it.
	s = strings.ReplaceAll(s, text.Joiner, "")
	s = text.WithoutMagicWords(withoutCommands(markdown.WithoutComments(s)))
	team, _, _ := strings.Cut(ownKey, "-")
	s = ticketID().ReplaceAllStringFunc(s, func(id string) string {
		if itsTeam, number, _ := strings.Cut(id, "-"); strings.EqualFold(itsTeam, team) && !strings.EqualFold(id, ownKey) {
			return itsTeam + "\u2011" + number
		}
		return id
	})
	s = markdown.ForGitHub(credit().ReplaceAllString(s, "$1 $2"))
	// With no magic word before it, the ticket's own key does no harm, and stays searchable.
	broken := regexp.MustCompile(`\b` + regexp.QuoteMeta(strings.Replace(ownKey, "-", "-"+text.Joiner, 1)) + `\b`)
	return broken.ReplaceAllLiteralString(s, ownKey)
}

// packageScope opens a title such as "fix(@shop/cart): …", which a check compares letter by letter.
var packageScope = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]+\(@[\w.-]+/[\w.-]+\)!?: `) })

var ticketID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*-\d+`) })

// Neutral makes text from a ticket or an agent safe for a title, a body or a
// merge message. It reads the same, but closes no issue, mentions nobody, skips
// no CI, forms no marker and links no Linear ticket other than ownKey.
func Neutral(s, ownKey string) string {
	s = withoutCommands(s)
	scope := packageScope().FindString(s)
	s = scope + mention().ReplaceAllString(s[len(scope):], "$1@"+text.Joiner+"$2")
	s = ticketID().ReplaceAllStringFunc(s, func(id string) string {
		if strings.EqualFold(id, ownKey) {
			return id
		}
		return strings.Replace(id, "-", "\u2011", 1) // a non-breaking hyphen
	})
	return text.Head(s, maxBody)
}
