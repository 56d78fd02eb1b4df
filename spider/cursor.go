package spider

import (
	"strings"

	"github.com/antchfx/xpath"
	"golang.org/x/net/html"
)

const noAttr = -1

// A cursor is an [xpath.NodeNavigator] over the tree that CSS selectors use too, so that the two can be chained.
type cursor struct {
	node *html.Node
	attr int // an index into node.Attr, or noAttr
	xml  bool
}

func (c *cursor) NodeType() xpath.NodeType {
	switch {
	case c.attr != noAttr:
		return xpath.AttributeNode
	case c.node.Type == html.ElementNode:
		return xpath.ElementNode
	case c.node.Type == html.TextNode:
		return xpath.TextNode
	case c.node.Type == html.CommentNode:
		return xpath.CommentNode
	default:
		return xpath.RootNode
	}
}

func (c *cursor) name() (prefix, local string) {
	switch {
	case c.attr != noAttr && c.xml:
		local = c.node.Attr[c.attr].Namespace
	case c.attr != noAttr:
		local = c.node.Attr[c.attr].Key
	case c.xml:
		local = c.node.Namespace
	case c.node.Type == html.ElementNode:
		local = c.node.Data
	}
	if colon := strings.IndexByte(local, ':'); colon > 0 {
		return local[:colon], local[colon+1:]
	}
	return "", local
}

func (c *cursor) Prefix() string {
	prefix, _ := c.name()
	return prefix
}

func (c *cursor) LocalName() string {
	_, local := c.name()
	return local
}

func (c *cursor) Value() string {
	if c.attr != noAttr {
		return c.node.Attr[c.attr].Val
	}
	return rawText(c.node)
}

func (c *cursor) Copy() xpath.NodeNavigator { return new(*c) }

func (c *cursor) MoveTo(other xpath.NodeNavigator) bool {
	*c = *other.(*cursor)
	return true
}

func (c *cursor) MoveToRoot() {
	for c.attr = noAttr; c.node.Parent != nil; {
		c.node = c.node.Parent
	}
}

func (c *cursor) MoveToParent() bool {
	if c.attr != noAttr {
		c.attr = noAttr
		return true
	}
	return c.move(c.node.Parent)
}

func (c *cursor) MoveToNextAttribute() bool {
	if c.attr+1 >= len(c.node.Attr) {
		return false
	}
	c.attr++
	return true
}

func (c *cursor) MoveToFirst() bool {
	return c.node.PrevSibling != nil && c.move(c.node.Parent.FirstChild)
}
func (c *cursor) MoveToChild() bool    { return c.move(c.node.FirstChild) }
func (c *cursor) MoveToNext() bool     { return c.move(c.node.NextSibling) }
func (c *cursor) MoveToPrevious() bool { return c.move(c.node.PrevSibling) }

func (c *cursor) move(to *html.Node) bool {
	if to == nil || c.attr != noAttr {
		return false
	}
	c.node = to
	return true
}
