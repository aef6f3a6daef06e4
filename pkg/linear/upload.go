package linear

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/fault"
	"bureau/pkg/markdown"
	"bureau/pkg/text"
)

// Upload is a file that someone put in a ticket.
type Upload struct {
	URL  string
	Name string // safe as a file name, but not unique
}

var (
	addressShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`https?://[^\s<>()\[\]"'\x60]+`) })
	unsafeName   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\pL\pN._-]+`) })
)

// Uploads finds the files in Markdown that Download can fetch. An address counts
// wherever it stands, also in code or an HTML tag; a link gives it its name.
func (c *Client) Uploads(document string) (uploads []Upload) {
	names := markdown.LinkTexts(document)
	seen := map[string]bool{}
	for _, address := range addressShape().FindAllString(document, -1) {
		address = strings.TrimRight(address, ".,;:!?")
		if !c.hosts(address) || seen[address] {
			continue
		}
		seen[address] = true
		name, _, _ := strings.Cut(cmp.Or(names[address], address), "?")
		name = unsafeName().ReplaceAllString(text.Line(path.Base(name), 60), "-")
		uploads = append(uploads, Upload{address, cmp.Or(strings.Trim(name, ".-"), "upload")})
	}
	return uploads
}

// hosts reports whether the token may go to this address. A proxy may serve
// files too, but a link must not run a query there in bureau's name.
func (c *Client) hosts(address string) bool {
	u, err := url.Parse(address)
	at := origin(address)
	proxied := at != "" && at != origin(DefaultURL) && at == origin(c.opts.URL)
	return err == nil && (at == "https://uploads.linear.app" || (proxied && !u.Query().Has("query")))
}

// Download copies an upload of at most limit bytes to w. After an error, w may
// hold a part. A file that is gone, too large or not this workspace's is fault.ErrRefused.
func (c *Client) Download(ctx context.Context, address string, w io.Writer, limit int64) error {
	// The body outlives the attempt that opened it, so it has its own deadline.
	transfer, cancel := context.WithTimeout(ctx, max(c.opts.Patience, 2*time.Second))
	defer cancel()
	req, err := http.NewRequestWithContext(transfer, http.MethodGet, address, nil)
	if err != nil || !c.hosts(address) {
		return fmt.Errorf("download %w: %s is not a Linear upload", fault.ErrRefused, text.Line(address, 200))
	}
	var resp *http.Response
	err = c.retry(ctx, func(ctx context.Context) error {
		// A 401 here is about the file, so it neither renews the token nor counts as an outage.
		header, err := c.opts.Auth.header(ctx, "")
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", header.Reveal())
		if resp, err = c.http.Do(req); err != nil { //nolint:bodyclose // closed below
			return err
		}
		if resp.StatusCode >= 500 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooManyRequests}, resp.StatusCode) {
			resp.Body.Close()
			return fmt.Errorf("HTTP %s", resp.Status)
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("download %w: HTTP %s", fault.ErrRefused, resp.Status)
	}
	if _, err := io.Copy(w, io.LimitReader(resp.Body, limit)); err != nil {
		return fault.LinearDown.Errorf("download: %w", err)
	}
	if extra, _ := io.CopyN(io.Discard, resp.Body, 1); extra > 0 {
		return fmt.Errorf("download %w: the file is larger than %d bytes", fault.ErrRefused, limit)
	}
	return nil
}
