package github

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// feedPage is small, since most polls want only the first few entries.
const feedPage = 30

// feed reads a list that has its newest entries first, back to a time. If the first
// page still has the known tag, it gives nothing, and costs none of the allowance.
func feed[Item any](ctx context.Context, c *Client, path, filter, knownTag string, since time.Time, timeOf func(Item) time.Time) (all []Item, tag string, err error) {
	err = c.retry(ctx, func() error {
		all, tag = nil, knownTag
		for query, first := fmt.Sprintf("%sper_page=%d", filter, feedPage), true; query != ""; first = false {
			pageCtx := ctx
			if first {
				pageCtx = context.WithValue(ctx, knownTagKey{}, knownTag)
			}
			var page []Item
			header, err := c.send(pageCtx, http.MethodGet, c.repoURL+path+"?"+query, nil, &page)
			switch {
			case first && status(err) == http.StatusNotModified:
				return nil
			case err != nil:
				return err
			case page == nil || len(all) > maxItems:
				return fmt.Errorf("%s was incomplete", path)
			case first:
				tag = header.Get("ETag")
			}
			for _, item := range page {
				if timeOf(item).Before(since) {
					return nil
				}
				all = append(all, item)
			}
			query = ""
			if next := nextLink.FindStringSubmatch(header.Get("Link")); next != nil && len(page) > 0 {
				query = next[1]
			}
		}
		return nil
	})
	return all, tag, err
}

type knownTagKey struct{}

// conditional sends the tag that a request's context holds. go-gh takes no header for a single request.
type conditional struct{ next http.RoundTripper }

func (t conditional) RoundTrip(req *http.Request) (*http.Response, error) {
	if tag, _ := req.Context().Value(knownTagKey{}).(string); tag != "" {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", tag)
	}
	return t.next.RoundTrip(req)
}
