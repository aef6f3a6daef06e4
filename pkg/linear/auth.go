package linear

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/text"
)

// scope never varies: asking for another one revokes the app's other tokens.
const scope = "read,write,app:assignable,app:mentionable"

// Auth is a way to sign in: Key, Token or Stored.
type Auth interface {
	// header gives an Authorization value, other than one that Linear rejected.
	header(ctx context.Context, rejected text.Secret) (text.Secret, error)
}

// Key signs in with a personal API key.
func Key(secret text.Secret) Auth {
	return fixed{secret, "", "LINEAR_API_KEY", "a key from Linear's Settings, Security & access"}
}

// Token signs in with an app's access token.
func Token(secret text.Secret) Auth {
	return fixed{secret, "Bearer ", "LINEAR_ACCESS_TOKEN", "a current token, or unset it and run bureau auth linear"}
}

type fixed struct {
	secret                   text.Secret
	prefix, variable, remedy string
}

func (f fixed) header(_ context.Context, rejected text.Secret) (text.Secret, error) {
	secret := text.NewSecret(strings.TrimPrefix(strings.TrimSpace(f.secret.Reveal()), "Bearer "))
	switch {
	case secret == "":
		return "", fault.BadConfig.Errorf("%s is not set: in .env or the environment, set it to %s", f.variable, f.remedy)
	case strings.ContainsFunc(secret.Reveal(), func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", fault.BadConfig.Errorf("%s holds a space or a stray character: set it to %s", f.variable, f.remedy)
	case rejected != "":
		return "", fault.LinearDown.Errorf("Linear rejected %s: set it to %s", f.variable, f.remedy)
	}
	return text.Secret(f.prefix) + secret, nil
}

// Stored signs in as the app, with the login that Login or LoginAsServer saved
// at path. It reads the file for each request, so a new login needs no restart.
// An empty tokenURL means Linear's own; see TokenURL.
func Stored(path, tokenURL string) Auth {
	return storedLogin{home.File[login](path), cmp.Or(tokenURL, TokenURL(""))}
}

// StoredSecrets lists the secrets of the login at path. Each is empty if there is none.
func StoredSecrets(path string) []string {
	l, _ := home.File[login](path).Read()
	return []string{l.ClientSecret, l.AccessToken, l.RefreshToken}
}

// TokenURL is where the service behind a GraphQL endpoint issues tokens.
func TokenURL(endpoint string) string { return origin(cmp.Or(endpoint, DefaultURL)) + "/oauth/token" }

// login is the stored file. Without a refresh token it is a server's login.
type login struct {
	ClientID     string    `json:"client_id"`
	ClientSecret string    `json:"client_secret,omitempty"`
	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

func (l *login) bearer() text.Secret {
	text.NewSecret(l.ClientSecret)
	text.NewSecret(l.RefreshToken)
	return "Bearer " + text.NewSecret(l.AccessToken)
}

func (l *login) usable(rejected text.Secret) bool {
	return l.bearer() != rejected && (l.Expiry.IsZero() || time.Until(l.Expiry) > time.Minute)
}

func (l *login) config(tokenURL string) *oauth2.Config {
	return &oauth2.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, Scopes: []string{scope},
		Endpoint: oauth2.Endpoint{TokenURL: tokenURL, AuthStyle: oauth2.AuthStyleInParams},
	}
}

// renew gets the next token, by the grant that the login allows.
func (l *login) renew(ctx context.Context, tokenURL string) error {
	if l.RefreshToken != "" {
		return l.take(l.config(tokenURL).TokenSource(ctx, &oauth2.Token{RefreshToken: l.RefreshToken}).Token())
	}
	server := clientcredentials.Config{
		ClientID: l.ClientID, ClientSecret: l.ClientSecret, Scopes: []string{scope},
		TokenURL: tokenURL, AuthStyle: oauth2.AuthStyleInParams,
	}
	return l.take(server.Token(ctx))
}

// take keeps the token endpoint's answer. Only a refusal gets an exit code, so
// that other failures are retried.
func (l *login) take(token *oauth2.Token, err error) error {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if status := answer.Response.StatusCode; status >= 500 || status == http.StatusTooManyRequests {
			return fmt.Errorf("HTTP %s", answer.Response.Status)
		}
		reason := text.Redact(text.Line(cmp.Or(answer.ErrorDescription, answer.ErrorCode, answer.Response.Status), 200))
		return fault.LinearDown.Errorf("Linear refused the app's login (%s): check the client id and secret, and run bureau auth linear", reason)
	}
	if err == nil {
		l.AccessToken, l.RefreshToken, l.Expiry = token.AccessToken, token.RefreshToken, token.Expiry
	}
	return err
}

type storedLogin struct {
	file     home.File[login]
	tokenURL string
}

func (s storedLogin) header(ctx context.Context, rejected text.Secret) (text.Secret, error) {
	current, err := s.file.Read()
	if err != nil {
		return "", fault.BadConfig.Errorf("%w, then run bureau auth linear", err)
	}
	if current.AccessToken == "" {
		return "", fault.BadConfig.Errorf("bureau has no Linear login: run bureau auth linear, or set LINEAR_API_KEY")
	}
	if !current.usable(rejected) {
		// A refresh token works once. Whoever gets the lock second finds the new token.
		err = s.file.Update(func(l *login) (err error) {
			if !l.usable(rejected) {
				err = l.renew(ctx, s.tokenURL)
			}
			current = *l
			return err
		})
	}
	return current.bearer(), err
}
