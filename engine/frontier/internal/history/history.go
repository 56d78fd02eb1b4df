// Package history holds the rule by which an incremental run skips a page, for the frontiers on disk and in Redis.
package history

import (
	"cmp"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

// A Page is what a job knows of one from run to run. Times are Unix milliseconds, or 0.
type Page struct {
	Harvested int64 // when it gave items, if its last visit gave any
	Modified  int64 // the latest Modified of any request for it
	Leads     bool  // it has linked to a page deeper than itself, so a new page may turn up here
}

// Unchanged reports whether a run that began at a time may skip a request for the page, unless its callback is one that
// parses listings. Items last for expiry, if that is set.
func (p Page) Unchanged(req *spider.Request, began time.Time, expiry time.Duration) bool {
	expired := expiry > 0 && began.Sub(time.UnixMilli(p.Harvested)) >= expiry
	if req.Revisit || req.Trail.Depth == 0 || p.Harvested == 0 || p.Leads || expired {
		return false
	}
	// The site's own last word is the better thing to compare with, since its clock may be coarse or wrong.
	return req.Modified.IsZero() || req.Modified.UnixMilli() <= cmp.Or(p.Modified, p.Harvested)
}

// Learn takes a request's Modified, and reports whether that was news. A duplicate counts too: a page is often reached
// by a link before the sitemap names it.
func (p *Page) Learn(req *spider.Request) bool {
	if req.Modified.IsZero() || req.Modified.UnixMilli() <= p.Modified {
		return false
	}
	p.Modified = req.Modified.UnixMilli()
	return true
}

// IsListing reports whether a result shows that its callback parses listings.
func IsListing(result frontier.Result) bool {
	return result.Step == frontier.Parsed && result.Items > 1 && result.Links > 0
}
