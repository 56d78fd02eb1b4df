package spider

import (
	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/weburl"
)

// This file has what packages that read pages, such as extract, need of a selection besides its text.

// URL returns that of the selection's page.
func (s Selection) URL() string {
	if s.page == nil {
		return ""
	}
	return s.page.url
}

// PageSource is [Response.Source] and [Response.Encoding] for the selection's page. The selection must not be zero.
func (s Selection) PageSource() (source, encoding string) {
	return s.page.sourceString(), s.page.encoding()
}

// Resolve is [Response.Resolve] on the selection's page.
func (s Selection) Resolve(link string) (string, error) {
	if s.page == nil {
		return weburl.Resolve("", link)
	}
	return s.page.resolve(link)
}

// IsNumber reports whether the selection is a JSON or XPath number, whose notation depends on no locale.
func (s Selection) IsNumber() bool { return s.kind == numberValue }

// At returns the selection of another node on the same page, such as one that goquery found.
func (s Selection) At(n *html.Node) Selection { return s.page.selectNode(n) }

// With returns a selection of text that was worked out from the same page, for selectors to look into.
func (s Selection) With(text string) Selection { return s.page.selectValue(text) }

// Shared returns the one V of the crawl that a selection comes from or, outside a crawl, of its page. It starts as the
// zero V, and is not guarded against concurrent use. It is [PerCrawl] for code that has no context.
func Shared[V any](s Selection) *V {
	if s.page == nil {
		return new(V)
	}
	shared, key := &s.page.toolkit().shared, (*V)(nil)
	value, found := shared.Load(key)
	if !found {
		value, _ = shared.LoadOrStore(key, new(V))
	}
	return value.(*V)
}
