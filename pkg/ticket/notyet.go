package ticket

import (
	"strings"
	"unicode"

	"bureau/pkg/text"
)

// This file knows how teams say "not yet" in a label or a title. Its patterns
// match text that has been through plainWords.

const (
	// Stop phrases mean nothing else, wherever they stand.
	stopPhrases = `wip|dnm|dnl|work ?in ?progress|on ?hold|not ?ready|not ?yet` +
		`|(do ?not|dont|never|no|not for|not to) ?(auto ?)?(merge|merging|land|submit|ship)|(merge|merging) (hold|block|blocked|blocker|freeze|later)`
	// Stop words also name features, such as a "draft" of an email, so they count only on their own.
	stopWords = `hold|hold off|held|holding|draft|blocked|paused|postponed|deferred|frozen|(code )?freeze|wait|waiting|in ?progress|incomplete|unfinished|rfc|poc` +
		`|needs? (a )?(human|work|more work|changes|rework|discussion|decision|sign ?off)|changes (requested|required|needed)`
	// What a label may wait for.
	stopReasons = `(blocked|hold|waiting (for|on)|awaiting|wait (for|until)|depends on) .+`
	// Labels that look like a hold, and are not: a release, or what bureau waits for anyway.
	notHolds = `\b(not|no|un|remove) (on )?(blocked|hold|wip)\b|by design$|^(waiting (for|on)|awaiting) (code )?(reviews?|reviewers?|ci|checks|merge|release|triage)$`
)

var (
	holdingLabel = text.LazyRegexp(`\b(` + stopPhrases + `)\b|^(` + stopWords + `|` + stopReasons + `)$`)
	harmless     = text.LazyRegexp(notHolds)
	labelScope   = text.LazyRegexp(`^((s|status|state|stage|pr|merge|flag|meta|workflow) )+`)

	stopPhrase = text.LazyRegexp(`^(` + stopPhrases + `)( (yet|please|this|this pr|this yet|(until|before|till) .+))?$`)
	stopWord   = text.LazyRegexp(`^(` + stopWords + `|(blocked (by|on)|hold (for|until)) .+)$`)
	shouted    = text.LazyRegexp(`^\W*(WIP|DNM|DRAFT|HOLD|BLOCKED|[Ww]ip)\b|\b(WIP|DNM)\W*$|DO.NOT.MERGE|DON.?T.MERGE|🚧|⛔|🛑`)
	titleBreak = text.LazyRegexp(`[][(){}<>:|!,]|\.\s|\s[-–—/]+\s`)
	titleTag   = text.LazyRegexp(`\[[^]]*]`)
	scopedType = text.LazyRegexp(`^\w+\([^)]*\)`) // as in "fix(draft): ..."
)

// plainWords drops letter case, punctuation and emoji: "Don't-merge ⛔" becomes "dont merge".
func plainWords(s string) string {
	s = strings.NewReplacer("'", "", "’", "").Replace(strings.ToLower(s))
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ")
}

var emojiCode = text.LazyRegexp(`(^|\s):[a-z_]+:`)

// SaysNotYet reports whether the label's name asks that nothing be merged.
func (l Label) SaysNotYet() bool {
	name := plainWords(emojiCode().ReplaceAllString(string(l), " "))
	unscoped := labelScope().ReplaceAllString(name, "")
	if name == "" {
		return shouted().MatchString(string(l))
	}
	return (holdingLabel().MatchString(name) || holdingLabel().MatchString(unscoped)) && !harmless().MatchString(unscoped)
}

// TitleSaysNotYet reports whether a title is marked, as in "[WIP] Add refunds"
// or "Draft: Add refunds". One that only uses such a word is not.
func TitleSaysNotYet(title string) bool {
	if shouted().MatchString(title) {
		return true
	}
	for _, tag := range titleTag().FindAllString(title, -1) {
		if Label(tag).SaysNotYet() {
			return true
		}
	}
	parts := titleBreak().Split(scopedType().ReplaceAllString(title, ""), -1)
	beforeSubject := true
	for i, part := range parts {
		words := plainWords(part)
		isPrefix := beforeSubject && i < len(parts)-1
		if stopPhrase().MatchString(words) || (isPrefix && stopWord().MatchString(words)) {
			return true
		}
		beforeSubject = beforeSubject && (words == "" || ticketKey().MatchString(words))
	}
	return strings.HasSuffix(strings.ToLower(strings.TrimSpace(title)), "(draft)")
}

var ticketKey = text.LazyRegexp(`^[a-z][a-z0-9]* \d+$`)

// LineSaysNotYet reports whether a line of prose starts with a stop phrase that
// stands alone, as in "**Do not merge** until Friday" or "DNM: needs the migration".
func LineSaysNotYet(line string) bool {
	for _, part := range titleBreak().Split(line, -1) {
		if words := plainWords(part); words != "" {
			return stopPhrase().MatchString(words)
		}
	}
	return false
}
