package standin

import (
	"strings"

	"bureau/pkg/standin/githubsim"
	"bureau/pkg/standin/linearsim"
)

// Around is Linear and GitHub alone, over a bare repository that exists. No CI
// ever reports, and Env holds only the endpoints and their credentials.
func Around(remote string) *World {
	owner, name, _ := strings.Cut(Repo, "/")
	w := &World{Remote: remote, Linear: linearsim.New()}
	w.GitHub = githubsim.New(githubsim.Options{Bare: remote, Owner: owner, Name: name, Token: GitHubToken})
	w.Env = []string{
		"BUREAU_LINEAR_URL=" + w.serve(Linear, w.Linear) + "/graphql", "LINEAR_API_KEY=" + linearsim.Key,
		"BUREAU_GITHUB_API_URL=" + w.serve(GitHub, w.GitHub), "GH_TOKEN=" + GitHubToken,
	}
	return w
}
