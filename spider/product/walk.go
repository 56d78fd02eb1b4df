package product

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// elementSize is about how many bytes a layout takes for each element of its page, the texts included.
const elementSize = 160

func countElements(root *html.Node) int {
	count := 1
	for n := root; n != nil; n = dom.Following(n, root) {
		if n.Type == html.ElementNode {
			count++
		}
	}
	return count
}

func readLayout(root *html.Node, count int, watch *unwind.Watch) *layout {
	w := walker{watch: watch, layout: &layout{
		elements: make([]element, 0, count), texts: make([]text, 0, count/2), meta: map[string]string{},
	}}
	w.walk(root, 0, 0)
	return w.layout
}

type walker struct {
	*layout
	watch *unwind.Watch
}

func (w *walker) walk(n *html.Node, parent int, marks hint) {
	w.watch.Check()
	self := len(w.elements)
	w.elements = append(w.elements, element{node: n, parent: parent, start: len(w.texts)})
	marks |= w.readAttributes(n, self) | w.readTag(n, self)
	isText := !dom.IsUnseen(n) && n.DataAtom != atom.Svg && n.DataAtom != atom.Title && n.DataAtom != atom.Textarea
	for child := n.FirstChild; child != nil && isText; child = child.NextSibling {
		if child.Type == html.ElementNode {
			w.walk(child, self, marks)
		} else if words := strings.TrimSpace(child.Data); child.Type == html.TextNode && words != "" {
			w.texts = append(w.texts, text{text: words, element: self})
		}
	}
	e := &w.elements[self]
	e.marks, e.end = marks, len(w.texts)
	w.elements[parent].holds |= e.holds
}

func (w *walker) readTag(n *html.Node, self int) hint {
	switch n.DataAtom {
	case atom.A:
		if href := attribute(n, "href"); href != "" && href[0] != '#' && !strings.HasPrefix(href, "javascript:") {
			w.elements[self].holds |= link
			return link
		}
	case atom.Button:
		w.controls = append(w.controls, self)
		return button
	case atom.Input:
		switch attribute(n, "type") {
		case "hidden":
			name := cmp.Or(attribute(n, "name"), attribute(n, "id"))
			w.values = append(w.values, value{name, attribute(n, "value"), self})
		case "submit", "button", "image":
			w.controls = append(w.controls, self)
			return button
		}
	case atom.Img:
		w.elements[self].holds |= image
		w.images = append(w.images, self)
	case atom.H1, atom.H2, atom.H3:
		w.headings = append(w.headings, self)
	case atom.S, atom.Del, atom.Strike:
		return struck
	case atom.Select:
		return option
	case atom.Noscript:
		return hidden
	case atom.Script:
		w.scripts = append(w.scripts, n)
	case atom.Title:
		w.documentTitle = cmp.Or(w.documentTitle, dom.CleanText(n, false))
	case atom.Meta:
		if name := strings.ToLower(cmp.Or(attribute(n, "property"), attribute(n, "name"))); w.meta[name] == "" {
			w.meta[name] = attribute(n, "content")
		}
	case atom.Link:
		if attribute(n, "rel") == "canonical" {
			w.canonical = attribute(n, "href")
		}
	default:
	}
	return 0
}

func (w *walker) readAttributes(n *html.Node, self int) (marks hint) {
	for _, attr := range n.Attr {
		switch attr.Key {
		case "class", "id", "href", "src":
		case "style":
			if strings.Contains(attr.Val, "line-through") {
				marks |= struck
			}
			if (strings.Contains(attr.Val, "none") || strings.Contains(attr.Val, "hidden")) && dom.IsHidden(n) {
				marks |= hidden
			}
		case "hidden":
			marks |= hidden
		case "disabled":
			marks |= disabled
		case "itemtype", "typeof":
			if isProductType(attr.Val) {
				w.items = append(w.items, self)
			}
		case "itemprop":
			w.properties = append(w.properties, self)
		default:
			if isTelling(attr.Key) {
				w.values = append(w.values, value{attr.Key, strings.TrimSpace(attr.Val), self})
			}
		}
	}
	return marks
}

// isTelling reports whether an attribute's name says that it may hold a price or a product's number.
func isTelling(name string) bool {
	return strings.HasSuffix(name, "price") || strings.HasSuffix(name, "sku") || strings.HasSuffix(name, "id")
}

func attribute(n *html.Node, name string) string {
	for _, attr := range n.Attr {
		if attr.Key == name {
			return strings.TrimSpace(attr.Val)
		}
	}
	return ""
}
