package board

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"sync"

	"bureau/pkg/journal"
)

const maxTranscript = 32 << 10

// prompts matches bureau's prompts in a transcript, which are long enough to bury the agent's words.
var prompts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([\d:]{8} prompt:).*\n(    .*\n)*`) })

// transcript is a ticket's runs in this checkout, and the end of what they printed.
type transcript struct {
	Runs  []journal.PastRun // newest first
	Tail  string
	IsCut bool
}

func readTranscript(c card) (transcript, error) {
	runs, listErr := c.Repo.Journal.PastRuns(c.Ticket)
	tail, tailErr := c.Repo.Journal.Tail(c.Ticket, maxTranscript)
	var size int64
	for _, run := range runs {
		size += run.Bytes
	}
	slices.Reverse(runs)
	return transcript{runs, prompts().ReplaceAllString(tail, "$1 (in the whole run)\n"), size > maxTranscript}, errors.Join(listErr, tailErr)
}

func (c card) runLink(run journal.PastRun) string {
	return "/ticket/" + url.PathEscape(c.Ticket) + "/runs/" + url.PathEscape(run.Name) + "?repo=" + url.QueryEscape(c.Repo.Name)
}

// wholeRun sends one transcript as plain text. Secrets were taken out as it was written.
func (b *Board) wholeRun(w http.ResponseWriter, r *http.Request) error {
	c, err := b.find(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	err = c.Repo.Journal.ShowRun(c.Ticket, r.PathValue("run"), w)
	if errors.Is(err, journal.ErrNoTranscript) {
		return requestError{http.StatusNotFound, "There is " + err.Error() + "."}
	}
	return err
}
