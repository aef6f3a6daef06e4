package text

import (
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// This file tells values that people write in ordinary text from generated ones.

// listed reports whether word is in a list that white space separates.
func listed(list, word string) bool {
	for entry := range strings.FieldsSeq(list) {
		if entry == word {
			return true
		}
	}
	return false
}

func alphanumericRuns(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r))
	})
}

// splitWords splits at symbols, around digits, and where camelCase does.
func splitWords(s string) (words []string) {
	for _, run := range alphanumericRuns(s) {
		start := 0
		for i := 1; i < len(run); i++ {
			before, at := rune(run[i-1]), rune(run[i])
			rises := unicode.IsLower(before) && unicode.IsUpper(at)
			endsAcronym := unicode.IsUpper(at) && startsWith(run[i+1:], unicode.IsLower)
			if rises || endsAcronym || unicode.IsDigit(before) != unicode.IsDigit(at) {
				words, start = append(words, run[start:i]), i
			}
		}
		words = append(words, run[start:])
	}
	return words
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isNumber leaves out a number that is long enough to be a generated one.
func isNumber(s string) bool {
	_, err := strconv.ParseFloat(s, 64)
	return err == nil && len(s) < 12
}

func isSwitch(s string) bool { return listed("true false yes no on off null none", strings.ToLower(s)) }

// blends counts as one the consonants that words often join and random letters seldom do.
var blends = strings.NewReplacer("sql", "s", "str", "s", "st", "s", "ss", "s", "sh", "s", "ch", "c", "ck", "c", "th", "t", "tr", "t", "ph", "p", "ng", "n", "ll", "l")

// isWord stands in for a dictionary: one word of usual length that can be pronounced.
func isWord(s string) bool {
	if len(s) > 15 || !slices.Equal(splitWords(s), []string{s}) || isDigits(s) {
		return false
	}
	sounds := blends.Replace(strings.ToLower(s))
	vowels, consonantsInARow := 0, 0
	for _, letter := range sounds {
		if consonantsInARow++; strings.ContainsRune("aeiouy", letter) {
			vowels, consonantsInARow = vowels+1, 0
		}
		if consonantsInARow > 4 {
			return false
		}
	}
	return len(s) <= 4 || vowels*4 >= len(sounds) || (vowels > 0 && len(s) < minSecret)
}

// isPhrase reports whether s is words joined by dashes or the like.
func isPhrase(s string) bool {
	words := strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune("-_. ", r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !isWord(word) })
}

// isTerm reports whether s is two words, such as corner_shop or shoppingCart, as code and tickets name things.
func isTerm(s string) bool {
	if len(s) >= minKey || strings.ContainsFunc(s, func(r rune) bool {
		fits := unicode.IsLetter(r) || strings.ContainsRune("-_.: ", r)
		return r > unicode.MaxASCII || !fits
	}) {
		return false
	}
	words := splitWords(s)
	return len(words) <= 2 && !slices.ContainsFunc(words, func(word string) bool {
		lacksVowel := len(word) > 3 && !strings.ContainsAny(strings.ToLower(word), "aeiouy")
		return !isWord(word) || lacksVowel
	})
}

// isReadable reports whether s is made of words and small numbers, as an
// identifier or a path is. Random text breaks into many more, shorter pieces.
func isReadable(s string) bool {
	for _, run := range alphanumericRuns(s) {
		if len(run) < minSecret {
			continue
		}
		words := splitWords(run)
		isOdd := func(word string) bool {
			if word == strings.ToUpper(word) { // an acronym or a number
				return len(word) > 4
			}
			return !isWord(word)
		}
		if len(run) < 4*len(words) || slices.ContainsFunc(words, isOdd) {
			return false
		}
	}
	return true
}

// isLocation reports whether s is a path or a URL with nothing generated in it.
func isLocation(s string) bool {
	top, _, hasSlash := strings.Cut(s, "/")
	isRooted := hasSlash && slices.Contains([]string{"", ".", "..", "~"}, top)
	isFile := listed(".json .pem .key .crt .p8 .p12 .pfx .jks .txt .yml .yaml", path.Ext(s))
	u, err := url.Parse(s)
	isURL := err == nil && u.Host != ""
	couldBeBase64 := strings.ContainsAny(s, "+=")
	return (isRooted || isFile || isURL) && !couldBeBase64 && isReadable(s)
}

// stockWords are what example files make their passwords of.
const stockWords = `a my the some very super top not so secret secure insecure unsafe key token password pass api app jwt session
	db database root admin user access client private test testing dev development local default example sample only`

// isPlaceholder reports whether s stands where a secret would, as your-api-key-here does.
func isPlaceholder(s string) bool {
	if len(s) > 1<<10 { // such as a certificate, which is slow to split into words
		return false
	}
	inBrackets := strings.HasPrefix(s, "<") && strings.HasSuffix(s, ">")
	isReference := strings.HasPrefix(s, "${") && strings.HasSuffix(s, "}")
	if inBrackets || isReference {
		return isReadable(strings.ToLower(s))
	}
	lower := strings.ToLower(s)
	if filled := strings.TrimRight(lower, "x*.0-"); len(s)-len(filled) >= minSecret { // sk-xxxxxxxx
		return isPhrase(filled)
	}
	words := splitWords(s)
	allStock, asksForOne := true, false
	for i, word := range words {
		if !isWord(word) {
			return false
		}
		word = strings.ToLower(word)
		allStock = allStock && listed(stockWords, word)
		isOrder := i == 0 && listed("change replace insert enter", word)
		asksForOne = asksForOne || isOrder || listed("your changeme placeholder", word)
	}
	asksForOne = asksForOne || strings.Contains(strings.Join(alphanumericRuns(lower), " ")+" ", " change me ")
	return len(words) > 0 && (allStock || asksForOne || strings.EqualFold(words[len(words)-1], "here"))
}
