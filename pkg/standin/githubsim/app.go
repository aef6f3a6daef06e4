package githubsim

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The App that InstallApp makes.
const (
	AppID   = "4711"
	AppSlug = "shop-bureau"
	AppBot  = AppSlug + "[bot]"
)

// App is a GitHub App, and its installation.
type App struct {
	Key         *rsa.PublicKey
	Permissions map[string]string // such as contents: write
	TokenLife   time.Duration     // an hour if zero
	Elsewhere   bool              // it is not installed on this repository
}

// AppToken is an installation token.
type AppToken struct {
	Value        string
	Repositories []string // none means all that the installation has
	Expires      time.Time
}

// InstallApp adds the App, or changes it.
func (s *Server) InstallApp(app App) {
	defer s.lock()()
	s.app = app
}

// AppTokens lists every token that was made.
func (s *Server) AppTokens() []AppToken {
	defer s.lock()()
	return slices.Clone(s.appTokens)
}

// RevokeAppTokens ends them all before their time.
func (s *Server) RevokeAppTokens() {
	defer s.lock()()
	for i := range s.appTokens {
		s.appTokens[i].Expires = time.Time{}
	}
}

// IsAppToken reports whether GitHub takes this as an installation token now.
func (s *Server) IsAppToken(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.appTokens, func(t AppToken) bool { return t.Value == token && time.Now().Before(t.Expires) })
}

// user is the account behind a request whose token was accepted.
func (c call) user() string {
	if strings.Contains(c.Header.Get("Authorization"), " ghs_standin") {
		return AppBot
	}
	return Viewer
}

// takesJWT reports whether a path is one that the App calls as itself.
func takesJWT(path string) bool {
	return strings.HasPrefix(path, "/app/") || strings.HasSuffix(path, "/installation")
}

// onApp admits a JWT that the App has signed, and that ends within ten minutes.
func (s *Server) onApp(handler func(call) any) func(call) any {
	return func(c call) any {
		var claims jwt.RegisteredClaims
		signed, isBearer := strings.CutPrefix(c.Header.Get("Authorization"), "Bearer ")
		if !isBearer || s.app.Key == nil {
			return &refusal{http.StatusUnauthorized, "A JSON web token could not be decoded"}
		}
		_, err := jwt.ParseWithClaims(signed, &claims, func(*jwt.Token) (any, error) { return s.app.Key, nil },
			jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(AppID), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
		switch {
		case err != nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute:
			return &refusal{http.StatusUnauthorized, "A JSON web token could not be decoded"}
		case s.app.Elsewhere:
			return errNotFound
		}
		return handler(c)
	}
}

func (s *Server) getInstallation(call) any {
	return object{"id": 99, "app_slug": AppSlug, "permissions": s.app.Permissions, "html_url": "https://github.example/settings/installations/99"}
}

func (s *Server) createAppToken(c call) any {
	var req struct{ Repositories []string }
	c.decode(&req) // the body is optional
	if slices.ContainsFunc(req.Repositories, func(name string) bool { return name != s.opts.Name }) {
		return &refusal{422, "There is at least one repository that does not exist or is not accessible to the parent installation."}
	}
	// GitHub's tokens may end in a JWT, so they have dots and no fixed length.
	token := AppToken{"ghs_standin" + rand.Text() + strings.Repeat("."+strings.Repeat(rand.Text(), 9), 2), req.Repositories, time.Now().Add(cmp.Or(s.app.TokenLife, time.Hour))}
	s.appTokens = append(s.appTokens, token)
	return created{"token": token.Value, "expires_at": token.Expires, "permissions": s.app.Permissions}
}

func getViewer(c call) any {
	if c.user() == AppBot {
		return &refusal{http.StatusForbidden, "Resource not accessible by integration"}
	}
	return object{"login": Viewer, "type": "User"}
}

func getUser(c call) any { return object{"login": c.PathValue("user"), "id": 5150} }

func (s *Server) listCollaborators(c call) any {
	return c.page(each(slices.Sorted(maps.Keys(s.permissions)), func(user string) object {
		mayPush := s.permissions[user] == "write" || s.permissions[user] == "admin"
		return object{"login": user, "permissions": object{"pull": true, "push": mayPush}}
	}))
}

// refRulesNode shows classic protection, as GitHub does to those who are not admins.
func (s *Server) refRulesNode(args object) any {
	if args["qualifiedName"] != "refs/heads/"+s.repo.trunk || s.protection.Ruleset {
		return object{"refUpdateRule": nil}
	}
	return object{"refUpdateRule": object{"requiredApprovingReviewCount": s.protection.Reviews, "requiresCodeOwnerReviews": s.protection.CodeOwners}}
}
