package workspace

import (
	"context"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"bureau/pkg/text"
)

// This file lets git log in as a GitHub App, whose token lasts an hour.

// appHeader is the variable from which git reads the App's Authorization header.
const appHeader = "BUREAU_GIT_AUTHORIZATION"

// appLogin gives each git process the newest token.
type appLogin struct {
	token func(context.Context) (text.Secret, error)
	key   string // the config key of the header
	last  atomic.Pointer[string]
}

// useApp makes origin an https URL that only the App logs in to, or the push
// would be the operator's. The token is limited to this repository, so
// submodules keep the operator's own login. It gives nil for a remote on another host.
func useApp(opts *Options) *appLogin {
	from := &opts.Checkout
	u, err := url.Parse(from.Remote)
	switch {
	case opts.AppToken == nil || !strings.Contains(from.Remote, ":") || strings.HasPrefix(from.Remote, "file:"):
		return nil
	case err != nil || u.Scheme != "https":
		from.Remote = "https://" + opts.TokenHost + "/" + opts.AppRepo + ".git"
	case !strings.EqualFold(u.Hostname(), opts.TokenHost):
		return nil
	default:
		u.User = nil
		from.Remote = strings.TrimSuffix(strings.TrimRight(u.String(), "/"), ".git") + ".git" // as git-lfs spells it
	}
	// The longest match wins, so these undo a rule that rewrites https to SSH.
	from.settings = append(slices.Clone(from.settings),
		setting{"url." + from.Remote + ".insteadOf", text.Secret(from.Remote)}, setting{"url." + from.Remote + ".pushInsteadOf", text.Secret(from.Remote)},
		setting{"credential." + from.Remote + ".helper", ""})
	return &appLogin{token: opts.AppToken, key: "http." + from.Remote + ".extraHeader"}
}

// authorise adds the header to a git command. Only one that talks to the remote
// renews the token, so that work is saved also while GitHub is down.
func (a *appLogin) authorise(ctx context.Context, git command, args []string) (command, []string, error) {
	if slices.Contains([]string{"fetch", "push", "ls-remote", "lfs"}, args[0]) {
		token, err := a.token(ctx)
		if err != nil {
			return git, nil, err
		}
		login := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token.Reveal()))
		a.last.Store(new("Authorization: Basic " + text.NewSecret(login).Reveal()))
	}
	header := a.last.Load()
	if header == nil {
		return git, args, nil
	}
	// The empty value forgets any header of the operator's.
	return git.with(appHeader + "=" + *header), append([]string{"-c", a.key + "=", "--config-env", a.key + "=" + appHeader}, args...), nil
}
