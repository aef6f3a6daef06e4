package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"

	"bureau/pkg/schedule"
	"bureau/pkg/text"
)

// parse turns the text of a value, from any source, into the key's type.
func (k *key) parse(s string) (any, error) {
	if k.tag.Get("format") != "variable" {
		s = strings.TrimSpace(strings.ReplaceAll(s, "\u00a0", " ")) // as pasted from a web page
	}
	switch k.typ.Kind() {
	case reflect.Slice:
		return strings.Split(s, ","), nil
	case reflect.Bool:
		return parseBool(s)
	case reflect.Int, reflect.Int64, reflect.Float64:
		return k.parseNumber(s)
	}
	if choices := k.list("enum"); choices != nil {
		if s = strings.ToLower(s); !slices.Contains(choices, s) {
			return nil, fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
		}
	}
	return clean(k.tag.Get("format"), s)
}

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "1", "yes", "on", "v2": // bash Bureau's review was switched on with "v2"
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func (k *key) parseNumber(s string) (any, error) {
	least, most := k.bounds()
	n, err := strconv.ParseFloat(s, 64)
	inRange := err == nil && n >= least && n <= most
	switch {
	case k.typ.Kind() == reflect.Float64 && inRange:
		return n, nil
	case inRange && n == math.Trunc(n):
		return int64(n), nil
	}
	return nil, fmt.Errorf("must be %s from %.0f to %.0f", k.kind(), least, most)
}

// bounds keeps a count small enough to become a time.Duration, and an id exact.
func (k *key) bounds() (least, most float64) {
	least, _ = strconv.ParseFloat(k.tag.Get("min"), 64)
	most, _ = strconv.ParseFloat(k.tag.Get("max"), 64)
	if k.typ.Kind() == reflect.Int64 {
		return least, 1 << 53
	}
	return least, cmp.Or(most, 1e8)
}

// kind names the key's type for people.
func (k *key) kind() string {
	return map[string]string{
		"boolean": "true or false", "integer": "a whole number", "number": "a number",
		"string": "a string in quotes", "array": "a list in [ ]", "object": "an object in { }",
	}[k.jsonType()]
}

// clean checks s against a format, and gives its usual spelling.
func clean(format, s string) (string, error) {
	ok, want := true, ""
	switch format {
	case "team":
		s = strings.ToUpper(s)
		ok, want = syntax.ValidName("_"+s), "the letters and digits that begin the team's tickets, such as EXP"
	case "name":
		ok, want = syntax.ValidName(s), "the name of a variable"
	case "variable":
		name, value, assigned := strings.Cut(s, "=")
		s = strings.TrimSpace(name)
		ok, want = syntax.ValidName(s), "named with letters, digits and underscores"
		if assigned {
			s += "=" + value
		}
	case "path":
		s = path.Clean(s)
		top, _, _ := strings.Cut(s, "/")
		ok, want = filepath.IsLocal(s) && s != "." && top != "~" && !strings.EqualFold(top, ".git"), "a relative path inside the repository"
	case "glob":
		// Paths are matched from the root, where "/a", "./a" and "a/" would match nothing.
		if s = strings.TrimPrefix(strings.TrimPrefix(s, "./"), "/"); strings.HasSuffix(s, "/") {
			s += "**"
		}
		ok, want = doublestar.ValidatePattern(s), "a glob such as migrations/**"
	case "branch":
		s = strings.TrimSuffix(s, "/")
		ok, want = text.IsBranchName(s), "a name that git allows for a branch, such as main"
	case "prefix":
		s = strings.TrimSuffix(s, "/")
		ok, want = text.IsBranchName(path.Clean(s)+"/1-title"), "the start of a name that git allows for a branch, such as feat"
	case "repository":
		owner, name, _ := strings.Cut(s, "/")
		ok, want = owner != "" && name != "" && !strings.ContainsAny(owner+name, "/: "), "owner/name"
	case "url":
		u, err := url.Parse(s)
		ok, want = err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https"), "an http or https URL"
	case "host":
		if u, err := url.Parse(s); err == nil && u.Host != "" { // pasted from a browser or an error
			s = u.Host
		}
		s = strings.ToLower(strings.TrimSuffix(s, "/"))
		ok, want = !strings.ContainsAny(s, "/@, \t"), "a host, such as npm.example.com, *.example.com or localhost:4873"
	case "clock":
		if strings.EqualFold(s, "off") {
			return "", nil
		}
		at, err := time.Parse("15:04", s)
		s, ok, want = at.Format("15:04"), err == nil, "a time such as 08:30"
	case "cron":
		if _, err := schedule.Parse(time.Minute, s); err != nil {
			return "", fmt.Errorf("is refused: %w", err)
		}
	}
	if !ok {
		return "", errors.New("must be " + want)
	}
	return s, nil
}
