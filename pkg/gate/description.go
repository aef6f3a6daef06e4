package gate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/markdown"
	"bureau/pkg/text"
)

// This file tells bureau's words in a pull request from a person's. The two may
// share an account, so the body ends with a seal: a link definition, which
// GitHub does not show, with a digest of the title and of each line that bureau
// wrote. It is written in the same request as they are. It is a stored format.

const sealName = "bureau-seal"

// Text is a pull request's title and body.
type Text struct{ Title, Body string }

// Revision is what bureau would have a pull request say. An empty part stays as it is.
type Revision struct {
	Title, Description string
	Brief              string // what follows the description, for whoever merges
}

// Text is the pull request's title and body.
func (pr *PR) Text() Text { return Text{pr.Title, pr.Body} }

// seal holds digests.
type seal struct {
	title              string
	description, brief []string
}

func (s seal) String() string {
	return fmt.Sprintf("[%s]: 1/%s/%s/%s", sealName, s.title, strings.Join(s.description, "."), strings.Join(s.brief, "."))
}

var sealLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\[` + sealName + `\]: 1/(\w*)/([\w.]*)/([\w.]*)`)
})

func digest(line string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.TrimSpace(line))))
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func digests(lines string) (all []string) {
	for line := range strings.Lines(lines) {
		if !isBlank(line) {
			all = append(all, digest(line))
		}
	}
	return all
}

// sealed is a body, cut at its seal.
type sealed struct {
	seal
	above, below string
}

func cutAtSeal(body string) (_ sealed, found bool) {
	match := sealLine().FindStringSubmatchIndex(body)
	if match == nil {
		return sealed{above: body}, false
	}
	list := func(n int) []string {
		return strings.FieldsFunc(body[match[2*n]:match[2*n+1]], func(r rune) bool { return r == '.' })
	}
	return sealed{seal{body[match[2]:match[3]], list(2), list(3)}, body[:match[0]], body[match[1]:]}, true
}

// withoutBrief is what stands above the seal, less the brief's lines. The brief is whole if nobody has edited it.
func (s sealed) withoutBrief() (rest string, whole bool) {
	all := digests(s.above)
	whole = slices.Equal(all[max(0, len(all)-len(s.brief)):], s.brief)
	lines := slices.Collect(strings.Lines(s.above))
	slices.Reverse(lines)
	lines = without(lines, s.brief)
	slices.Reverse(lines)
	return strings.TrimRight(strings.Join(lines, ""), " \r\n"), whole
}

// without drops one line for each digest, so a second line with the same words is kept.
func without(lines, digests []string) (kept []string) {
	left := map[string]int{}
	for _, d := range digests {
		left[d]++
	}
	for _, line := range lines {
		if left[digest(line)]--; left[digest(line)] < 0 {
			kept = append(kept, line)
		}
	}
	return kept
}

// New is the text of a pull request that is about to be opened.
func (d Revision) New() Text {
	return Text{d.Title, seal{title: digest(d.Title)}.String()}.Revised(d, "")
}

// Revised is the text with as much of the revision as loses nothing of a person's.
// The first release wrote no seal, and its title is bureau's only if it is plainTitle.
func (t Text) Revised(d Revision, plainTitle string) Text {
	s, isSealed := cutAtSeal(t.Body)
	if !isSealed && strings.Contains(t.Body, Marker("pr")) {
		s.title = digest(plainTitle)
	}
	if d.Title != "" && s.title == digest(t.Title) {
		t.Title, s.title = d.Title, digest(d.Title)
	}
	if summary, unedited := fencedSummary(t.Body); unedited {
		s.above, s.description, isSealed = summary, digests(summary), true
	}
	if !isSealed {
		return t
	}
	if description, briefIsWhole := s.withoutBrief(); briefIsWhole {
		brief := cmp.Or(unsealed(d.Brief), strings.TrimSpace(strings.TrimPrefix(s.above, description)))
		unedited := isBlank(s.below) && slices.Equal(digests(description), s.description)
		if unedited && d.Description != "" {
			description = unsealed(d.Description)
			s.description = digests(description)
		}
		s.above, s.brief = description+"\n\n"+brief+"\n\n", digests(brief)
	}
	t.Body = s.above + s.String() + s.below
	return t
}

// unsealed keeps words from forming a seal, and from reading back as other
// words: the GitHub client rewrites what looks like an escaped control character.
func unsealed(words string) string {
	return strings.NewReplacer(sealName, "bureau"+text.Joiner+"-seal", `\u00`, `\u`+text.Joiner+"00").Replace(text.Redact(words))
}

// IsSealed reports whether bureau opened the pull request, and its seal is still there.
func (t Text) IsSealed() bool { return sealLine().MatchString(t.Body) }

// Description is the body without bureau's brief.
func (t Text) Description() string {
	if summary, unedited := fencedSummary(t.Body); unedited {
		return summary
	}
	s, _ := cutAtSeal(t.Body)
	above, _ := s.withoutBrief()
	return strings.TrimSpace(above + s.below)
}

// Digest changes when the title or the description does.
func (t Text) Digest() string { return digest(t.Title + "\n" + t.Description()) }

// added is the body without bureau's lines.
func (t Text) added() string {
	s, isSealed := cutAtSeal(t.Body)
	if !isSealed {
		return withoutFencedSummary(t.Body)
	}
	return strings.Join(without(slices.Collect(strings.Lines(s.above+s.below)), slices.Concat(s.description, s.brief)), "")
}

// addedLines is all that shows in the body and is not bureau's.
func (t Text) addedLines() (lines []string) {
	for line := range strings.Lines(htmlComment().ReplaceAllString(t.added(), "")) {
		if !isBlank(line) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// peoplesLines is addedLines outside people's own code and quotations.
func (t Text) peoplesLines() []string {
	// Read alone, they cannot be hidden by a code block of the agent's. Read in place, no fence of theirs is missed.
	lines, added := ownLines(t.added()), t.addedLines()
	for _, line := range ownLines(t.Body) {
		if slices.Contains(added, line) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// The first release wrote a marker, the summary as a block of code, and a footer.
var (
	fencedBody = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^` + Marker("pr") + "\n(```+)text\n(.*)\n```+\n\n---\nOpened by bureau for \\S+\n\nskip \\S+\\s*$")
	})
	footerLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(---|Opened by bureau for \[[\w-]+\]\(\S*\)\.|skip \w+-\d+)$`)
	})
)

// withoutFencedSummary is what people have written around the summary and the footer of such a body.
func withoutFencedSummary(body string) (rest string) {
	before, after, _ := strings.Cut(body, Marker("pr"))
	for _, line := range markdown.Lines(strings.TrimLeft(after, "\r\n")) {
		if inSummary := line.Fence == 1; !inSummary && !footerLine().MatchString(strings.TrimSpace(line.Text)) {
			rest += line.Text
		}
	}
	return before + "\n" + rest
}

// fencedSummary gives the summary in such a body as Markdown, unless a person has
// been at it. GitHub's editor ends each line with CRLF, so any edit made there shows.
func fencedSummary(body string) (summary string, unedited bool) {
	match := fencedBody().FindStringSubmatch(body)
	if match == nil || strings.Contains(match[2], match[1]) {
		return "", false
	}
	return markdown.ForGitHub(match[2]), true
}
