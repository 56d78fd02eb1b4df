package spider

import (
	"strings"

	"golang.org/x/net/html"
)

// A Selection is one match of a selector: an element, or a piece of text such as an attribute's value. Its methods
// look inside it, and take the empty selector to mean the selection itself. The zero value has nothing in it.
type Selection struct {
	page  *page
	node  *html.Node
	value string
	kind  selectionKind
}

type selectionKind uint8

const (
	nothing selectionKind = iota
	wholePage
	treeNode
	plainValue
)

func (p *page) selectNode(n *html.Node) Selection { return Selection{page: p, node: n, kind: treeNode} }

func (p *page) selectValue(v string) Selection { return Selection{page: p, value: v, kind: plainValue} }

// CSS returns the matches of a CSS selector, which may end in ::text or ::attr(name).
func (s Selection) CSS(selector string) Matches { return s.compile(selector).In(s) }

// Has reports whether anything matches.
func (s Selection) Has(selector string) bool { return s.first(selector).kind != nothing }

// Text returns the clean text of the first match, or "" if there is none. White space is collapsed, blocks are set
// apart by a space, and scripts and styles inside the match are left out. An attribute's value comes as it is.
func (s Selection) Text(selector string) string { return s.first(selector).String() }

// Texts returns the clean text of every match.
func (s Selection) Texts(selector string) []string { return s.compile(selector).In(s).Texts() }

// Attr returns an attribute of the first match that has it, or "".
func (s Selection) Attr(selector, name string) string { return s.compile(selector).In(s).Attr(name) }

// String returns the selection's own clean text.
func (s Selection) String() string {
	if n := s.Node(); n != nil {
		return cleanText(n)
	}
	return s.value
}

// HTML returns the markup of the selection, with its own tags.
func (s Selection) HTML() string {
	n := s.Node()
	if n == nil {
		return html.EscapeString(s.value)
	}
	var markup strings.Builder
	if err := html.Render(&markup, n); err != nil {
		raise(err)
	}
	return markup.String()
}

// Node returns the selection's place in the tree of [Response.Doc], or nil if it is only a value.
func (s Selection) Node() *html.Node {
	if s.kind == wholePage {
		return s.page.tree()
	}
	return s.node
}

// markup returns the tree to look for elements in.
func (s Selection) markup() *html.Node { return s.Node() }

func (s Selection) first(selector string) Selection {
	if selector == "" {
		return s
	}
	first, _ := s.compile(selector).In(s).First()
	return first
}

func (s Selection) compile(selector string) *Selector {
	if s.page == nil {
		return newToolkit().compile(selector)
	}
	return s.page.toolkit().compile(selector)
}
