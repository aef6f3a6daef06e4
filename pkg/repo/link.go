package repo

import "fmt"

// PullURL is the page of one of the repository's pull requests.
func (r *Repo) PullURL(number int) string {
	return fmt.Sprintf("https://%s/%s/pull/%d", r.origin.Host, r.Name, number)
}
