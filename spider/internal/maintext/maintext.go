// Package maintext tells a page's own content from its boilerplate.
package maintext

import (
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"

	"github.com/trawl/trawl/spider/internal/unwind"
)

var landmarks = cascadia.MustCompile(`nav, aside, footer, body > header, [role=navigation], [hidden], .footer, .byline`)

// Boilerplate returns the nodes to leave out of a page's main text.
func Boilerplate(root *html.Node, watch *unwind.Watch) map[*html.Node]bool {
	omitted := map[*html.Node]bool{}
	for n := range root.Descendants() {
		if watch.Check(); landmarks.Match(n) {
			omitted[n] = true
		}
	}
	return omitted
}
