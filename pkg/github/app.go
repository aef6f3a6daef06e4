package github

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cli/go-gh/v2/pkg/api"
	githubauth "github.com/jferrl/go-githubauth"
	"golang.org/x/oauth2"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// App is a GitHub App that bureau acts as.
type App struct {
	ID  string      // its App ID or client ID
	Key text.Secret // its private key as PEM, or that in base64
}

// Installation is the App on the client's repository.
type Installation struct {
	ID          int64             `json:"id"`
	Slug        string            `json:"app_slug"`
	Permissions map[string]string `json:"permissions"`
	URL         string            `json:"html_url"`
}

// Bot is the App's account as REST names it. GraphQL gives the slug alone.
func (i Installation) Bot() string { return i.Slug + "[bot]" }

// grant is a token for one repository. It is never written to a file.
type grant struct {
	Installation
	For              string // the id of its appLogin
	BotID            int64
	Token            string
	RenewAt, Expires time.Time
}

// appLogin renews one App's token for one repository.
type appLogin struct {
	id, root string
	repo     Repo
	jwt      oauth2.TokenSource

	mu      sync.Mutex
	current grant
}

// appLogins lets a token outlive a Client, of which serve makes one for every tick.
var appLogins sync.Map

// grantVariable passes a token from a dispatcher to the stages that it starts.
const grantVariable = "BUREAU_GITHUB_APP_GRANT"

var inheritedGrant = sync.OnceValue(func() (g grant) {
	_ = json.Unmarshal([]byte(os.Getenv(grantVariable)), &g)
	_ = os.Unsetenv(grantVariable) // so that no program that bureau starts sees it
	text.NewSecret(g.Token)
	return g
})

func newAppLogin(app App, root string, repo Repo) (*appLogin, error) {
	if app.ID == "" || app.Key == "" {
		return nil, fault.BadConfig.Errorf("the GitHub App is half set up; set both BUREAU_GITHUB_APP_ID and BUREAU_GITHUB_APP_KEY, or neither")
	}
	key := strings.ReplaceAll(app.Key.Reveal(), `\n`, "\n")
	if decoded, err := base64.StdEncoding.DecodeString(key); err == nil {
		key = string(decoded)
	}
	jwt, err := githubauth.NewApplicationTokenSource(app.ID, []byte(key))
	if err != nil {
		return nil, fault.BadConfig.Errorf("BUREAU_GITHUB_APP_KEY is not an RSA private key; set it to the text of the App's .pem file, or to that in base64")
	}
	for line := range strings.Lines(key) {
		if !strings.HasPrefix(line, "-----") {
			text.NewSecret(line)
		}
	}
	login := &appLogin{id: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, app.ID, key, root, repo))), root: root, repo: repo, jwt: jwt}
	if inherited := inheritedGrant(); inherited.For == login.id {
		login.current = inherited
	}
	shared, _ := appLogins.LoadOrStore(login.id, login)
	return shared.(*appLogin), nil
}

// grant renews the token when a quarter of its life is left, so that it outlasts a long push.
func (a *appLogin) grant(ctx context.Context) (grant, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Now().Before(a.current.RenewAt) {
		return a.current, nil
	}
	renewed, err := a.mint(ctx)
	switch {
	case err == nil:
		a.current = renewed
	case !time.Now().Before(a.current.Expires):
		return grant{}, err
	}
	return a.current, nil
}

// forget drops a token that GitHub has refused.
func (a *appLogin) forget(token string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current.Token == token {
		a.current = grant{}
	}
}

// mint looks the installation up each time, since it gets a new id when the App is installed again.
func (a *appLogin) mint(ctx context.Context) (grant, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	g := grant{For: a.id, BotID: a.current.BotID}
	switch err := a.get(ctx, a.jwt, "/repos/"+a.repo.String()+"/installation", &g.Installation); {
	case status(err) == http.StatusUnauthorized:
		return g, fault.GitHubFailed.Errorf("GitHub does not accept the App's key; check BUREAU_GITHUB_APP_ID, that BUREAU_GITHUB_APP_KEY is a current key of that App, and this machine's clock")
	case status(err) == http.StatusNotFound:
		return g, fault.GitHubFailed.Errorf("the GitHub App is not installed on %s; add that repository under Install App in its settings, and check BUREAU_GITHUB_APP_ID", a.repo)
	case err != nil:
		return g, err
	}
	token, err := githubauth.NewInstallationTokenSource(g.ID, a.jwt,
		githubauth.WithContext(ctx), githubauth.WithBaseURL(a.root), githubauth.WithRetryOnThrottle(false),
		githubauth.WithInstallationTokenOptions(&githubauth.InstallationTokenOptions{Repositories: []string{a.repo.Name}})).Token()
	if refused, ok := errors.AsType[*githubauth.APIError](err); ok && refused.StatusCode < http.StatusInternalServerError {
		return g, fault.GitHubFailed.Errorf("GitHub gives the App no token (%s); check that its installation is not suspended: %s", text.Line(refused.Message, 200), g.URL)
	} else if err != nil {
		return g, err
	}
	g.Token, g.Expires = text.NewSecret(token.AccessToken).Reveal(), token.Expiry
	g.RenewAt = g.Expires.Add(-time.Until(g.Expires) / 4) // by the wall clock, which runs while the machine sleeps
	if g.BotID == 0 {
		var bot struct{ ID int64 }
		err = a.get(ctx, oauth2.StaticTokenSource(token), "/users/"+url.PathEscape(g.Bot()), &bot)
		g.BotID = bot.ID
	}
	return g, err
}

func (a *appLogin) get(ctx context.Context, as oauth2.TokenSource, path string, out any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.root+path, nil)
	if err != nil {
		return err
	}
	// This follows no redirect, so the credential goes nowhere else.
	answer, err := (&oauth2.Transport{Source: as}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		answer.Request = request
		return api.HandleHTTPError(answer)
	}
	return json.NewDecoder(answer.Body).Decode(out)
}

// RoundTrip puts the current token in place of go-gh's fixed one. GitHub does
// nothing with a request whose token it refuses, so that is sent again with a new one.
func (a *appLogin) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body) // which is in memory
	}
	for try := 1; ; try++ {
		g, err := a.grant(request.Context())
		if err != nil {
			return nil, err
		}
		signed := request.Clone(request.Context())
		if body != nil {
			signed.Body = io.NopCloser(bytes.NewReader(body))
		}
		if signed.Header.Get("Authorization") != "" { // go-gh leaves it out for other hosts
			signed.Header.Set("Authorization", "Bearer "+g.Token)
		}
		answer, err := http.DefaultTransport.RoundTrip(signed)
		if err != nil || answer.StatusCode != http.StatusUnauthorized || try == 2 {
			return answer, err
		}
		_ = answer.Body.Close()
		a.forget(g.Token)
	}
}
