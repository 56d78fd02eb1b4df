package middleware

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/internal/failure"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// DefaultRedirects is the most hops that a request may take, as in the Fetch standard.
const DefaultRedirects = 20

// Redirect follows up to limit redirects and prompt refreshes. Each hop is a [Requeue], so it passes scope,
// robots.txt and its own host's limits. A request that accepts a redirect's status gets that response instead.
//
// As in the Fetch standard, 301 and 302 turn a POST into a GET, and 303 does so for every method but HEAD. A
// request's own headers stay with its origin, or with the same host when it moves to https.
func Redirect(limit int) Download {
	return func(next Fetch) Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			res, err := next(ctx, req)
			if _, inBrowser := hint.PageRequestOf(ctx); err != nil || inBrowser { // which follows its own
				return res, err
			}
			target, err := destination(req, res)
			switch {
			case err != nil:
				return res, &spider.DownloadError{Cause: "bad redirect", Err: err}
			case target == "":
				return res, nil
			case len(req.Trail.Redirects) >= limit:
				err = fmt.Errorf("still no page after %d hops, the next to %s", limit, weburl.Redact(target))
				return res, &spider.DownloadError{Cause: "too many redirects", Err: err}
			}
			failure.Discard(res)
			status := &spider.StatusError{Status: res.Status}
			return nil, &Requeue{Request: hop(req, res.Status, target), Reason: Redirected, Err: status}
		}
	}
}

// destination returns the URL that a response sends its request on to, if any.
func destination(req *spider.Request, res *spider.Response) (string, error) {
	switch res.Status {
	case http.StatusOK:
		return refreshTarget(req, res), nil
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if location := res.Header.Get("Location"); location != "" && !req.Accepts(res.Status) {
			return weburl.Resolve(req.URL, escapeHighBytes(location))
		}
	}
	return "", nil
}

// escapeHighBytes percent-encodes what is not ASCII, byte for byte, since a header has no known charset.
func escapeHighBytes(value string) string {
	var escaped strings.Builder
	for _, b := range []byte(value) {
		if b < utf8.RuneSelf {
			escaped.WriteByte(b)
		} else {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}

// hop returns the request that follows a redirect with this status, or a refresh.
func hop(req *spider.Request, status int, target string) *spider.Request {
	next := req.Clone()
	next.URL, next.NotBefore = target, time.Time{}
	next.Trail.Redirects = append(next.Trail.Redirects, req.URL)
	next.Trail.Referer = newReferrer(req.Trail.Referer).to(target)
	next.Trail.Refusals = 0

	toGet := status == http.StatusOK || status == http.StatusSeeOther ||
		req.Method == http.MethodPost && (status == http.StatusMovedPermanently || status == http.StatusFound)
	if toGet && req.Method != http.MethodHead {
		next.Method, next.Body = "", nil
	}
	trusted := sameOriginOrUpgrade(req.URL, target)
	maps.DeleteFunc(next.Header, func(name string, _ []string) bool {
		if strings.HasPrefix(http.CanonicalHeaderKey(name), "Content-") {
			return toGet // these go where the body goes
		}
		return !trusted
	})
	return next
}

// sameOriginOrUpgrade reports whether to has the origin of from, or is that host's move from port 80 to https.
func sameOriginOrUpgrade(from, to string) bool {
	a, b := weburl.Split(from), weburl.Split(to)
	return a.Host == b.Host && (a.Scheme == b.Scheme || isSecure(to))
}

func isSecure(url string) bool { return strings.HasPrefix(url, "https:") }
