package linearsim

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
)

// ExpireToken ends every access token of the App, AppToken too. Refresh tokens stay good.
func (s *Server) ExpireToken() {
	defer s.lock()()
	maps.DeleteFunc(s.tokens, func(_ string, owner *user) bool { return owner.App })
}

// AddRefreshToken accepts a refresh token that another server gave to a login through the browser.
func (s *Server) AddRefreshToken(token string) {
	defer s.lock()()
	s.grants[token] = "proved to the other server"
}

// authorize plays an admin who approves at once.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	defer s.lock()()
	query := r.URL.Query()
	if query.Get("client_id") != ClientID || query.Get("response_type") != "code" || query.Get("actor") != "app" {
		http.Error(w, "unknown client, response type or actor", http.StatusBadRequest)
		return
	}
	if s.installed && query.Get("prompt") != "consent" {
		_, _ = w.Write([]byte("This application is already installed."))
		return
	}
	s.installed = true
	code := rand.Text()
	s.grants[code] = query.Get("code_challenge")
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {query.Get("state")}}.Encode(), http.StatusFound)
}

// token is stricter than Linear, which lets a spent refresh token be replayed for a while.
func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	kind, secret := r.PostFormValue("grant_type"), r.PostFormValue("client_secret")
	grant := r.PostFormValue("code") + r.PostFormValue("refresh_token")
	defer s.lock()()
	challenge, granted := s.grants[grant]
	ok := r.PostFormValue("client_id") == ClientID && (secret == ClientSecret || (secret == "" && challenge != ""))
	switch kind {
	case "authorization_code":
		ok = ok && granted && (challenge == "" || challenge == oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")))
	case "refresh_token":
		ok = ok && granted
	default:
		ok = ok && kind == "client_credentials" && r.PostFormValue("scope") != ""
	}
	w.Header().Set("Content-Type", "application/json")
	if !ok {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(object{"error": "invalid_grant"})
		return
	}
	access := "lin_oauth_" + rand.Text()
	s.tokens["Bearer "+access] = s.user(App)
	answer := object{"access_token": access, "token_type": "Bearer", "expires_in": 30 * 86400}
	if granted {
		refresh := rand.Text()
		delete(s.grants, grant)
		s.grants[refresh], answer["refresh_token"], answer["expires_in"] = challenge, refresh, 86399
	}
	_ = json.NewEncoder(w).Encode(answer)
}
