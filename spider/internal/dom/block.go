package dom

import "golang.org/x/net/html"

// IsBlock reports whether a browser gives an element lines of its own.
func IsBlock(n *html.Node) bool { return breaksWords(n) }
