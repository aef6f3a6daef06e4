package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// dotenv holds the variables of .env. The file is usually the application's
// too, so each entry is read alone, and a fault stays with its variable until
// bureau needs that variable.
type dotenv map[string]envVariable

// maxDotenvSize leaves room for the application's certificates and key stores.
const maxDotenvSize = 16 << 20

type envVariable struct {
	value      string
	unexpanded string // the value to an application that takes $ literally, for redaction
	line       int
	fault      error // why there is no value
	lostText   bool  // a $NAME among other text was not set
	quotedFrom int   // if its line is inside another variable's quotes, the line on which they open
}

// isSet is true for an unreadable line too, so that it is reported and not taken as absent.
func (v envVariable) isSet() bool { return v.fault != nil || strings.TrimSpace(v.value) != "" }

// Each message is printed after the variable's name. None quotes the file, since any part of it may be a secret.
var (
	errCommand   = errors.New("is set by a command, and bureau never runs this file; write the value itself in single quotes, or set the variable in the environment")
	errShellCode = errors.New("is not on a plain NAME=value line, and bureau never runs this file; give it such a line outside any shell code")
	errQuote     = errors.New("has a quote that is not closed, or text after the closing one; put the whole value in one pair of quotes")
	errUnquoted  = errors.New("goes on over several lines without quotes; put the whole value in single quotes")
	errExpansion = errors.New("has a ${...} that cannot be expanded; set the variable that it names, or put the value in single quotes")
	errReference = errors.New("uses a variable whose own line cannot be read; fix that line, or write the value itself in single quotes")
	errTooLarge  = errors.New("would expand to more than bureau allows (128 KiB a value, 16 MiB a file); shorten it")
	errNUL       = errors.New("holds a NUL byte; save the file as UTF-8 text")
)

// errInQuotes is the fault of a line inside another variable's quotes. It holds the line on which they open.
type errInQuotes int

func (e errInQuotes) Error() string {
	return fmt.Sprintf("stands inside the quotes that open on line %d; if that value should end sooner, close its quote, or put it in the other kind of quotes", int(e))
}

func readDotenv(path string) (dotenv, error) {
	if isDir(path) { // a Python virtualenv
		return nil, nil
	}
	data, err := readUpTo(path, maxDotenvSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseDotenv(string(data)), nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func parseDotenv(source string) dotenv {
	reader := newValueReader()
	for _, entry := range splitEntries(source) {
		reader.read(entry)
	}
	variables := reader.variables
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		variable, upper := variables[name], strings.ToUpper(name)
		isMentioned := variable.isSet() || variable.quotedFrom > 0
		if isMentioned && !variables[upper].isSet() { // a name counts in any letter case
			variables[upper] = variable
		}
	}
	return variables
}
