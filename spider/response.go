package spider

import (
	"errors"
	"io"
	"iter"
	"net/http"
	"sync/atomic"

	"github.com/PuerkitoBio/goquery"

	"github.com/trawl/trawl/spider/internal/page"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A Response is a downloaded page. Its methods are for one goroutine at a time, except for Resolve.
//
// Methods that take a selector read it as CSS, or as a path if the response is JSON. The prefixes "xpath:", "re:" and
// "json:" choose another language; "schema:" reads JSON-LD, microdata and RDFa by type, and "state:" the data in
// scripts by name.
//
// An invalid selector ends the callback with an error; outside a crawl it panics.
// So does a page that is too large to parse. When the callback's context ends, slow reading ends the callback too.
type Response struct {
	Request *Request
	URL     string // after redirects
	Status  int
	Header  http.Header
	Body    []byte // decompressed, in the page's own charset

	// Stream stands in for Body if the request asked for it. The crawl closes it after the callback; whoever calls
	// [Fetch] closes it themselves.
	Stream io.ReadCloser

	Address   string // the server's IP address and port; empty behind a proxy or from the cache
	Cached    bool   // it came from the HTTP cache
	Unchanged bool   // the server confirmed that the cached copy is current

	Unrendered *Response // the page as it was downloaded, if a browser has run it since
	// These are filled if the request's [Render] asks for them.
	Screenshot []byte      // a PNG
	Captured   []*Response // the JSON answers that the page fetched, in the order in which it asked
	Values     []*Response // the value of each run of a step's Script, as JSON

	scope *page.Scope  // nil outside a crawl
	read  atomic.Value // a *page.Page, once a method has needed the body
}

// Resolve returns the absolute form of a link on this page, as a browser would ask for it: under the page's <base>,
// and with the query in the page's encoding. On a page that cannot be parsed, a relative link is an error.
func (r *Response) Resolve(link string) (string, error) { return r.page().TryResolve(link) }

// IsHTML reports whether the response is an HTML page, by its Content-Type or, if it has none, by its first bytes.
func (r *Response) IsHTML() bool { return r.page().IsHTML() }

// Source returns the body decoded to UTF-8.
func (r *Response) Source() string { return r.page().Source() }

// Encoding returns the standard name of the body's charset, such as "utf-8" or "shift_jis".
func (r *Response) Encoding() string { return r.page().Encoding() }

// Doc returns the page for goquery. It is parsed once, and the selectors see any change made to it.
func (r *Response) Doc() *goquery.Document { return r.readable().Doc() }

// Root returns the whole response as a selection, for code that takes either a page or a part of one.
func (r *Response) Root() Selection { return Selection(r.readable().Root()) }

// Find returns the matches of a selector in any of the languages.
func (r *Response) Find(selector string) Matches { return r.Root().Find(selector) }

// CSS returns the matches of a CSS selector, which may end in ::text or ::attr(name).
func (r *Response) CSS(selector string) Matches { return r.Root().CSS(selector) }

// XPath returns the matches of an XPath 1.0 expression.
func (r *Response) XPath(expression string) Matches { return r.Root().XPath(expression) }

// Re returns the matches of a regular expression in the page's source. See [Selection.Re].
func (r *Response) Re(pattern string) Matches { return r.Root().Re(pattern) }

// JSON returns the values at a path in a JSON body. See [Selection.JSON].
func (r *Response) JSON(path string) Matches { return r.Root().JSON(path) }

// Has reports whether anything matches.
func (r *Response) Has(selector string) bool { return r.Root().Has(selector) }

// Text returns the clean text of the first match, or "" if there is none. See [Selection.Text].
func (r *Response) Text(selector string) string { return r.Root().Text(selector) }

// Texts returns the clean text of every match.
func (r *Response) Texts(selector string) []string { return r.Root().Texts(selector) }

// Attr returns an attribute of the first match that has it, or "".
func (r *Response) Attr(selector, name string) string { return r.Root().Attr(selector, name) }

// Links returns the absolute URLs that the matches lead to, each once. The empty selector gives those of every a and
// area element. See [Selection.Links].
func (r *Response) Links(selector string) iter.Seq[string] { return r.Root().Links(selector) }

// readable ends a callback that selects in a streamed response, where nothing would ever match. Middleware sees
// responses of every kind, and may ask.
func (r *Response) readable() *page.Page {
	if r.Stream != nil && r.Body == nil && r.scope != nil {
		unwind.Raise(errors.New("the body is in Response.Stream, where selectors cannot look; do not set Request.Stream"))
	}
	return r.page()
}

// page returns what has been read from the response so far. It starts afresh if middleware has since replaced the
// body, its type or the URL.
func (r *Response) page() *page.Page {
	var contentType string
	if values := r.Header["Content-Type"]; len(values) > 0 {
		contentType = values[len(values)-1]
	}
	old := r.read.Load()
	p, _ := old.(*page.Page)
	if p == nil || !p.Is(r.URL, contentType, r.Body) {
		p = page.New(r.URL, contentType, r.Body)
		p.Date = r.Header.Get("Date")
		if !r.read.CompareAndSwap(old, p) {
			return r.page()
		}
	}
	if r.scope != nil {
		p.SetScope(r.scope)
	}
	return p
}

// resolve is [Response.Resolve] that unwinds the callback if the page cannot be read.
func (r *Response) resolve(link string) (string, error) { return r.page().Resolve(link) }
