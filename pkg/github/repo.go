package github

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/cli/go-gh/v2/pkg/repository"
	"github.com/cli/go-gh/v2/pkg/ssh"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Repo names a repository.
type Repo struct{ Host, Owner, Name string }

func (r Repo) String() string { return r.Owner + "/" + r.Name }

var repoName = regexp.MustCompile(`^[\w-][\w.-]*/[\w.-]+$`)

// Locate finds the repository from repo.github, else from origin's URL.
func Locate(remoteURL, configured string) (Repo, error) {
	remoteURL, configured = strings.TrimSpace(remoteURL), strings.TrimSpace(configured)
	var origin repository.Repository
	if strings.Contains(remoteURL, ":") { // a local path would parse as owner/name
		if !strings.Contains(remoteURL, "://") { // go-gh knows the short SSH form only with git@
			remoteURL = "ssh://" + strings.Replace(remoteURL, ":", "/", 1)
		}
		origin, _ = repository.Parse(remoteURL)
	}
	if origin.Host != "" && origin.Host != "github.com" && strings.HasPrefix(remoteURL, "ssh:") {
		origin.Host = ssh.NewTranslator().Translate(&url.URL{Scheme: "ssh", Host: origin.Host}).Hostname()
	}
	found := origin
	if configured != "" {
		found, _ = repository.ParseWithHost(configured, cmp.Or(origin.Host, "github.com"))
	}
	repo := Repo{auth.NormalizeHostname(found.Host), found.Owner, strings.TrimSuffix(found.Name, ".git")}
	switch {
	case repoName.MatchString(repo.String()):
		return repo, nil
	case configured != "":
		return Repo{}, fault.BadConfig.Errorf("repo.github is %q: write it as owner/name", text.Line(configured, 80))
	}
	// The URL is left out, as it may hold a password.
	return Repo{}, fault.BadConfig.Errorf("origin is not a GitHub repository: point it at one, or set repo.github to owner/name")
}

// Token gives the explicit token if there is one, else gh's login for host.
func Token(host string, explicit text.Secret) (text.Secret, error) {
	value := strings.TrimSpace(explicit.Reveal())
	if value == "" {
		value, _ = auth.TokenForHost(host)
	}
	if value == "" {
		return "", noToken(host)
	}
	return text.NewSecret(value), nil
}

func noToken(host string) error {
	return fault.BadConfig.Errorf("no GitHub token for %s: run `gh auth login`, or set GH_TOKEN", host)
}

// Repository is what setting up needs to know.
type Repository struct {
	DefaultBranch string
	CanPush       bool
	HasWorkflows  bool
}

// Repository reads the repository itself.
func (c *Client) Repository(ctx context.Context) (Repository, error) {
	var repo struct {
		DefaultBranch string `json:"default_branch"`
		Permissions   struct{ Push *bool }
	}
	if err := c.get(ctx, "", &repo); err != nil {
		return Repository{}, err
	}
	var workflows struct {
		Total int `json:"total_count"`
	}
	// A server with Actions turned off has no such list.
	if err := c.get(ctx, "/actions/workflows?per_page=1", &workflows); err != nil && status(err) != http.StatusNotFound {
		return Repository{}, err
	}
	// An App is told false, or nothing, whatever it may do. Only a push can tell.
	push := repo.Permissions.Push
	return Repository{repo.DefaultBranch, c.hasAppToken || push == nil || *push, workflows.Total > 0}, nil
}
