package page

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/content"
	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/markup"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A Selection is one match of a selector. The spider package defines its own by it, so either converts to the other.
type Selection struct {
	page     *Page
	node     *html.Node
	value    string
	kind     selectionKind
	inPruned bool   // the node is of a pruned tree
	in       Syntax // of a jsonldValue
}

type selectionKind uint8

const (
	nothing selectionKind = iota
	wholePage
	treeNode
	plainValue
	numberValue // from JSON or XPath
	stringValue // from JSON
	jsonValue   // an object or an array
	jsonldValue // the same, from JSON-LD
)

// Root returns the whole page as a selection.
func (p *Page) Root() Selection { return Selection{page: p, kind: wholePage} }

func (p *Page) selectNode(n *html.Node) Selection { return Selection{page: p, node: n, kind: treeNode} }

func (p *Page) selectValue(v string) Selection { return Selection{page: p, value: v, kind: plainValue} }

// Page returns the selection's page, or nil.
func (s Selection) Page() *Page { return s.page }

// Exists reports whether the selection is a match, and not the zero value.
func (s Selection) Exists() bool { return s.kind != nothing }

// IsNumber reports whether the selection is a JSON or XPath number, whose notation depends on no locale.
func (s Selection) IsNumber() bool { return s.kind == numberValue }

// At returns the selection of another node on the same page.
func (s Selection) At(n *html.Node) Selection { return s.page.selectNode(n) }

// With returns a selection of text that was worked out from the same page, for selectors to look into.
func (s Selection) With(text string) Selection { return s.page.selectValue(text) }

// VisibleText is [Selection.String] without the elements inside that their own markup hides.
func (s Selection) VisibleText() string {
	if s.kind != treeNode {
		return s.String()
	}
	return dom.CleanText(s.Peek(), true)
}

// String returns the selection's own clean text. That of a table's cell or row is its [Selection.VisibleText].
func (s Selection) String() string {
	switch {
	case s.kind == wholePage && s.page.format == content.JSON:
		return s.raw()
	case s.kind == wholePage, s.kind == treeNode:
		n := s.Peek()
		return dom.CleanText(n, n.DataAtom == atom.Td || n.DataAtom == atom.Th || n.DataAtom == atom.Tr)
	default:
		return strings.Clone(s.value) // or an item would keep alive the whole body that it is a piece of
	}
}

// HTML returns the markup of the selection, with its own tags.
func (s Selection) HTML() string {
	n := s.Peek()
	if n == nil {
		return html.EscapeString(s.value)
	}
	var text strings.Builder
	if s.page.isXML(n) {
		markup.RenderXML(&text, n)
		return text.String()
	}
	if err := html.Render(&text, n); err != nil {
		unwind.Raise(err)
	}
	return text.String()
}

// Node returns the selection's place in the tree, or nil if it is only a value.
func (s Selection) Node() *html.Node {
	if s.kind == wholePage {
		return s.page.Tree()
	} else if s.inPruned {
		return s.twin()
	}
	return s.node
}

// Peek is [Selection.Node] for a caller that keeps no node and changes none, and that looks only at the node's content
// and at the start tags of its ancestors. That needs no whole tree.
func (s Selection) Peek() *html.Node {
	if s.isPruned() {
		return s.node
	}
	return s.Node()
}

// markup returns the tree to look for elements in. Text is parsed, as feeds and APIs often carry HTML in it.
func (s Selection) markup() *html.Node {
	if n := s.Peek(); n != nil && n.Type != html.TextNode && n.Type != html.CommentNode {
		return s.Node()
	}
	return s.page.parseFragment([]byte(s.raw()))
}

// raw returns the selection's text with its white space.
func (s Selection) raw() string {
	switch s.kind {
	case wholePage:
		return s.page.Source()
	case treeNode:
		return dom.Text(s.Peek())
	default:
		return s.value
	}
}

// Language returns that of a selector without a prefix.
func (s Selection) Language() Language {
	if s.kind == jsonValue || s.kind == jsonldValue || s.kind == wholePage && s.page.format == content.JSON {
		return jsonOrPrefixed
	}
	return CSS
}

// First returns the first match, which is good only for reading its text. The empty selector gives s.
func (s Selection) First(selector string) (first Selection) {
	if selector == "" {
		return s
	}
	s.Compile(s.Language(), selector).Leading(s, func(match Selection) bool {
		first = match
		return false
	})
	return first
}

// Compile is [MustCompile] by way of the crawl's cache.
func (s Selection) Compile(lang Language, selector string) *Selector {
	if s.page == nil {
		return MustCompile(lang, selector)
	}
	return s.page.scope().crawl.compile(lang, selector)
}
