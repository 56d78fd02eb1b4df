// Package page reads a response's body for the spider package and its kits. It decodes, skims and parses it when first
// needed, within the crawl's memory, and runs the four languages of selectors on it. What fails unwinds the callback.
package page

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/PuerkitoBio/goquery"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/budget"
	"github.com/trawl/trawl/spider/internal/content"
	"github.com/trawl/trawl/spider/internal/markup"
	"github.com/trawl/trawl/spider/internal/skim"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// From these sizes in bytes, a copy of the text is counted, and a tree is not kept beyond its callback.
const (
	largeText = 256 << 10
	largeTree = 16 << 20
)

// What a page claims memory for.
const (
	forDecoded = iota
	forSource
	forTree
	forOutline
	forPruned   // the last pruned tree
	forFragment // the last tree of markup in a value
	forResult   // the last thing given to [Page.Keep]
	claims
)

// A Page is the body of a response and all that has been worked out from it. The parts that [Page.Resolve] needs are
// guarded, because pipeline stages call it while the callback still runs.
type Page struct {
	Date string // the response's header, set before the page is shared

	url         string
	contentType string
	body        []byte
	format      content.Format

	within atomic.Pointer[Scope]
	claims [claims]budget.Claim

	checking, decoding sync.Once
	ascii              bool
	isDecoded          atomic.Bool
	decoded            []byte // the body in UTF-8
	charset            string

	mu       sync.Mutex
	skimmed  bool
	outlined *skim.Outline // nil if the page has none
	root     *html.Node
	refusal  error                  // why there is no root
	base     atomic.Pointer[string] // set once, with the outline or the tree

	pruned   []prunedTree
	leader   *pruning                                  // the first selector that has asked for one
	costLeft int                                       // for all of them; beyond that the whole tree is cheaper
	twins    atomic.Pointer[map[*html.Node]*html.Node] // from their nodes to the root's, once there is one

	doc       *goquery.Document
	source    string
	validJSON bool
	lastJSON  atomic.Pointer[embeddedJSON] // one script is often asked for many fields
	cache     sync.Map                     // for [Cache]
}

// New returns the page of a body, which must not change afterwards.
func New(url, contentType string, body []byte) *Page {
	return &Page{url: url, contentType: contentType, body: body, format: content.FormatOf(contentType, body)}
}

// Is reports whether the page was made of these very values.
func (p *Page) Is(url, contentType string, body []byte) bool {
	return p.url == url && p.contentType == contentType &&
		len(p.body) == len(body) && (len(body) == 0 || &p.body[0] == &body[0])
}

// URL returns the page's address.
func (p *Page) URL() string { return p.url }

// IsHTML reports whether the page is HTML or XHTML.
func (p *Page) IsHTML() bool { return p.format == content.HTML }

// SetScope says who reads the page from now on.
func (p *Page) SetScope(s *Scope) {
	if p.within.Load() != s {
		p.within.Store(s)
	}
}

// scope gives a page outside a crawl one of its own.
func (p *Page) scope() *Scope {
	if p.within.Load() == nil {
		p.within.CompareAndSwap(nil, &NewCrawl().unscoped)
	}
	return p.within.Load()
}

// Watch returns the armed watch on the context of the page's reader. The page may be nil.
func (p *Page) Watch() *unwind.Watch {
	if p == nil {
		return nil
	}
	return p.scope().watch.Arm()
}

// Reserve waits until the crawl has so many bytes to spare for some work on the page.
func (p *Page) Reserve(size int64) (release func()) {
	s, claim := p.scope(), new(budget.Claim)
	p.claim(claim, size)
	return func() { s.account.Release(claim) }
}

// Keep is [Page.Reserve] for a result, which counts until the callback returns or makes another from this page.
func (p *Page) Keep(size int64) { p.claim(&p.claims[forResult], size) }

func (p *Page) claim(claim *budget.Claim, size int64) {
	s := p.scope()
	_ = s.watch.Do(func(ctx context.Context) error { return s.resize(ctx, p, claim, size) }) // its only error unwinds
}

// text returns the body in UTF-8.
func (p *Page) text() []byte {
	if p.checking.Do(func() { p.ascii = content.IsASCII(p.body) }); p.ascii {
		return p.body
	}
	p.Encoding()
	return p.decoded
}

// Encoding returns the standard name of the body's charset.
func (p *Page) Encoding() string {
	if !p.isDecoded.Load() && len(p.body) >= largeText && !utf8.Valid(p.body) {
		p.claim(&p.claims[forDecoded], 3*int64(len(p.body)))
	}
	p.decoding.Do(func() {
		p.decoded, p.charset = content.Decode(p.body, p.contentType, p.format)
		p.isDecoded.Store(true)
	})
	return p.charset
}

// Source returns the body in UTF-8.
func (p *Page) Source() string {
	if p.source == "" {
		text := p.text()
		if len(text) >= largeText {
			p.claim(&p.claims[forSource], int64(len(text)))
		}
		p.source = string(text)
	}
	return p.source
}

// ParsedSource returns the text that the tree is built from.
func (p *Page) ParsedSource() string {
	if content.IsXHTML(p.contentType) {
		return string(markup.XHTMLToHTML(p.text()))
	}
	return p.Source()
}

// Doc returns the tree for goquery, whose user may change it.
func (p *Page) Doc() *goquery.Document {
	if p.cache.Clear(); p.doc == nil {
		p.doc = goquery.NewDocumentFromNode(p.Tree())
	}
	return p.doc
}

// Tree returns the root of the page's tree.
func (p *Page) Tree() *html.Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.root == nil && p.refusal == nil {
		p.root, p.refusal = p.parse(p.parser(), p.text(), &p.claims[forTree])
		if p.refusal == nil && p.base.Load() == nil && p.format == content.HTML {
			p.setBase(baseHref(p.root))
		}
		if p.refusal == nil && p.leader != nil {
			p.pairUp()
		}
	}
	if p.refusal != nil {
		unwind.Raise(p.refusal)
	}
	return p.root
}

// dropTree frees the tree, unless it may have been changed. It is built again if needed.
func (p *Page) dropTree() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.doc == nil {
		p.root, p.source, p.outlined, p.skimmed = nil, "", nil, false
		p.twins.Store(nil)
		p.cache.Clear()
	}
}

type parser func(context.Context, []byte, markup.Gate) (*html.Node, error)

func (p *Page) parser() parser {
	switch {
	case p.format == content.XML, p.format == content.Other && content.Sniff(p.body) == content.XML:
		return markup.ParseXML
	case content.IsXHTML(p.contentType):
		return markup.ParseXHTML
	}
	return markup.ParseHTML
}

// isXML reports whether n is of an XML page's own tree. HTML that was found inside the XML is not.
func (p *Page) isXML(n *html.Node) bool {
	return p != nil && p.format != content.HTML && markup.IsXML(n)
}

func (p *Page) parseFragment(source []byte) *html.Node {
	root, err := p.parse(markup.ParseHTML, source, &p.claims[forFragment])
	if err != nil {
		unwind.Raise(err)
	}
	return root
}

// parse builds a tree as soon as there are memory and a core for it.
func (p *Page) parse(parse parser, source []byte, claim *budget.Claim) (root *html.Node, err error) {
	s := p.scope()
	err = s.watch.Do(func(ctx context.Context) (err error) {
		root, err = parse(ctx, source, func(memory int64, step func() error) error {
			if err := cmp.Or(ctx.Err(), s.resize(ctx, p, claim, memory)); err != nil {
				return err
			}
			return s.crawl.onCore(ctx, step)
		})
		return err
	})
	if err != nil {
		s.account.Release(claim)
		return nil, fmt.Errorf("parse the page: %w", err)
	}
	return root, nil
}
