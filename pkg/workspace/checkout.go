package workspace

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Checkout is what bureau takes from the operator's own checkout.
type Checkout struct {
	Remote      string // origin's URL, without credentials
	AuthorName  string
	AuthorEmail string
	Sign        bool // the operator signs commits

	signOff   bool
	author    struct{ name, email string } // author.name and author.email, which outrank user.*
	ssh       string
	settings  []setting
	login     text.Secret // user:password, if the URL held them
	loginSite string

	config           text.Secret // the gitConfig that all this came from, as JSON for ChildEnv
	parentCheckedGit bool        // so Open need not check its version
}

type setting struct {
	key   string
	value text.Secret // a URL or a helper may hold a credential
}

// Inspect reads the checkout at root.
func Inspect(ctx context.Context, root string) (Checkout, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return Checkout{}, err
	}
	config, err := readGitConfig(ctx, root)
	if err != nil {
		return Checkout{}, fault.BadConfig.Errorf("read the git config of %s: %w", root, err)
	}
	c := Checkout{config: config.encode(), parentCheckedGit: config.inherited}
	for _, entry := range config.Entries {
		c.apply(entry.Key, entry.Value)
	}
	c.AuthorName = cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), c.author.name, c.AuthorName)
	c.AuthorEmail = cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), c.author.email, c.AuthorEmail, os.Getenv("EMAIL"))
	c.normalizeRemote(root)
	switch {
	case !config.InRepository:
		err = fault.BadConfig.Errorf("%s is not a git repository that this user owns; run bureau in your checkout", root)
	case c.Remote == "":
		err = fault.BadConfig.Errorf("%s has no remote named origin; add it with: git remote add origin URL", root)
	case c.AuthorName == "" || c.AuthorEmail == "":
		err = fault.BadConfig.Errorf("git has no author for commits in %s; set one with: git config user.name NAME && git config user.email EMAIL", root)
	}
	return c, err
}

// isUsed reports whether bureau's clone needs a config entry. Git reads the
// global config for itself, so of URL rewrites and credentials only the
// checkout's own are taken.
func isUsed(key string, local bool) bool {
	switch section, _, _ := strings.Cut(key, "."); section {
	case "gpg":
		return true
	case "url", "credential":
		return local
	}
	return slices.Contains([]string{"remote.origin.url", "user.name", "user.email", "user.signingkey", "commit.gpgsign", "core.sshcommand",
		"author.name", "author.email", "format.signoff"}, key)
}

// apply takes in one config entry that isUsed.
func (c *Checkout) apply(key, value string) {
	isTrue := slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
	switch key {
	case "remote.origin.url":
		c.Remote = cmp.Or(c.Remote, value)
	case "user.name":
		c.AuthorName = value
	case "user.email":
		c.AuthorEmail = value
	case "commit.gpgsign":
		c.Sign = isTrue
	case "format.signoff":
		c.signOff = isTrue
	case "author.name":
		c.author.name = value
	case "author.email":
		c.author.email = value
	case "core.sshcommand":
		c.ssh = value
	default:
		c.settings = append(c.settings, setting{key, text.Secret(value)})
	}
}

// normalizeRemote makes the URL work from another directory, and safe to print.
func (c *Checkout) normalizeRemote(root string) {
	isPath := c.Remote != "" && !strings.Contains(c.Remote, ":")
	if isRelative := isPath && !filepath.IsAbs(c.Remote) && c.Remote[0] != '~'; isRelative {
		c.Remote = filepath.Join(root, c.Remote)
	}
	u, err := url.Parse(c.Remote)
	if err != nil || u.User == nil || !strings.HasPrefix(u.Scheme, "http") {
		return
	}
	user := u.User.Username()
	password, _ := u.User.Password()
	// A user name this long is a token, which must be redacted like a password.
	if len(user) >= 40 {
		text.NewSecret(user)
	} else if password == "" {
		return
	}
	c.login, c.loginSite = text.Secret(user+":"+text.NewSecret(password).Reveal()), u.Scheme+"://"+u.Host
	u.User = nil
	c.Remote = u.String()
}
