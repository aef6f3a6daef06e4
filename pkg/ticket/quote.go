package ticket

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/text"
)

// This file checks a reviewer's claim that a person asked for a test to change.

// ChangedTest is that claim in a report.
type ChangedTest struct {
	File  string `json:"file"`
	Quote string `json:"quote"`
}

// Quoted keeps the files that the report names beside a quotation which is
// really in the ticket, or in the words of a person who may steer it.
func (s *Snapshot) Quoted(report Report, files []string) (quoted []string) {
	sources := s.peoplesWords()
	for _, file := range files {
		isFound := func(quote string) bool {
			return isSubstantial(strings.ReplaceAll(quote, file, "")) &&
				slices.ContainsFunc(sources, func(source string) bool { return text.HasWords(source, quote) })
		}
		if !isProofNote(file) && slices.ContainsFunc(report.quotesFor(file), isFound) {
			quoted = append(quoted, file)
		}
	}
	return quoted
}

// peoplesWords holds nothing that an agent wrote.
func (s *Snapshot) peoplesWords() []string {
	var words []string
	if s.FiledAs() == "" {
		words = []string{s.Title, s.Description}
	}
	if s.Parent != nil {
		words = s.Parent.peoplesWords()
	}
	for _, c := range s.Feedback {
		words = append(words, ownWords(c.Body))
	}
	for _, note := range s.Instructions() {
		words = append(words, ownWords(note.Summary))
	}
	for _, request := range s.RequestsOnPR() {
		if request.As[ReviewComments]().ByPeople || request.As[Screening]().ByPeople {
			words = append(words, ownWords(request.Summary))
		}
	}
	return words
}

var quotedLine = regexp.MustCompile(`(?m)^[ \t]*>.*$`)

// ownWords is a comment without what it quotes, which may be an agent's claim that it goes on to deny.
func ownWords(comment string) string { return quotedLine.ReplaceAllString(comment, "") }

// isSubstantial is false for a few words that almost any ticket might have.
func isSubstantial(quote string) bool {
	const leastWords, leastBytes = 3, 14
	words := text.Words(quote)
	return len(words) >= leastWords && len(strings.Join(words, "")) >= leastBytes
}

// quotesFor takes them from the field, from findings about the file, and from each line of the summary that names it.
func (r Report) quotesFor(file string) (quotes []string) {
	for _, claim := range r.ChangedTests {
		if names(claim.File, file) {
			quotes = append(quotes, claim.Quote)
		}
	}
	for _, finding := range r.Findings {
		if !finding.Blocks() && names(finding.File+" "+finding.Text, file) {
			quotes = append(append(quotes, finding.Text), quotations(finding.Text)...)
		}
	}
	for line := range strings.Lines(strings.NewReplacer("\n\n>", " >", "\n>", " >").Replace(r.Summary)) {
		if names(line, file) {
			quotes = append(quotes, quotations(line)...)
		}
	}
	return quotes
}

// names is false if the path is only the end or the start of a longer one.
func names(words, file string) bool {
	found, _ := regexp.MatchString(`(^|[^\w./-])(\./)?`+regexp.QuoteMeta(file)+`\.?($|[^\w./-])`, words)
	return found
}

var quotationMarks = sync.OnceValue(func() (marks []*regexp.Regexp) {
	for _, pattern := range []string{`"([^"]+)"`, `[“„«「]([^“”»」]+)[“”»」]`, `\B['‘](.+?)['’]\B`, "`([^`]+)`", `> (.+)`} {
		marks = append(marks, regexp.MustCompile(pattern))
	}
	return marks
})

func quotations(words string) (quotes []string) {
	for _, mark := range quotationMarks() {
		for _, match := range mark.FindAllStringSubmatch(words, -1) {
			quotes = append(quotes, match[1])
		}
	}
	return quotes
}
