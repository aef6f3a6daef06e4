package e2e

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"bureau/pkg/standin"
	"bureau/pkg/standin/githubsim"
	"bureau/pkg/ticket"
)

// serveGitToTheApp puts origin behind https, where only a live token of the App gets in.
// The checkout names it with the operator's password, and git's config rewrites it. Neither works.
func (w *world) serveGitToTheApp() {
	git, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + w.Dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=app"}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if user, token, _ := in.BasicAuth(); user != "x-access-token" || !w.GitHub.IsAppToken(token) || len(in.Header.Values("Authorization")) > 1 {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(out, in)
	}))
	w.t.Cleanup(server.Close)
	w.Env = append(w.Env, "GIT_SSL_NO_VERIFY=1")
	w.Sh(`mkdir ../example; ln -s ../remote.git ../example/shop.git
		git remote set-url origin "https://operator:password@$1/example/shop.git"; git config --global url./nowhere/.insteadOf "https://$1/"`, server.Listener.Addr().String())
}

func TestTheOperatorApprovesTheAppsPullRequest(t *testing.T) {
	w := newShortWorld(t)
	w.UseGitHubApp(githubsim.App{})
	w.serveGitToTheApp()
	w.Env = append(w.Env, "GH_TOKEN=ghp_wrong")
	w.GitHub.Protect(githubsim.Protection{Reviews: 1, Enforced: true})
	w.Configure(`{"repo": {"test_cmd": "env >>` + w.Dir + `/seen"}}`)
	key := w.File("First")
	w.Script(key, ticket.Build, `usual; env >>"`+w.Dir+`/seen"`)
	p := w.tick()
	w.isIn(key, "Merge")
	tokens := w.GitHub.AppTokens()
	equal(t, "tokens for a tick and its stages", len(tokens), 1)
	equal(t, "its repositories", strings.Join(tokens[0].Repositories, " "), "shop")
	equal(t, "who opened it", w.GitHub.PR(1).User, githubsim.AppBot)
	contains(t, w.Sh(`git -C "$1" log -1 --format=%ae "$2"`, w.Remote, w.GitHub.PR(1).Head), "5150+"+githubsim.AppBot)
	contains(t, w.Sh("cat ../seen"), "BUREAU_TICKET")
	lacks(t, p.stderr.String()+p.stdout.String(), tokens[0].Value)
	equal(t, "files with a secret", w.Sh(`grep -rlF -e "$1" -e "$BUREAU_GITHUB_APP_KEY" -e "$(printf "x-access-token:$1" | base64 | tr -d '\n')" .. || true`, tokens[0].Value), "")
	checks := w.diagnose()
	contains(t, checks["push"]+checks["github-app"]+checks["reviews"], "ok: git may push", "ok: bureau acts as", "ok: 1 people")

	w.GitHub.Review(1, githubsim.Viewer, "APPROVED", "")
	w.tick()
	w.isIn(key, "Done")
}

func TestTheAppsTokenIsRenewedDuringAStage(t *testing.T) {
	w := newShortWorld(t)
	w.UseGitHubApp(githubsim.App{TokenLife: 6 * time.Second})
	w.serveGitToTheApp()
	key := w.File("First")
	w.Script(key, ticket.Build, "usual; pause here")
	p := w.during(func(*process) {
		tokens := w.GitHub.AppTokens()
		w.eventually("the token expires", func() bool { return !w.GitHub.IsAppToken(tokens[len(tokens)-1].Value) })
	}, "run", "build", key)
	equal(t, "exit code", p.code(), 0)
	equal(t, "story", w.story(key), "build:done")
}

func TestTheAppKnowsItsOwnAndEarlierReplies(t *testing.T) {
	w := newShortWorld(t)
	key := w.reviewed("First")
	w.GitHub.AddThread(1, githubsim.Viewer, "EXP-1.txt", 1, "Rename it")
	w.tick()
	w.UseGitHubApp(githubsim.App{})
	w.GitHub.AddThread(1, githubsim.Viewer, "EXP-1.txt", 1, "And this")
	w.Configure(`{"agents": {"review_bots": ["` + githubsim.AppSlug + `"]}}`)
	w.Intercept(func(req standin.Request, serve func()) bool {
		if strings.HasSuffix(req.Name, "/replies") && len(w.GitHub.AppTokens()) == 1 {
			w.GitHub.RevokeAppTokens()
		}
		serve()
		return true
	})
	w.tick()
	w.tick()
	equal(t, "builds", len(w.Runs(key, ticket.Build)), 3)
	for i, replier := range []string{githubsim.Viewer, githubsim.AppBot} {
		comments := w.GitHub.PR(1).Threads[i].Comments
		equal(t, "comments in the thread", len(comments), 2)
		equal(t, "who replied", comments[1].User, replier)
	}
}
