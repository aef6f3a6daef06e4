package linear

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"golang.org/x/oauth2"

	"bureau/pkg/fault"
	"bureau/pkg/home"
	"bureau/pkg/text"
)

// DefaultCallback is where the browser returns to, at the path /callback. The
// app's settings in Linear must list that URL.
const DefaultCallback = "localhost:3458"

// LoginOptions describes the OAuth app.
type LoginOptions struct {
	Path         string // where to save the login, for Stored
	URL          string // as in Options; the OAuth URLs derive from it
	ClientID     string
	ClientSecret text.Secret      // optional for Login
	Callback     string           // host and port to listen on; empty for DefaultCallback
	Show         func(url string) // gets the page that a workspace admin must open
}

// Login installs the app through the browser and saves its login. It waits
// until Linear calls back or ctx ends.
func Login(ctx context.Context, opts LoginOptions) error {
	if opts.ClientID == "" {
		return fault.BadConfig.Errorf("the app's client id is missing: copy it from Linear's Settings, API, OAuth applications")
	}
	address := cmp.Or(opts.Callback, DefaultCallback)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fault.BadConfig.Errorf("cannot wait for Linear's callback: %w; free the port or choose another", err)
	}
	host, _, _ := net.SplitHostPort(address)
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)

	l := login{ClientID: opts.ClientID, ClientSecret: opts.ClientSecret.Reveal()}
	config := l.config(TokenURL(opts.URL))
	config.RedirectURL = "http://" + net.JoinHostPort(cmp.Or(host, "localhost"), port) + "/callback"
	config.Endpoint.AuthURL = "https://linear.app/oauth/authorize"
	if opts.URL != "" && opts.URL != DefaultURL {
		config.Endpoint.AuthURL = origin(opts.URL) + "/oauth/authorize"
	}

	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	answers := make(chan url.Values, 1)
	server := &http.Server{Handler: callback(state, answers), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	// Unless it is told to ask for consent again, Linear gives no code for an app that is installed already.
	opts.Show(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("actor", "app"), oauth2.ApprovalForce))

	select {
	case <-ctx.Done():
		return fault.LinearDown.Errorf("Linear never called back (%w): check that the app lists the callback URL %s and, if Linear still calls that invalid, fill in the app's GitHub username", context.Cause(ctx), config.RedirectURL)
	case answer := <-answers:
		if answer.Has("error") {
			return fault.BadConfig.Errorf("Linear did not install the app (%s): have a workspace admin approve it", text.Line(answer.Get("error"), 100))
		}
		return l.save(ctx, opts, func(ctx context.Context) error {
			return l.take(config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(verifier)))
		})
	}
}

// callback passes on Linear's answer, and turns every other request away.
func callback(state string, answers chan<- url.Values) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(state)) != 1 || query.Get("code")+query.Get("error") == "" {
			http.Error(w, "This is not the login that bureau is waiting for.", http.StatusBadRequest)
			return
		}
		// The page must be whole before the answer lets the server close.
		const page = "bureau has Linear's answer. Return to the terminal.\n"
		w.Header().Set("Content-Length", strconv.Itoa(len(page)))
		fmt.Fprint(w, page)
		_ = http.NewResponseController(w).Flush()
		select {
		case answers <- query:
		default:
		}
	}
}

// LoginAsServer signs in with the app's client credentials, without a browser,
// and saves the login.
func LoginAsServer(ctx context.Context, opts LoginOptions) error {
	if opts.ClientID == "" || opts.ClientSecret == "" {
		return fault.BadConfig.Errorf("a server's login needs the app's client id and secret: copy them from Linear's Settings, API, OAuth applications")
	}
	l := login{ClientID: opts.ClientID, ClientSecret: opts.ClientSecret.Reveal()}
	return l.save(ctx, opts, func(ctx context.Context) error { return l.renew(ctx, TokenURL(opts.URL)) })
}

// save fetches the first token and stores the login, also over a damaged one.
func (l *login) save(ctx context.Context, opts LoginOptions, fetch func(context.Context) error) error {
	if err := New(Options{}).retry(ctx, fetch); err != nil {
		return err
	}
	file := home.File[login](opts.Path)
	if _, err := file.Read(); err != nil {
		if err := os.Remove(opts.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return file.Update(func(old *login) error { *old = *l; return nil })
}
