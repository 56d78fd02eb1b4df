package render

import (
	"regexp"
	"slices"
	"sync"

	"github.com/chromedp/cdproto/network"
	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// A capture keeps the JSON answers that [spider.Render.Capture] asks for.
type capture struct {
	urls *regexp.Regexp // nil if none is wanted

	mu      sync.Mutex
	answers []*spider.Response // in the order of their requests; nil for one that has brought no JSON
	room    int64              // bytes left; once negative, no more is kept
}

func (c *capture) wants(url string, kind network.ResourceType) bool {
	isData := kind == network.ResourceTypeXHR || kind == network.ResourceTypeFetch
	return c.urls != nil && isData && weburl.Matches(c.urls, url)
}

// expect holds a place for a request's answer, and returns the function that takes it.
func (c *capture) expect(r request) func(*spider.Response) {
	if !c.wants(r.Request.URL, r.ResourceType) {
		return func(*spider.Response) {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	place := len(c.answers)
	c.answers = append(c.answers, nil)
	return func(res *spider.Response) {
		if res == nil || res.Status/100 != 2 || !gjson.ValidBytes(res.Body) {
			return
		}
		header := without(res.Header)
		header.Set("Content-Type", "application/json") // whatever it was sent as, its selectors are paths
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.room -= int64(len(res.Body)); c.room >= 0 {
			c.answers[place] = &spider.Response{
				Request: &spider.Request{URL: r.Request.URL, Method: r.Request.Method, Body: r.body()},
				URL:     r.Request.URL, Status: res.Status, Header: header, Body: res.Body,
			}
		}
	}
}

// taken returns the answers so far.
func (c *capture) taken() ([]*spider.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.room < 0 {
		return nil, failure(causeTooLarge, "the captured answers are too large; narrow Capture, or raise the request's MaxSize")
	}
	return slices.DeleteFunc(slices.Clone(c.answers), func(res *spider.Response) bool { return res == nil }), nil
}
