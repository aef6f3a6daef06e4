package proof

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/text"
)

// This file makes small faults in one line. It avoids those that often change
// nothing, such as < for <=, or another capacity, timeout or log message.

// operator replaces what a group of its pattern matches.
type operator struct {
	pattern func() *regexp.Regexp
	replace func(old string) string
}

// swaps replaces each word with the one after it in the list.
func swaps(around string, pairs ...string) operator {
	var words []string
	to := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		words, to[pair[0]] = append(words, regexp.QuoteMeta(pair[0])), pair[1]
	}
	return operator{text.LazyRegexp(around + "(" + strings.Join(words, "|") + ")" + around), func(old string) string { return to[old] }}
}

func wraps(pattern, before, after string) operator {
	return operator{text.LazyRegexp(pattern), func(old string) string { return before + old + after }}
}

var (
	arithmetic = swaps(" ", "+", "-", "-", "+", "*", "+", "/", "*", "//", "*", "%", "*", "+=", "-=", "-=", "+=")
	// Zero is left alone in a comparison, where one more is often the same.
	constant = operator{text.LazyRegexp(`(?:^|[^\w.$&{])([1-9]\d*|0\.\d+)(?:$|[^\w.>])|(?:return|[^=!<>]=|:) (0)(?:$|[^\w.])`), func(old string) string {
		if n, err := strconv.Atoi(old); err == nil {
			return strconv.Itoa(n + 1)
		}
		return "1" + old
	}}
	operators = []operator{
		swaps(" ", "===", "!==", "!==", "===", "==", "!=", "!=", "==", "<=", ">", ">=", "<", "<", ">=", ">", "<=", "is not", "is", "not in", "in"),
		arithmetic,
		swaps(" ", "&&", "||", "||", "&&", "and", "or", "or", "and"),
		constant,
		swaps(`\b`, "true", "false", "false", "true", "True", "False", "False", "True"),
	}
	shellOperators = []operator{swaps(" ", "-eq", "-ne", "-ne", "-eq", "-lt", "-ge", "-ge", "-lt", "-gt", "-le", "-le", "-gt", "!=", "=", "=", "!="), arithmetic, constant}

	// These are for a line that has none of the above.
	fallbacks = []operator{
		wraps(`\b(?:el)?if (.+):\s*$`, "not (", ")"),
		wraps(`\bif (?:[^;]+; )?([^;{]+) \{\s*$`, "(!(", "))"),
		wraps(`\bif \(([^()]+)\) `, "!(", ")"),
		wraps(`(?:\breturn|\becho|=>?|:) ?["'\x60](_+)`, "X", ""),
	}

	// untested matches lines whose details tests rightly leave alone.
	untested = text.LazyRegexp(`(?i)\b(?:log|logger|logging|slog|console|warnings)\.\w+\(|\b(?:make|sleep|with_capacity|grow|reserve)\(|timeout`)
	message  = text.LazyRegexp(`(?i)error|exception|\b(?:raise|throw|panic|help|usage|description)\b`)
	filler   = text.LazyRegexp(`^[\s()\[\]{};,]*$`)
)

func isBehaviour(line string) bool {
	return !filler().MatchString(line) && !importLine().MatchString(line) && !untested().MatchString(line)
}

// mutateLine gives the line with one fault, for each place where an operator fits. bare is the line as in source.
func mutateLine(l *language, line, bare string) (mutated []string) {
	if l == nil || strings.TrimSpace(bare) == "" || !isBehaviour(line) {
		return nil
	}
	apply := func(op operator) {
		const mostPlaces = 3
		for _, match := range op.pattern().FindAllStringSubmatchIndex(bare, mostPlaces) {
			for group := range slices.Chunk(match[2:], 2) {
				if start, end := group[0], group[1]; start >= 0 {
					mutated = append(mutated, line[:start]+op.replace(line[start:end])+line[end:])
				}
			}
		}
	}
	usual := operators
	if l == shell {
		usual = shellOperators
	}
	for _, op := range usual {
		apply(op)
	}
	for _, op := range fallbacks {
		if len(mutated) == 0 && !message().MatchString(bare) {
			apply(op)
		}
	}
	return mutated
}
