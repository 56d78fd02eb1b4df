package site

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/sitemap"
)

// sitemapReader returns the callback that sends the pages of sitemaps to the first kind.
func (p *plan) sitemapReader() (spider.Callback[Item], error) {
	return sitemap.Callback(sitemap.Options[Item]{
		Rules: []sitemap.Rule[Item]{{
			Callback: page{}, Request: func(url string) spider.Request { return p.kinds[0].request(url, false) },
		}},
		Keep: func(entry sitemap.Entry) bool {
			return entry.IsSitemap || p.filter.keeps(entry.URL) && p.isUnder(entry.URL, "")
		},
		HTMLOnly: true, Optional: true,
	})
}

func mayBeSitemap(url string) bool {
	return slices.Contains([]string{".xml", ".gz", ".txt", ".rss", ".atom"}, extension(url))
}

func extension(url string) string {
	name, _, _ := strings.Cut(weburl.Split(url).Target, "?")
	return strings.ToLower(path.Ext(name))
}

func askHead(url string, out *spider.Out[Item]) {
	refusals := []int{http.StatusMethodNotAllowed, http.StatusNotImplemented}
	out.Request(spider.Request{Method: http.MethodHead, URL: url, AcceptStatus: refusals}, probe{})
}

// probe is the callback for the HEAD of a link that may be a sitemap. If that were asked for as a page, it would be
// skipped unread, and then be a duplicate as a sitemap.
type probe struct {
	Plan *plan `json:"-"`
}

func (p probe) Parse(ctx context.Context, res *spider.Response, out *spider.Out[Item]) error {
	if res.Status/100 != 2 || !strings.Contains(strings.ToLower(res.Header.Get("Content-Type")), "html") {
		return spider.Skip("not HTML")
	}
	whole, err := spider.Fetch(ctx, spider.Request{URL: res.URL})
	if err != nil {
		return err
	}
	for _, err := range sitemap.Entries(whole) {
		if err == nil { // many are served as HTML
			return spider.Skip("not HTML")
		}
	}
	head, referrer := res.Request, *res.Request
	referrer.Trail.Depth-- // the page is no deeper than its HEAD
	res.Request = &referrer
	defer func() { res.Request = head }()
	out.Request(p.Plan.kinds[0].request(res.URL, false), page{})
	return spider.Skip("HEAD of a page")
}
