package spider

import (
	"errors"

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
