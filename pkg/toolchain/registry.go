package toolchain

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// The login is matched up to the last @ of the host's part, whatever it holds.
	urlPattern = regexp.MustCompile(`(?i)(https?://|file://)([^/\s]*@)?([^\s,|"']+)`)
	reference  = regexp.MustCompile(`^\$\{(\w+)\}$`)
)

// registry notes the URLs in a setting, and gives it without their logins and queries.
func (t *Tools) registry(setting string) string {
	if filepath.IsAbs(setting) {
		return t.path(setting)
	}
	return urlPattern.ReplaceAllStringFunc(setting, func(written string) string {
		address, _, _ := strings.Cut(urlPattern.ReplaceAllString(written, "$1$3"), "?")
		switch u, err := url.Parse(address); {
		case err != nil:
			return "" // such as a password with a slash in it
		case u.Scheme == "file":
			t.path(u.Path)
		default:
			port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
			t.Registries = append(t.Registries, net.JoinHostPort(strings.ToLower(u.Hostname()), port))
		}
		return address
	})
}

// path shows the file that a setting names, and gives its full name.
func (t *Tools) path(setting string) string {
	if strings.HasPrefix(setting, "~/") {
		setting = t.place(setting)
	}
	if filepath.IsAbs(setting) {
		t.Paths = append(t.Paths, setting)
	}
	return setting
}

// isGiven reports whether a setting is only ${NAME}, for a variable of repo.env.
// That is how an operator hands over a token.
func (t *Tools) isGiven(setting string) bool {
	name := reference.FindStringSubmatch(setting)
	return name != nil && slices.ContainsFunc(t.given, func(entry string) bool { return strings.HasPrefix(entry, name[1]+"=") })
}
