package spider

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

// parseHTML builds the tree of a browser that runs no scripts, so the content of <noscript> is markup.
func parseHTML(source []byte) (*html.Node, error) {
	return html.ParseWithOptions(bytes.NewReader(source), html.ParseOptionEnableScripting(false))
}

// following returns the node after n in document order, or nil at the end of root.
func following(n, root *html.Node) *html.Node {
	if n.FirstChild != nil {
		return n.FirstChild
	}
	for ; n != root && n != nil; n = n.Parent {
		if n.NextSibling != nil {
			return n.NextSibling
		}
	}
	return nil
}

func attribute(n *html.Node, name string) (value string, ok bool) {
	for i := range n.Attr {
		if strings.EqualFold(n.Attr[i].Key, name) {
			return n.Attr[i].Val, true
		}
	}
	return "", false
}
