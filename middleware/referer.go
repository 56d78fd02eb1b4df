package middleware

import (
	"context"
	"iter"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// longestReferer is the length beyond which the Referrer Policy standard sends only the origin.
const longestReferer = 4096

// Referer is [Spider] middleware that notes in each request's trail the page it came from, by the policy
// strict-origin-when-cross-origin: the URL within an origin, only the origin to another, nothing from https to http.
func Referer(next Parse) Parse {
	return func(ctx context.Context, res *spider.Response) iter.Seq2[spider.Output, error] {
		from := newReferrer(res.URL)
		return screen(next(ctx, res), func(req *spider.Request) string {
			req.Trail.Referer = from.to(req.URL)
			return ""
		})
	}
}

// A referrer is a page in the forms that a Referer header may name it. The zero value is no page.
type referrer struct{ scheme, host, url, root string }

func newReferrer(url string) referrer {
	if url == "" {
		return referrer{}
	}
	parts := weburl.Split(url)
	r := referrer{scheme: parts.Scheme, host: parts.Host, url: weburl.Redact(url), root: weburl.Origin(url) + "/"}
	if len(r.url) > longestReferer {
		r.url = r.root
	}
	return r
}

// to returns the header's value for a request to url.
func (r referrer) to(url string) string {
	switch target := weburl.Split(url); {
	case target.Scheme == r.scheme && target.Host == r.host:
		return r.url
	case r.scheme == "https" && target.Scheme != "https":
		return ""
	}
	return r.root
}
