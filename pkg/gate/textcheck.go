package gate

import (
	"regexp"
	"sync"
)

// This file guesses from a failed check's name and output that it judged words
// and not files. A miss costs one rerun: the builder may mend any red CI with new words.

var (
	judgesCommits = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(commit[ _-]?(lint|check|messages?|msg|subjects?)|lint[ _-]commits?|gitlint|dco|signed[ -]off|sign-?off` +
			`|(unsigned|unverified|bad|invalid) commits?|commits?\b.{0,60}\b(conventional|signed|signature)|conventional subject)\b`)
	})
	judgesText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b((pr|pull[ _-]request)('s)?[ _-](title|description|body|template|lint)|(lint|semantic)[ _-](pr|pull[ _-]request)` +
			`|conventional[ _-](title|commits?)|the (title|description) (lacks|must|should|does not|is not))\b`)
	})
)

var namesText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(title|description|template)\b`) })

// NamesText reports whether a check's name or output speaks of a title or a description at all.
func NamesText(output string) bool { return namesText().MatchString(output) }

// JudgesCommits reports whether a check's name or output speaks of commit messages or signatures.
func JudgesCommits(output string) bool { return judgesCommits().MatchString(output) }

// JudgesWords is JudgesCommits, or the same for a pull request's title or description.
func JudgesWords(output string) bool {
	return JudgesCommits(output) || judgesText().MatchString(output)
}
