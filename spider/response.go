package spider

import (
	"io"
	"net/http"

	"github.com/trawl/trawl/internal/weburl"
)

// A Response is a downloaded page. Its methods are for one goroutine at a time.
type Response struct {
	Request *Request
	URL     string // after redirects
	Status  int
	Header  http.Header
	Body    []byte // decompressed, in the page's own charset

	// Stream stands in for Body if the request asked for it. The crawl closes it after the callback; whoever calls
	// [Fetch] closes it themselves.
	Stream io.ReadCloser

	Address    string // the server's IP address and port; empty behind a proxy or from the cache
	Cached     bool   // it came from the HTTP cache
	Unchanged  bool   // the server confirmed that the cached copy is current
	Screenshot []byte // a PNG, if the request's Render asked for one

	tools *toolkit // nil outside a crawl
}

// Resolve returns the absolute form of a link on this page.
func (r *Response) Resolve(link string) (string, error) {
	return weburl.Resolve(r.URL, link)
}
