package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
)

// WebURL is the repository's address in a browser.
func (c *Client) WebURL() string {
	return "https://" + c.repo.Host + "/" + c.repo.Owner + "/" + c.repo.Name
}

// EditPR writes whichever of the title and the body differs from what pr has.
func (c *Client) EditPR(ctx context.Context, pr *gate.PR, to gate.Text) error {
	var request struct {
		Title string `json:"title,omitempty"`
		Body  string `json:"body,omitempty"`
	}
	if to.Title != pr.Title {
		request.Title = to.Title
	}
	if to.Body != pr.Body {
		request.Body = to.Body
	}
	isRepeat := false
	return c.retry(ctx, func() error {
		// By a later try the edit may have landed, or a person may have made their own, which wins.
		if isRepeat {
			switch now, err := c.PR(ctx, pr.Number); {
			case err != nil || now.Text() == to:
				return err
			case now.Text() != pr.Text():
				return fault.GitHubFailed.Errorf("pull request %d was edited while bureau's own edit failed, and is read again", pr.Number)
			}
		}
		isRepeat = true
		_, err := c.send(ctx, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", c.repoURL, pr.Number), request, nil)
		return err
	})
}

// RequestReview asks @user, @org/team, or whoever has committed under an address.
func (c *Client) RequestReview(ctx context.Context, pr *gate.PR, who string) error {
	var request struct {
		Users []string `json:"reviewers,omitempty"`
		Teams []string `json:"team_reviewers,omitempty"`
	}
	name, isName := strings.CutPrefix(who, "@")
	switch _, team, isTeam := strings.Cut(name, "/"); {
	case isName && isTeam:
		request.Teams = []string{team}
	case isName:
		request.Users = []string{name}
	default:
		var commits []struct{ Author struct{ Login string } }
		if err := c.get(ctx, "/commits?per_page=1&author="+url.QueryEscape(who), &commits); err != nil {
			return err
		}
		if len(commits) == 0 || commits[0].Author.Login == "" {
			return fmt.Errorf("no commit in %s links that address to an account", c.repo)
		}
		request.Users = []string{commits[0].Author.Login}
	}
	if len(request.Users) > 0 && pr.ReviewedBy(request.Users[0]) {
		return nil
	}
	err := c.retry(ctx, func() error {
		return c.post(ctx, fmt.Sprintf("/pulls/%d/requested_reviewers", pr.Number), request, nil)
	})
	if err != nil && strings.Contains(err.Error(), "from pull request author") {
		return ErrOwnPR
	}
	return err
}

// ErrOwnPR is RequestReview's answer for the pull request's author.
var ErrOwnPR = errors.New("nobody can be asked to review their own pull request")
