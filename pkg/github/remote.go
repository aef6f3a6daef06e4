package github

import (
	"net/url"
	"strings"
	"unicode"

	"bureau/pkg/fault"
)

// ParseRemote finds the repository in a URL that a person typed, and refuses one
// that is not safe to give to git or to store. No error repeats it, as it may hold a password.
func ParseRemote(remote string) (Repo, error) {
	const forms = "write it as https://github.com/OWNER/NAME, git@github.com:OWNER/NAME or ssh://git@github.com/OWNER/NAME"
	malformed := fault.BadConfig.Errorf("that is not the URL of a GitHub repository; " + forms)
	full := remote
	if !strings.Contains(remote, "://") {
		// As git reads it: the host ends at the first colon.
		host, path, _ := strings.Cut(remote, ":")
		full = "ssh://" + host + "/" + path
	}
	u, err := url.Parse(full)
	if err != nil {
		return Repo{}, malformed
	}
	_, hasPassword := u.User.Password()
	mayBeToken := u.User != nil && u.Scheme != "ssh"
	looksLikeOption := strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-")
	switch {
	case hasPassword, mayBeToken:
		return Repo{}, fault.BadConfig.Errorf("the URL holds a login, which git would store; leave it out, and run `gh auth login` or set GH_TOKEN")
	case !strings.HasPrefix(full, "https://") && !strings.HasPrefix(full, "ssh://"), looksLikeOption,
		strings.ContainsAny(remote, "?#%"), strings.ContainsFunc(remote, unicode.IsSpace):
		return Repo{}, malformed
	}
	repo, err := Locate(remote, "")
	if err != nil {
		return Repo{}, malformed
	}
	return repo, nil
}
