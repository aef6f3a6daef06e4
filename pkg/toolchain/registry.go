package toolchain

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// unreadable stands for a URL whose login cannot be told from its host. With no
// URL at all, a private package would be looked for in the public registry.
const unreadable = "https://url-with-a-login.invalid/"

var (
	login    = regexp.MustCompile(`://[^/\s]*@`)
	listItem = regexp.MustCompile(`[^\s,|]+`)
	// urlParts are what comes before the host, a login, the host and the path. Go's settings need no scheme.
	urlParts  = regexp.MustCompile(`^([^/]*://)?([^/]*@)?([^/?]*)([^?]*)`)
	reference = regexp.MustCompile(`^\$\{(\w+)\}$`)
	hostName  = regexp.MustCompile(`^\w[\w-]*(\.[\w-]+)+(:\d+)?$`)
)

// registry notes the URLs in a setting, and gives it without their logins and queries.
func (t *Tools) registry(setting string) string {
	if filepath.IsAbs(setting) {
		return t.path(setting)
	}
	// A password may hold what separates the items of a list.
	return listItem.ReplaceAllStringFunc(login.ReplaceAllString(setting, "://"), func(written string) string {
		// A variable in the path may be a token, so only those before it are expanded.
		parts := urlParts.FindStringSubmatch(written)
		parts = urlParts.FindStringSubmatch(os.Expand(parts[1]+parts[3], t.lookup) + parts[4])
		scheme, host, path := strings.ToLower(parts[1]), parts[3], parts[4]
		isHost := hostName.MatchString(host) || strings.HasPrefix(host, "localhost")
		if loginHasSlash := !isHost && strings.Contains(strings.ReplaceAll(path, "/@", ""), "@"); loginHasSlash {
			return unreadable
		}
		switch {
		case strings.HasSuffix(scheme, "file://"):
			t.path(path)
		case strings.HasSuffix(scheme, "http://"):
			t.addRegistry(host, "80")
		case strings.HasSuffix(scheme, "https://"), scheme == "" && hostName.MatchString(host):
			t.addRegistry(host, "443")
		}
		return parts[1] + host + path
	})
}

func (t *Tools) addRegistry(host, usualPort string) {
	u := url.URL{Host: strings.ToLower(host)}
	if u.Hostname() != "" {
		t.Registries = append(t.Registries, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPort)))
	}
}

// lookup gives the value of NAME or NAME:-default.
func (t *Tools) lookup(reference string) string {
	name, fallback, _ := strings.Cut(reference, ":-")
	return cmp.Or(lastValue(t.given, name), os.Getenv(name), fallback)
}

// path shows the file that a setting names, and gives its full name.
func (t *Tools) path(setting string) string {
	if strings.HasPrefix(setting, "~/") {
		setting = t.firstPath(setting)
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
	return name != nil && lastValue(t.given, name[1]) != ""
}
