package github

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/cli/go-gh/v2/pkg/api"

	"bureau/pkg/gate"
	"bureau/pkg/text"
)

// Evidence is what a failed check has to say. Its text is untrusted.
type Evidence struct {
	Text     string
	NeverRan bool // CI could not run the job, so the change is not at fault
}

const (
	maxNotes   = 4_000 // bytes of summary, and again of annotations
	maxLog     = 12_000
	maxLogLine = 2_000
)

var neverRan = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)job was not (started|acquired)|runner.* lost communication|runner has received a shutdown signal|no runner matching|while (a)?waiting (for )?a runner`)
})

// Evidence gathers a failed check's name, annotations and the useful end of its log.
func (c *Client) Evidence(ctx context.Context, check gate.Check) (Evidence, error) {
	var annotations []struct {
		Path, Message string
		Line          int `json:"start_line"`
	}
	if check.ID != 0 {
		if err := c.get(ctx, fmt.Sprintf("/check-runs/%d/annotations?per_page=50", check.ID), &annotations); err != nil && !gone(err) {
			return Evidence{}, err
		}
	}
	var notes, log string
	for _, a := range annotations {
		notes += fmt.Sprintf("%s:%d: %s\n", a.Path, a.Line, a.Message)
	}
	if check.Actions && check.ID != 0 {
		err := c.retry(ctx, func() (err error) {
			log, err = c.log(ctx, check.ID)
			return err
		})
		// Logs are kept on another host, which a firewall may block for good.
		downloadFailed := errors.Is(err, errDownload) && ctx.Err() == nil
		if gone(err) || downloadFailed {
			log = "The log is not available."
		} else if err != nil {
			return Evidence{}, err
		}
	}
	all := fmt.Sprintf("%s: %s %s", check.Name, check.Conclusion, check.URL)
	for _, part := range []string{text.Head(text.Redact(check.Summary), maxNotes), text.Head(text.Redact(notes), maxNotes), text.Redact(log)} {
		if part = strings.TrimSpace(part); part != "" {
			all += "\n\n" + part
		}
	}
	unstarted := check.Broken() && (check.Conclusion == "startup_failure" || check.Conclusion == "action_required")
	return Evidence{text.Plain(all), unstarted || neverRan().MatchString(notes+check.Summary)}, nil
}

var errDownload = errors.New("the job's log could not be downloaded")

func gone(err error) bool {
	return status(err) == http.StatusNotFound || status(err) == http.StatusGone
}

func (c *Client) log(ctx context.Context, job int64) (string, error) {
	resp, err := c.rest.RequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s/actions/jobs/%d/logs", c.repoURL, job), nil)
	if err == nil {
		defer resp.Body.Close()
		return usefulEnd(resp.Body)
	}
	redirect, ok := errors.AsType[*api.HTTPError](err)
	if !ok || redirect.StatusCode/100 != 3 {
		return "", err
	}
	// The address is signed: it needs no token, and no error may repeat it.
	signed, err := redirect.RequestURL.Parse(redirect.Headers.Get("Location"))
	if err != nil {
		return "", errDownload
	}
	download := http.Client{Timeout: 2 * time.Minute}
	resp, err = download.Do((&http.Request{Method: http.MethodGet, URL: signed, Header: http.Header{}}).WithContext(ctx))
	if err != nil {
		return "", errDownload
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode >= 500:
		return "", errDownload
	case resp.StatusCode != http.StatusOK:
		return "", &api.HTTPError{StatusCode: http.StatusGone}
	}
	end, err := usefulEnd(resp.Body)
	if err != nil {
		return "", errDownload
	}
	return end, nil
}

var timestamp = regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?`)

// usefulEnd streams a log and keeps what leads up to its last error. The true
// end is only the runner cleaning up.
func usefulEnd(log io.Reader) (string, error) {
	var window, upToError []string
	size := 0
	reader := bufio.NewReaderSize(log, maxLogLine)
	for overlong := false; ; {
		raw, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		skip := overlong
		if overlong = more; skip {
			continue
		}
		line := strings.ToValidUTF8(string(raw[len(timestamp.Find(raw)):]), "")
		if strings.HasPrefix(line, "Post job cleanup") {
			break
		}
		window, size = append(window, line), size+len(line)+1
		for size > maxLog {
			window, size = window[1:], size-len(window[0])-1
		}
		if strings.Contains(line, "##[error]") {
			upToError = window
		}
	}
	if upToError != nil {
		window = upToError
	}
	return text.Plain(strings.Join(window, "\n")), nil
}
