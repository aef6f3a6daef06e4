package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cast"
	"mvdan.cc/sh/v3/syntax"

	"bureau/pkg/schedule"
	"bureau/pkg/text"
)

// parse converts a JSON token or a variable's text to the key's type, and validates it.
func (k *key) parse(raw any) (any, error) {
	value := k.coerce(raw)
	if must(k.schema.Resolve(nil)).Validate(value) != nil { // its error names no remedy, and may quote a secret
		return nil, errors.New("must be " + k.expected())
	}
	if s, ok := value.(string); ok {
		return normalize(k.format, s)
	}
	if k.jsonType == "integer" {
		return int64(value.(float64)), nil
	}
	return value, nil
}

// coerce takes the lenient spellings of a scalar, such as "5" and " Yes". It gives
// nil, which no key's schema allows, for what cannot be read as the key's type.
func (k *key) coerce(raw any) any {
	s := fmt.Sprint(raw)
	if k.format != "variable" {
		s = strings.TrimSpace(strings.ReplaceAll(s, "\u00a0", " ")) // as pasted from a web page
	}
	switch k.jsonType {
	case "boolean":
		switch strings.ToLower(s) {
		case "true", "1", "yes", "on", "v2": // bash Bureau's review was switched on with "v2"
			return true
		case "false", "0", "no", "off":
			return false
		}
	case "integer", "number":
		if n, err := strconv.ParseFloat(s, 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
			return n
		}
	case "string":
		if k.schema.Enum != nil {
			s = strings.ToLower(s)
		}
		if _, quoted := raw.(string); quoted {
			return s
		}
	}
	return nil
}

// expected says in words what the key's schema allows.
func (k *key) expected() string {
	if k.schema.Enum != nil {
		return "one of " + strings.Join(cast.ToStringSlice(k.schema.Enum), ", ")
	}
	if k.schema.Minimum != nil {
		noun := map[string]string{"integer": "a whole number", "number": "a number"}[k.jsonType]
		return fmt.Sprintf("%s from %.0f to %.0f", noun, *k.schema.Minimum, *k.schema.Maximum)
	}
	return map[string]string{"boolean": "true or false", "string": "a string in quotes", "array": "a list in [ ]", "object": "an object in { }"}[k.jsonType]
}

// normalize checks s against a format, and gives its canonical spelling.
func normalize(format, s string) (string, error) {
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
		isReserved := top == "." || top == "~" || strings.EqualFold(top, ".git")
		ok, want = filepath.IsLocal(s) && !isReserved, "a relative path inside the repository"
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
		ok, want = err == nil && u.Host != "" && slices.Contains([]string{"http", "https"}, u.Scheme), "an http or https URL"
	case "site": // it is shown to others, so it has no room for a token
		u, err := url.Parse(s)
		isWeb := err == nil && u.Host != "" && slices.Contains([]string{"http", "https"}, u.Scheme)
		ok = isWeb && strings.Trim(u.Path, "/") == "" && !strings.ContainsAny(s, "@?#")
		s, want = strings.TrimRight(s, "/"), "an address such as https://bureau.example.com, with no login, path or ?token"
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
			return "", fmt.Errorf("is not a valid schedule: %w", err)
		}
	}
	if !ok {
		return "", errors.New("must be " + want)
	}
	return s, nil
}
