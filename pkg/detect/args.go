package detect

import (
	"slices"
	"strings"
)

// flagValue gives the value of the first of the flags in args, written as "-f x" or "-f=x".
func flagValue(args []string, flags ...string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, name):
		case joined:
			return value
		default:
			return firstOf(args[i+1:])
		}
	}
	return ""
}

// operands gives args without flags. Those in valued take the next word too.
func operands(args []string, valued string) (words []string) {
	for i := 0; i < len(args); i++ {
		if oneOf(args[i], valued) {
			i++
		} else if strings.IndexAny(args[i], "-+") != 0 { // cargo's +nightly is a flag too
			words = append(words, args[i])
		}
	}
	return words
}

// fromProgram drops the flags and variables that a wrapper such as env takes before its program.
func fromProgram(args []string) []string {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")) {
		args = args[1:]
	}
	return args
}

func firstOf(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

func hasAny(args []string, list string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return oneOf(arg, list) })
}

func anyArg(uses []use, args ...string) bool {
	return slices.ContainsFunc(uses, func(u use) bool { return hasAny(u.args, strings.Join(args, " ")) })
}
