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

	ssh       string
	settings  []setting
	login     text.Secret // user:password, if the URL held them
	loginSite string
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
	out, err := command{env: inherited()}.run(ctx, "-C", root, "config", "--list", "--show-scope", "-z")
	if err != nil {
		return Checkout{}, fault.BadConfig.Errorf("read the git config of %s: %w", root, err)
	}
	var c Checkout
	inRepository := false
	for entry := range slices.Chunk(splitZ(out), 2) {
		local := entry[0] == "local" || entry[0] == "worktree"
		inRepository = inRepository || local
		c.take(entry[len(entry)-1], local)
	}
	c.AuthorName = cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), c.AuthorName)
	c.AuthorEmail = cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), c.AuthorEmail, os.Getenv("EMAIL"))
	c.settleRemote(root)
	switch {
	case !inRepository:
		err = fault.BadConfig.Errorf("%s is not a git repository that this user owns; run bureau in your checkout", root)
	case c.Remote == "":
		err = fault.BadConfig.Errorf("%s has no remote named origin; add it with: git remote add origin URL", root)
	case c.AuthorName == "" || c.AuthorEmail == "":
		err = fault.BadConfig.Errorf("git has no author for commits in %s; set one with: git config user.name NAME && git config user.email EMAIL", root)
	}
	return c, err
}

// take notes one config entry, if bureau's clone needs it.
func (c *Checkout) take(entry string, local bool) {
	key, value, hasValue := strings.Cut(entry, "\n")
	if !hasValue {
		value = "true"
	}
	section, _, _ := strings.Cut(key, ".")
	switch {
	case key == "remote.origin.url":
		c.Remote = cmp.Or(c.Remote, value)
	case key == "user.name":
		c.AuthorName = value
	case key == "user.email":
		c.AuthorEmail = value
	case key == "commit.gpgsign":
		c.Sign = slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
	case key == "core.sshcommand":
		c.ssh = value
	case key == "user.signingkey", section == "gpg", local && (section == "url" || section == "credential"):
		c.settings = append(c.settings, setting{key, text.Secret(value)})
	}
}

// settleRemote makes the URL work from another directory, and safe to print.
func (c *Checkout) settleRemote(root string) {
	if c.Remote != "" && !strings.Contains(c.Remote, ":") && !filepath.IsAbs(c.Remote) && c.Remote[0] != '~' {
		c.Remote = filepath.Join(root, c.Remote)
	}
	u, err := url.Parse(c.Remote)
	if err != nil || u.User == nil || !strings.HasPrefix(u.Scheme, "http") {
		return
	}
	user := u.User.Username()
	password, _ := u.User.Password()
	// A token may stand in the user's place. No account has so long a name.
	if len(user) >= 40 {
		text.NewSecret(user)
	} else if password == "" {
		return
	}
	c.login, c.loginSite = text.Secret(user+":"+text.NewSecret(password).Reveal()), u.Scheme+"://"+u.Host
	u.User = nil
	c.Remote = u.String()
}
