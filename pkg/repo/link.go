package repo

import (
	"fmt"
	"net/url"
)

// BoardURL is a ticket's page on the board, or "" if the board has no address.
func (r *Repo) BoardURL(key string) string {
	if r.Config.BoardURL == "" {
		return ""
	}
	return r.Config.BoardURL + "/ticket/" + url.PathEscape(key)
}

// PullURL is the page of one of the repository's pull requests.
func (r *Repo) PullURL(number int) string {
	return fmt.Sprintf("https://%s/%s/pull/%d", r.origin.Host, r.Name, number)
}
