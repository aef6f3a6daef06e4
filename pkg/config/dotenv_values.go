package config

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	compose "github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/sirupsen/logrus"
)

// Limits on what $NAME brings in, since values that double each other would fill memory.
const (
	maxValueExpansion = 128 << 10 // Linux passes no longer variable to a program
	maxFileExpansion  = 16 << 20
	minValueExpansion = 512 // allowed to each value even after earlier lines have used up the file's limit
	maxReferences     = 256 // in one value; Compose's time grows with their square
)

// valueReader gives each entry its value: bash's where the entry is a plain
// assignment to bash, and otherwise Compose's.
type valueReader struct {
	variables dotenv
	expanded  int // bytes that $NAME has brought in
}

func newValueReader() *valueReader {
	logrus.SetOutput(io.Discard) // Compose would print the $word in a password, as a variable that is not set
	return &valueReader{variables: dotenv{}}
}

func (r *valueReader) read(e entry) {
	if e.quotedFrom > 0 && e.fault == nil {
		if !r.variables[e.name].isSet() {
			r.variables[e.name] = envVariable{line: e.line, quotedFrom: e.quotedFrom, unexpanded: unexpanded(e.value)}
		}
		return
	}
	if len(e.value) > maxValueExpansion { // left unparsed, so that time stays linear in the file's size
		e.fault = errTooLarge
	}
	if e.fault != nil {
		r.variables[e.name] = envVariable{line: e.line, fault: e.fault, unexpanded: unexpanded(e.value)}
		return
	}
	assignments, ok := bashAssignments(e)
	if !ok {
		r.assign(e, func(lookup lookupFunc) (string, error) { return composeValue(e.value, lookup) })
	}
	for _, a := range assignments {
		r.assign(a.entry, a.expand)
	}
}

type lookupFunc func(name string) string

func (r *valueReader) assign(e entry, expand func(lookupFunc) (string, error)) {
	variable := envVariable{line: e.line}
	allowance := min(max(maxFileExpansion-r.expanded, minValueExpansion), maxValueExpansion)
	value, err := expand(func(name string) string {
		value := cmp.Or(r.variables[name].value, os.Getenv(name))
		switch {
		case len(value) > allowance:
			variable.fault = errTooLarge
			return ""
		case value != "":
		case r.variables[name].fault != nil:
			variable.fault = errReference
			if errors.Is(r.variables[name].fault, errTooLarge) {
				variable.fault = errTooLarge
			}
		case strings.Index(strings.TrimPrefix(e.value, `"`), "$"+name) > 0:
			variable.lostText = true
		}
		allowance, r.expanded = allowance-len(value), r.expanded+len(value)
		return value
	})
	if strings.Contains(e.value, "\x00") {
		err = errNUL
	}
	variable.fault = cmp.Or(variable.fault, err)
	if variable.fault == nil {
		variable.value = value
	}
	variable.unexpanded = unexpanded(e.value)
	r.variables[e.name] = variable
}

// unexpanded gives a value without its quotes and comment, or "" if it only points to another.
func unexpanded(written string) string {
	value, _, _ := strings.Cut(written, " #")
	value = strings.Trim(value, "\"' \t")
	if strings.IndexAny(value, "$`~") == 0 || strings.Contains(value, "${") {
		return ""
	}
	return value
}

func composeValue(written string, lookup lookupFunc) (string, error) {
	if startsWithQuote(written) {
		quoted := patterns().quoted.FindStringSubmatch(written)
		if quoted == nil {
			return "", errQuote
		}
		written = quoted[1]
	} else {
		written, _, _ = strings.Cut(strings.ReplaceAll(written, "\t#", " #"), " #")
	}
	if err := checkComposeValue(written); err != nil {
		return "", err
	}
	values, err := compose.UnmarshalWithLookup("VALUE="+written, func(name string) (string, bool) {
		value := lookup(name)
		return value, value != ""
	})
	if err != nil { // its text quotes the value
		return "", errExpansion
	}
	return values["VALUE"], nil
}

// checkComposeValue refuses commands and unquoted multi-line values, which Compose would silently read as text.
func checkComposeValue(written string) error {
	written = strings.TrimSpace(written)
	hasCommand := strings.Contains(written, "$(") || strings.HasPrefix(written, "<(") || strings.Count(written, "`") >= 2
	opensPEM := strings.HasPrefix(written, "-----BEGIN") && !strings.Contains(written, "-----END")
	isJoined := !startsWithQuote(written) && strings.Contains(written, "\n")
	switch {
	case strings.HasPrefix(written, "'"):
		if strings.Contains(written, `'\''`) { // bash's way to write a quote, where Compose would stop
			return errQuote
		}
	case hasCommand:
		return errCommand
	case written == "{", written == "[", opensPEM, isJoined:
		return errUnquoted
	case strings.Count(written, "${") > maxReferences:
		return errExpansion
	}
	return nil
}
