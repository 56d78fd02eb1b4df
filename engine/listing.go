package engine

import (
	"context"
	"iter"

	"github.com/trawl/trawl/spider"
)

// With these methods, a page that a start function fetches for itself is held to the limits of any other.

func (r *runtime) PageRoom() (int, error) {
	if room := r.crawl.limits.pageRoom(); room > 0 {
		return room, nil
	}
	return 0, errLimit
}

func (r *runtime) Filter(
	ctx context.Context, page *spider.Response, outputs iter.Seq2[spider.Output, error],
) iter.Seq2[spider.Output, error] {
	req := page.Request.Clone()
	req.AllowOffsite = false // Fetch has set it, but the site of such a page is one that the crawl starts on
	from := &spider.Response{Request: req, URL: page.URL, Status: page.Status, Header: page.Header, Body: page.Body}
	return r.crawl.chains.filter(ctx, from, outputs)
}
