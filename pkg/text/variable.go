package text

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// LearnVariable teaches Redact what is secret in a variable of the application
// or the machine, judged by its name and its value. A value that could be
// ordinary text is hidden only where it shows as a secret.
func LearnVariable(name, value string) {
	value = strings.TrimSpace(value)
	learnURLPasswords(value)
	switch role := roleOf(name); {
	case role == describesSecret:
		learnLongRuns(value, false) // as in TOKEN_URL=https://host/?token=...
	case role < holdsKey, isSwitch(value), isLocation(value):
	case role == holdsKey && isNumber(value): // a count or a lifetime, as in MAX_TOKENS
	default:
		learn(name, value)
	}
}

func learn(name, value string) {
	switch {
	case name == value: // password=password is ordinary code
	case len(value) < minSecret, isWord(value), isNumber(value), isPlaceholder(value), isTerm(value) && !namesIssuedKey(name):
		remember(hidden{value, asPassword, name})
	case len(value) < minKey && isPhrase(value):
		remember(hidden{value: value, reach: asWord})
		remember(hidden{value, asPassword, name})
	default:
		NewSecret(value)
	}
}

// namesIssuedKey reports whether a name plainly says API key, token or secret.
// A password is often the project's name, and a mere KEY a label for data.
func namesIssuedKey(name string) bool {
	name = strings.ToUpper(strings.Join(slices.DeleteFunc(splitWords(name), isDigits), ""))
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "APIKEY", "SECRETKEY"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// urlLogin also finds a password whose symbols are not escaped, which url.Parse refuses.
var urlLogin = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`://([^\s:/]*):([^\s/]+)@`) })

func learnURLPasswords(value string) {
	if !strings.Contains(value, "://") || !strings.Contains(value, "@") {
		return
	}
	for _, login := range urlLogin().FindAllStringSubmatch(value, -1) {
		user, password := login[1], login[2]
		if password == user { // the user's name is in every log
			remember(hidden{value: password, reach: asPassword})
			continue
		}
		learn("", password)
		if decoded, err := url.PathUnescape(password); err == nil {
			learn("", decoded)
		}
	}
}

// A role is what a variable's name says about its value.
type role int

const (
	unrelated       role = iota
	publicKey            // PUBLIC_KEY
	describesSecret      // TOKEN_URL, CACHE_KEY
	holdsKey             // API_KEY, SECRET_KEY_BASE
	holdsPassword        // PGPASSWORD
)

// These lists only make exceptions, so a name that nobody thought of stays hidden.
const (
	// A last word that makes a name say something about a secret.
	attributes = `URL URI ENDPOINT HOST DOMAIN PORT FILE FILENAME PATH DIR NAME NAMESPACE PREFIX SUFFIX HEADER FIELD PARAM
		TYPE KIND FORMAT ALGORITHM ALG METHOD MODE MODEL PROVIDER BACKEND DRIVER STORE HELPER POLICY PATTERN REGEX VERSION
		LENGTH LEN SIZE BITS COUNT LIMIT MIN MAX TTL EXPIRY EXPIRES EXPIRATION IN LIFETIME TIMEOUT AGE SECONDS MINUTES HOURS DAYS
		ENABLED REQUIRED ISSUER AUDIENCE SCOPE SCOPES REGION ARN ALIAS USER USERNAME EMAIL SUBJECT`
	// A word before KEY that makes it a label for data.
	dataKeys   = "CACHE SORT PARTITION FOREIGN ROUTING PROJECT TEAM"
	publicKeys = "PUBLIC PUB PUBLISHABLE SITE"
	notKeys    = "MONKEY DONKEY TURKEY HOCKEY JOCKEY WHISKEY HOTKEY"
)

// roleOf goes by whole words, so that KEYCLOAK_URL names no key.
func roleOf(name string) role {
	words := slices.DeleteFunc(splitWords(name), isDigits)
	role, previous := unrelated, ""
	for i, word := range words {
		word = strings.ToUpper(word)
		isLast := i == len(words)-1
		if isLast && role >= holdsKey && listed(attributes, word) {
			return describesSecret
		}
		role, previous = max(role, roleOfWord(previous, word, isLast)), word
	}
	return role
}

// roleOfWord looks at a word's end, since English compounds such as APIKEY end in what they are.
func roleOfWord(previous, word string, isLast bool) role {
	singular := strings.TrimSuffix(word, "S")
	endsIn := func(nouns ...string) bool {
		return slices.ContainsFunc(nouns, func(noun string) bool { return strings.HasSuffix(singular, noun) })
	}
	isAbbreviation := isLast && previous != "" // PWD alone is a directory, and PASS_THROUGH a switch
	switch {
	case endsIn("PASSWORD", "PASSWD", "PASSPHRASE"), isAbbreviation && listed("PASS PWD PW", word):
		return holdsPassword
	case endsIn("TOKEN", "SECRET", "CREDENTIAL"), isAbbreviation && word == "PAT":
		return holdsKey
	case !endsIn("KEY"), listed(notKeys, singular):
		return unrelated
	}
	qualifier := strings.TrimSuffix(singular, "KEY")
	if qualifier == "" {
		qualifier = previous
	}
	switch {
	case listed(publicKeys, qualifier):
		return publicKey
	case listed(dataKeys, qualifier):
		return describesSecret
	}
	return holdsKey
}
