package spider

import (
	"iter"

	"golang.org/x/net/html"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/page"
)

// A Selection is one match of a selector: an element, or a piece of text such as an attribute's value. Its methods
// look inside it, and take the empty selector to mean the selection itself. The zero value has nothing in it.
type Selection page.Selection

func (s Selection) inner() page.Selection { return page.Selection(s) }

// Find returns the matches of a selector in any of the languages, read as for [Selection.Text].
func (s Selection) Find(selector string) Matches { return s.find(s.inner().Language(), selector) }

// CSS returns the matches of a CSS selector, which may end in ::text or ::attr(name).
func (s Selection) CSS(selector string) Matches { return s.find(page.CSS, selector) }

// XPath returns the matches of an XPath 1.0 expression, with the selection as its context: ".//a" looks inside it, and
// "//a" in the whole page.
func (s Selection) XPath(expression string) Matches { return s.find(page.XPath, expression) }

// Re returns the matches of a regular expression in the selection's text. If the pattern has groups, they are the
// matches.
func (s Selection) Re(pattern string) Matches { return s.find(page.Regexp, pattern) }

// JSON returns the value at a gjson path, or each element if that is an array. A null is no match. The selection's
// text may be JSON or a JavaScript literal, as in a script. Any other text ends the callback with an error.
func (s Selection) JSON(path string) Matches { return s.find(page.JSON, path) }

// Has reports whether anything matches.
func (s Selection) Has(selector string) bool { return s.inner().First(selector).Exists() }

// Text returns the clean text of the first match, or "" if there is none. White space is collapsed, blocks are set
// apart by a space, and scripts and styles inside the match are left out. Values, such as attributes, come as they are.
func (s Selection) Text(selector string) string { return s.inner().First(selector).String() }

// Texts returns the clean text of every match.
func (s Selection) Texts(selector string) []string { return s.Find(selector).Texts() }

// Attr returns an attribute of the first match that has it, or "".
func (s Selection) Attr(selector, name string) (value string) {
	s.compile(selector).Leading(s.inner(), func(match page.Selection) bool {
		var found bool
		value, found = dom.Attr(match.Peek(), name)
		return !found
	})
	return value
}

// Links returns the absolute URLs that the matches lead to, each once and without its fragment. A match gives its
// href, else its src, else the links of the a and area elements inside it; one that is a value, such as
// ::attr(data-next), is itself the link. An image gives its largest source, and no lazy loader's placeholder. Links
// that are invalid, or neither http nor https, are left out.
func (s Selection) Links(selector string) iter.Seq[string] {
	compiled := s.compile(selector)
	return func(yield func(string) bool) { compiled.Links(s.inner(), yield) }
}

// String returns the selection's own clean text. That of a table's cell or row is its [Selection.VisibleText].
func (s Selection) String() string { return s.inner().String() }

// VisibleText is [Selection.String] without the elements inside that their own markup hides, such as a sort key.
func (s Selection) VisibleText() string { return s.inner().VisibleText() }

// HTML returns the markup of the selection, with its own tags.
func (s Selection) HTML() string { return s.inner().HTML() }

// Node returns the selection's place in the tree of [Response.Doc], or nil if it is only a value. In XML,
// names are in lower case, and Namespace has them as written.
func (s Selection) Node() *html.Node { return s.inner().Node() }

// At returns the selection of another node on the same page, such as one that goquery found.
func (s Selection) At(n *html.Node) Selection { return Selection(s.inner().At(n)) }

// URL returns the URL of the selection's page.
func (s Selection) URL() string {
	if p := s.inner().Page(); p != nil {
		return p.URL()
	}
	return ""
}

// Resolve is [Response.Resolve] on the selection's page.
func (s Selection) Resolve(link string) (string, error) {
	if p := s.inner().Page(); p != nil {
		return p.TryResolve(link)
	}
	return weburl.Resolve("", link)
}

func (s Selection) compile(selector string) *page.Selector {
	return s.inner().Compile(s.inner().Language(), selector)
}

func (s Selection) find(lang page.Language, selector string) Matches {
	return (*Selector)(s.inner().Compile(lang, selector)).In(s)
}
