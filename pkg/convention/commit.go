// Package convention reads what a repository's own files and history ask of a
// change: the form of its commits, its pull request's template, and who reviews
// it. It reads configuration as text and runs none of it.
package convention

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/text"
)

// Commits is a repository's rules for commit messages. The zero value asks for nothing.
type Commits struct {
	Conventional bool
	SignOff      bool

	types      []string // if its commitlint lists its own
	scope      string   // one to use, if a subject must have one
	maxSubject int
	wrapsBody  bool
}

// maxLine is commitlint's usual limit, for a subject and for a line of the body.
const maxLine = 100

var usualTypes = []string{"chore", "build", "ci", "docs", "feat", "fix", "perf", "refactor", "revert", "style", "test"}

var (
	typedSubject = text.LazyRegexp(`^([a-z]+)(\([^()\n]+\))?!?: \S`)
	keyedSubject = text.LazyRegexp(`^([A-Z][A-Z0-9]*-\d+): (.+)`)
	trailer      = text.LazyRegexp(`^(?:[A-Za-z]+(?:-[A-Za-z]+)+|BREAKING CHANGE): `)
	word         = text.LazyRegexp(`[\w-]+`)

	commitlintKey    = text.LazyRegexp(`"commitlint"\s*:\s*\{`)
	commitlintFile   = text.LazyRegexp(`^(\.?commitlintrc|commitlint\.config)(\.\w+)?$`)
	conventionalFile = text.LazyRegexp(`^(cog\.toml|\.?cz\.(toml|json|yaml)|\.czrc|semantic\.ya?ml)$`)
	signOffFile      = text.LazyRegexp(`^dco(\.\w+)?$`)
	guideFile        = text.LazyRegexp(`^(contributing|agents|claude)(\.\w+)?$`)

	asksConventional = text.LazyRegexp(`(?i)conventional[ -]?commit`)
	asksSignOff      = text.LazyRegexp(`(?i)signed-off-by|certificate of origin|\bDCO\b|commit (-s|--signoff)\b`)
	denies           = text.LazyRegexp(`(?i)\b(no|not|never|don.t|doesn.t)( (need|require|use|follow|add|include|enforce|have|to|a|an|the|any))* \W*` +
		`(conventional|signed-off|DCO|developer)|\b(not (required|needed|used|necessary)|optional)\b`)
)

// IsConventional reports whether a subject has the form "type(scope): words", with one of the usual types.
func IsConventional(subject string) bool { return Commits{}.isTyped(subject) }

func (c Commits) isTyped(subject string) bool {
	match := typedSubject().FindStringSubmatch(subject)
	return match != nil && slices.Contains(c.allowedTypes(), match[1])
}

func (c Commits) allowedTypes() []string {
	if len(c.types) > 0 {
		return c.types
	}
	return usualTypes
}

// ReadCommits finds the rules in a base branch's files, and in the messages of its newest commits.
func ReadCommits(files fs.FS, recent []string) Commits {
	c := Commits{maxSubject: maxLine}
	for _, file := range filesIn(files, ".github", ".", "docs", ".config") {
		switch name := strings.ToLower(path.Base(file)); {
		case commitlintFile().MatchString(name):
			c.readCommitlint(read(files, file))
		case file == "package.json":
			if manifest := read(files, file); commitlintKey().MatchString(manifest) {
				c.readCommitlint(manifest)
			}
		case conventionalFile().MatchString(name):
			c.Conventional = true
		case signOffFile().MatchString(name):
			c.SignOff = true
		case guideFile().MatchString(name):
			guide := read(files, file)
			c.Conventional = c.Conventional || asks(guide, asksConventional())
			c.SignOff = c.SignOff || asks(guide, asksSignOff())
		}
	}
	for _, workflow := range filesIn(files, ".github/workflows") {
		c.SignOff = c.SignOff || signOffFile().MatchString(strings.ToLower(path.Base(workflow)))
	}
	c.Conventional = c.Conventional || isHabit(recent, c.isTyped)
	c.SignOff = c.SignOff || isHabit(recent, func(message string) bool { return strings.Contains(message, "\nSigned-off-by: ") })
	return c
}

// asks reports whether a line of a guide names the rule, other than to say that it does not apply.
func asks(guide string, rule *regexp.Regexp) bool {
	return slices.ContainsFunc(strings.Split(guide, "\n"), func(line string) bool { return rule.MatchString(line) && !denies().MatchString(line) })
}

// isHabit reports whether at least three of the messages, and two thirds of them, follow a rule.
func isHabit(messages []string, follows func(string) bool) bool {
	count := 0
	for _, message := range messages {
		if follows(message) {
			count++
		}
	}
	return count >= 3 && 3*count >= 2*len(messages)
}

// readCommitlint takes the rules that bear on bureau's own messages. They look alike in JSON, YAML and JavaScript.
func (c *Commits) readCommitlint(config string) {
	value := func(rule, when, form string) string {
		match := regexp.MustCompile(rule + `['"]?\s*:[\s\[-]*(?:2|[\w.]*Error)[\s,'"-]*` + when + `['",]*` + form).FindStringSubmatch(config)
		if match == nil {
			return ""
		}
		return match[len(match)-1]
	}
	const list = `[\s-]*(\[[^\]]*|(?:-[ \t]+['"]?[\w-]+['"]?\s*)+)`
	items := func(rule string) []string {
		return slices.DeleteFunc(word().FindAllString(value(rule, "always", list), -1), func(item string) bool { return item == "-" })
	}
	c.Conventional, c.wrapsBody, c.types = true, true, items("type-enum")
	if value("scope-empty", "never", "") != "" {
		c.scope = append(items("scope-enum"), "repo")[0]
	}
	if limit, _ := strconv.Atoi(value("header-max-length", "always", `[\s-]*(\d+)`)); limit >= 20 {
		c.maxSubject = limit
	}
	c.SignOff = c.SignOff || value("signed-off-by", "always", "") != "" || value("trailer-exists", "always", `[\s'"-]*Signed-off-by`) != ""
}

// Conform changes a message as little as the rules need. author is "Name <address>".
func (c Commits) Conform(message, author string) string {
	subject, body, hasBody := strings.Cut(strings.TrimSpace(message), "\n")
	if c.Conventional {
		subject = c.Subject(subject)
	}
	if c.Conventional && hasBody && !strings.HasPrefix(body, "\n") {
		body = "\n" + body
	}
	return strings.TrimSpace(subject + "\n" + c.Body(body, author))
}

// Subject gives a subject the conventional form. The type that it adds cuts no release.
func (c Commits) Subject(subject string) string {
	if keyed := keyedSubject().FindStringSubmatch(subject); keyed != nil {
		subject = fmt.Sprintf("%s (%s)", strings.TrimRight(keyed[2], "."), keyed[1])
	}
	if !c.isTyped(subject) {
		kind := c.allowedTypes()[0]
		if slices.Contains(c.allowedTypes(), "chore") {
			kind = "chore"
		}
		first, rest, _ := strings.Cut(strings.TrimRight(subject, "."), " ")
		subject = strings.TrimSpace(kind + ": " + strings.ToLower(first) + " " + rest)
	}
	if match := typedSubject().FindStringSubmatch(subject); match != nil && match[2] == "" && c.scope != "" {
		subject = match[1] + "(" + c.scope + ")" + subject[len(match[1]):]
	}
	return text.Line(subject, cmp.Or(c.maxSubject, maxLine))
}

// Body is Conform for what follows the subject.
func (c Commits) Body(body, author string) string {
	lines := strings.Split(strings.TrimRight(body, " \n"), "\n")
	if c.wrapsBody {
		for i, line := range lines {
			lines[i] = wrap(line)
		}
	}
	if signOff := "Signed-off-by: " + author; c.SignOff && lines[len(lines)-1] != signOff {
		if last := lines[len(lines)-1]; last != "" && !trailer().MatchString(last) {
			lines = append(lines, "")
		}
		lines = append(lines, signOff)
	}
	return strings.Join(lines, "\n")
}

func wrap(line string) string {
	if len(line) <= maxLine {
		return line
	}
	at := strings.LastIndex(line[:maxLine+1], " ")
	if at <= 0 {
		return line
	}
	return line[:at] + "\n" + wrap(line[at+1:])
}
