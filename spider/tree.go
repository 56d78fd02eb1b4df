package spider

import (
	"errors"
	"strings"

	"golang.org/x/net/html"
)

// maxDepth is how deep elements may nest, in browsers as in the HTML library.
const maxDepth = 512

// parseHTML builds the tree of a browser that runs no scripts, so the content of <noscript> is markup.
func parseHTML(source []byte) (*html.Node, error) {
	root, err := parseAsIs(source)
	// The library's other reason to refuse a page is its depth.
	for _, limit := range []int{maxDepth / 2, 1} {
		if err != nil && !errors.Is(err, errTooManyAttributes) {
			root, err = parseAsIs(flatten(source, limit))
		}
	}
	return root, err
}

func parseAsIs(source []byte) (*html.Node, error) {
	return html.ParseWithOptions(newWatchedReader(source), html.ParseOptionEnableScripting(false))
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

// contains reports whether n is root or inside it.
func contains(root, n *html.Node) bool {
	for n != nil && n != root {
		n = n.Parent
	}
	return n != nil
}

func attribute(n *html.Node, name string) (value string, ok bool) {
	for i := range n.Attr {
		if strings.EqualFold(n.Attr[i].Key, name) {
			return n.Attr[i].Val, true
		}
	}
	return "", false
}
