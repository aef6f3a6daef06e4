package board

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bureau/pkg/home"
)

// contentPolicy allows the board's own files and nothing else, so that text which
// slipped past the escaping still could not run or call out.
const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

const (
	cookieName = "bureau-board"
	cookieDays = 30
	maxForm    = 1 << 20 // far over a note's limit, so that one which is too long can be given back
)

func (b *Board) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	b.routes.ServeHTTP(w, r)
}

// OwnToken is the token of a board for which the operator set none. It is kept
// where no sandbox can read it: setup commands share the host's loopback, and
// must not be able to steer tickets.
func OwnToken(homeDir string) (token string, err error) {
	err = home.File[string](filepath.Join(homeDir, "board-token.json")).Update(func(stored *string) error {
		*stored = cmp.Or(*stored, rand.Text())
		token = *stored
		return nil
	})
	return token, err
}

// authenticate lets in those who hold the token. A board that is open to view also
// shows its pages to those who call it by a loopback name. Another site can
// point its own name at 127.0.0.1, but it cannot get the cookie that way.
func (b *Board) authenticate(next http.Handler) http.Handler {
	want := digest(b.opts.Token.Reveal())
	// A browser shares a host's cookies among its ports, so each token has a cookie of its own.
	ownCookie := cookieName + "-" + digest(want)[:8]
	matches := func(value string) bool { return subtle.ConstantTimeCompare([]byte(value), []byte(want)) == 1 }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimSpace(r.FormValue("token"))
		// Any name will do, so the first release's cookie, which has no suffix, still opens.
		signedIn := slices.ContainsFunc(r.Cookies(), func(c *http.Cookie) bool { return matches(c.Value) })
		isStaticFile := path.Dir(r.URL.Path) == "/web/static"
		onlyViews := r.Method != http.MethodPost && token == ""
		switch {
		case b.opts.OpenToView && !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "The board answers only to localhost. To reach it by another name, set BUREAU_BOARD_TOKEN.", http.StatusForbidden)
		case token != "" && (matches(digest(token)) || matches(digest(tokenOfLink(token)))):
			// Lax, so that a link in a chat opens signed in. The redirect takes the token out of the address.
			http.SetCookie(w, &http.Cookie{
				Name: ownCookie, Value: want, Path: "/", MaxAge: cookieDays * 24 * 3600, HttpOnly: true, SameSite: http.SameSiteLaxMode,
				Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
			})
			if r.PostForm.Has("do") { // the sign-in page carried an action, which can now be done
				next.ServeHTTP(w, r)
				return
			}
			query := r.URL.Query()
			query.Del("token")
			http.Redirect(w, r, (&url.URL{Path: path.Clean(r.URL.Path), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		case signedIn, isStaticFile, b.opts.OpenToView && onlyViews:
			next.ServeHTTP(w, r)
		default:
			r.PostForm.Del("token")
			render(w, http.StatusUnauthorized, signInPage(token != "", r.PostForm))
		}
	})
}

// tokenOfLink gives the token in the link that serve prints, or in the whole of that line.
func tokenOfLink(link string) string {
	_, rawQuery, _ := strings.Cut(link, "?")
	rawQuery, _, _ = strings.Cut(rawQuery, "#")
	query, _ := url.ParseQuery(rawQuery)
	return query.Get("token")
}

func digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(cookieName+token))) }

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
