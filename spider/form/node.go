package form

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// elements yields those inside root, but not the content of templates, which is no part of the page.
func elements(root *html.Node) iter.Seq[*html.Node] {
	return func(yield func(*html.Node) bool) { walk(root, yield) }
}

func walk(parent *html.Node, yield func(*html.Node) bool) bool {
	for n := range parent.ChildNodes() {
		if n.Type == html.ElementNode && n.DataAtom != atom.Template && (!yield(n) || !walk(n, yield)) {
			return false
		}
	}
	return true
}

func rootOf(n *html.Node) *html.Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

func ancestor(n *html.Node, tag atom.Atom) *html.Node {
	for outer := range n.Ancestors() {
		if outer.DataAtom == tag {
			return outer
		}
	}
	return nil
}

// attrOr returns an attribute's value, even an empty one, or else the fallback.
func attrOr(n *html.Node, name, fallback string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return n.Attr[i].Val
	}
	return fallback
}

func attr(n *html.Node, name string) string { return attrOr(n, name, "") }

// has relies on the parser, which leaves no NUL in a value.
func has(n *html.Node, name string) bool { return attrOr(n, name, "\x00") != "\x00" }

func textIn(n *html.Node) string {
	var text strings.Builder
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode && inner.Parent.DataAtom != atom.Script {
			text.WriteString(inner.Data)
		}
	}
	return text.String()
}

// isSpace is HTML's white space, which the no-break space is not.
func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\f' || r == '\r' }
