package check

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// Another site is asked no more after so many time-outs, 429s and 503s in a row, or when it asks for a longer rest.
const (
	maxRefusals = 3
	maxRest     = 10 // seconds
)

var errRefusing = spider.Skip("the site is too busy")

// answer is download middleware that notes each target's outcome. In place of any answer but a page it passes on an
// empty one: to a check, a missing page is a result and no failure.
func (c *Checker) answer(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		var t *target
		var own, refusing bool
		c.locked(func() {
			if t = c.targetOf(req); t != nil {
				t.asked, own, refusing = true, c.isOwn(req.URL), c.refusals[weburl.Host(req.URL)] >= maxRefusals
			}
		})
		if t == nil { // other middleware's own request
			return next(ctx, req)
		}
		res, err := (*spider.Response)(nil), errRefusing
		if !refusing {
			res, err = next(ctx, req)
		}
		result := outcomeOf(res, err, own)
		requeue, again := errors.AsType[*middleware.Requeue](err)
		switch {
		case again && requeue.Reason == middleware.Redirected:
			if !c.takeRedirect(t, requeue) {
				return res, err
			}
		case again, ctx.Err() != nil, errors.As(err, new(*spider.StopError)):
			return res, err
		case req.Method == http.MethodHead && mayRefuseHead(res, err):
			get := req.Clone()
			get.Method, get.HTMLOnly, get.Trail.Tries = "", true, 0
			return nil, &middleware.Requeue{Request: get, Reason: "GET after HEAD"}
		default:
			c.locked(func() { t.outcome = result })
			if err == nil && res.Status/100 == 2 && own {
				return res, nil
			}
		}
		return &spider.Response{Status: http.StatusNoContent, Header: http.Header{}}, nil
	}
}

// takeRedirect makes a redirect's next hop a target of its own, so that it is fetched once however many lead there.
// It leaves to the crawl a way that leads back, as by a page that sets a cookie.
func (c *Checker) takeRedirect(t *target, requeue *middleware.Requeue) (taken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	url := requeue.Request.URL
	if t.depth == 0 && !c.options.Internal {
		c.sites[siteOf(url)] = true
	}
	if status, ok := errors.AsType[*spider.StatusError](requeue.Err); ok {
		t.status = status.Status
	}
	if c.leavesAlone(url) {
		t.next = &target{url: url, settled: true, outcome: outcome{leftAlone: true}}
		return true
	}
	if t.hops >= middleware.DefaultRedirects {
		t.problem = Broken + ": too many redirects"
		return true
	}
	hop := c.targetAt(url, t.depth)
	for on := hop; on != nil; on = on.next {
		if on == t || len(requeue.Request.Trail.Redirects) > 1 {
			requeue.Request.Key = "back from " + t.url // or its page would be skipped as a duplicate
			return false
		}
	}
	if t.next = hop; !hop.asked {
		hop.hops = t.hops + 1
	}
	return true
}

// mayRefuseHead reports whether a GET might fare better. Servers refuse HEAD with any status, or hang up.
func mayRefuseHead(res *spider.Response, err error) bool {
	if download, ok := errors.AsType[*spider.DownloadError](err); ok {
		return slices.Contains([]string{"connection lost", "bad response", "too many redirects"}, download.Cause)
	}
	return res != nil && res.Status >= 400 && res.Status != http.StatusTooManyRequests &&
		res.Status != http.StatusServiceUnavailable
}

// viaRobots matches what only distracts from a dead host, whose first request is for that file.
var viaRobots = regexp.MustCompile(`\S+/robots\.txt could not be read: `)

func outcomeOf(res *spider.Response, err error, own bool) (o outcome) {
	if res != nil {
		o.status = res.Status
	}
	skip, skipped := errors.AsType[*spider.SkipError](err)
	download, failed := errors.AsType[*spider.DownloadError](err)
	switch {
	case skipped && skip.Reason == "not HTML": // and so not read
		o.status = http.StatusOK
	case skipped:
		o.problem = NotChecked + ": " + skip.Reason
	case failed && isDead(download.Cause):
		o.problem = verdict(true, viaRobots.ReplaceAllString(download.Error(), ""))
	case failed && (res == nil || download.Status == 0):
		o.problem = verdict(false, viaRobots.ReplaceAllString(download.Error(), ""))
	case res == nil:
		o.problem = verdict(false, err.Error())
	case res.Status/100 != 2:
		o.problem = verdict(!isRefusal(res.Status, own), (&spider.StatusError{Status: res.Status}).Error())
	}
	return o
}

func verdict(broken bool, cause string) string {
	if broken {
		return Broken + ": " + weburl.HideSecrets(cause)
	}
	return NotChecked + ": " + weburl.HideSecrets(cause)
}

// isDead reports whether a browser would fail too. The other causes may lie with the crawl or its network.
func isDead(cause string) bool {
	return slices.Contains([]string{
		"unknown host", "connection refused", "connection lost", "certificate", "TLS", "bad redirect", "too many redirects",
	}, cause)
}

// isRefusal reports whether a status is about who asks or when, and not about the page.
func isRefusal(status int, own bool) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusServiceUnavailable:
		return true
	}
	return status >= 600 || status == http.StatusForbidden && !own
}

// spare is wire middleware that keeps other sites from what they have not asked for, and from holding up the check.
func (c *Checker) spare(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		var own bool
		if c.locked(func() { own = c.isOwn(req.URL) }); own {
			return next(ctx, req)
		} else if c.options.Internal { // Only a redirect of robots.txt gets this far.
			return &spider.Response{Status: http.StatusNotFound, Header: http.Header{}}, nil
		}
		res, err := next(ctx, req)
		return res, c.noteRefusal(weburl.Host(req.URL), res, err)
	}
}

// noteRefusal returns the error for another host's answer. A time-out is not retried.
func (c *Checker) noteRefusal(host string, res *spider.Response, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch download, failed := errors.AsType[*spider.DownloadError](err); {
	case failed && download.Cause == "timeout":
		c.refusals[host]++
		return spider.Skip(err.Error())
	case err != nil:
		return err
	case res.Status == http.StatusTooManyRequests || res.Status == http.StatusServiceUnavailable:
		rest, unreadable := strconv.Atoi(cmp.Or(res.Header.Get("Retry-After"), "0"))
		if c.refusals[host]++; rest > maxRest || unreadable != nil || c.refusals[host] >= maxRefusals {
			c.refusals[host] = maxRefusals
			return errRefusing
		}
	case c.refusals[host] < maxRefusals:
		delete(c.refusals, host)
	}
	return nil
}
