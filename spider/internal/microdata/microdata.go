// Package microdata reads the things that a page describes in its elements' attributes, in microdata or RDFa Lite.
package microdata

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/jsonld"
)

// A Syntax names the attributes in which things are described.
type Syntax struct {
	scope, types, property string
	ids                    []string
	relation               string // names the property whose values are the items inside an element
}

// The syntaxes.
var (
	Microdata = Syntax{scope: "itemscope", types: "itemtype", property: "itemprop", ids: []string{"itemid"}}
	RDFa      = Syntax{
		scope: "typeof", types: "typeof", property: "property", ids: []string{"resource", "about"}, relation: "rel",
	}
)

// An Item is one thing. By way of itemref, it may be inside itself.
type Item struct {
	Node       *html.Node
	Types      []string // without their vocabulary, as are the names of properties
	ID         string
	Properties []Property // in the page's order
}

// A Property is a name and the element that has its value.
type Property struct {
	Name string
	Node *html.Node
	Item *Item // if the value is one
}

// ErrTooLarge is for markup that uses the same elements over and over.
var ErrTooLarge = errors.New("its microdata or RDFa repeats so much of the page that it is not read")

// maxRevisits bounds the nodes that are read again for itemref.
const maxRevisits = 1 << 18

// Read returns every item in root or on it, and those of them that are no property of another, in the page's order.
func (s Syntax) Read(root *html.Node) (all, top []*Item, err error) {
	r := reader{Syntax: s, items: map[*html.Node]*Item{}, isValue: map[*Item]bool{}}
	r.walk(root, nil, "")
	var byID map[string]*html.Node
	r.visits = 0
	for _, item := range r.all {
		refs, _ := dom.Attr(item.Node, "itemref")
		for id := range strings.FieldsSeq(refs) {
			if byID == nil {
				byID = elementsByID(dom.Root(root))
			}
			if n := byID[id]; n != nil {
				r.walk(n, item, "")
			}
			if r.visits > maxRevisits {
				return nil, nil, ErrTooLarge
			}
		}
	}
	return r.all, slices.DeleteFunc(slices.Clone(r.all), func(item *Item) bool { return r.isValue[item] }), nil
}

type reader struct {
	Syntax
	all     []*Item
	items   map[*html.Node]*Item
	isValue map[*Item]bool
	visits  int
}

// walk gives the properties in n to their owner, which may be nil.
func (r *reader) walk(n *html.Node, owner *Item, relation string) {
	r.visits++
	var names string
	var item *Item
	isRead := false
	for _, attr := range n.Attr {
		switch attr.Key {
		case r.property:
			names = attr.Val
		case r.relation:
			relation = attr.Val
		case r.scope:
			if item, isRead = r.items[n]; !isRead {
				item = r.begin(n)
			}
		}
	}
	if item != nil {
		names = cmp.Or(names, relation)
	}
	if owner != nil && owner != item {
		for name := range strings.FieldsSeq(names) {
			owner.Properties = append(owner.Properties, Property{jsonld.ShortName(name), n, item})
			r.isValue[item] = true
			r.visits++
		}
	}
	if item != nil {
		owner, relation = item, ""
	}
	for child := n.FirstChild; child != nil && !isRead; child = child.NextSibling {
		if child.Type == html.ElementNode && child.DataAtom != atom.Template {
			r.walk(child, owner, relation)
		}
	}
}

func (r *reader) begin(n *html.Node) *Item {
	item := &Item{Node: n, ID: firstAttr(n, r.ids...)}
	for name := range strings.FieldsSeq(firstAttr(n, r.types)) {
		item.Types = append(item.Types, jsonld.ShortName(name))
	}
	r.items[n], r.all = item, append(r.all, item)
	return item
}

func elementsByID(root *html.Node) map[string]*html.Node {
	byID := map[string]*html.Node{}
	for n := range root.Descendants() {
		if id, found := dom.Attr(n, "id"); found && byID[id] == nil {
			byID[id] = n
		}
	}
	return byID
}

// Value returns what an element with a property states, and whether that is a link.
func Value(n *html.Node) (value string, isLink bool) {
	if content := firstAttr(n, "content"); content != "" {
		return content, false
	}
	link := firstAttr(n, "resource")
	switch n.DataAtom {
	case atom.A, atom.Area, atom.Link:
		link = cmp.Or(link, firstAttr(n, "href"))
	case atom.Object:
		link = cmp.Or(link, firstAttr(n, "data"))
	case atom.Time, atom.Data, atom.Meter:
		value = firstAttr(n, "datetime", "value")
	default:
		link = cmp.Or(link, dom.Source(n))
	}
	if value = cmp.Or(link, value); value == "" {
		value = dom.CleanText(n, false)
	}
	return value, link != ""
}

func firstAttr(n *html.Node, names ...string) string {
	for _, name := range names {
		if value, _ := dom.Attr(n, name); strings.TrimSpace(value) != "" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
