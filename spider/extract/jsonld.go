package extract

import (
	"strings"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/page"
)

// JSONLD returns the things of a type, such as "Product", that the page describes in JSON-LD. Those at the top of a
// block, an array or a @graph come first, and then those inside others. The empty type gives all of the former.
// The selector "schema:Product" gives the same, and looks in microdata and RDFa too.
//
// Paths in a thing read one value and a list of them alike, and follow @id references.
//
// It mends the faults that hand-written blocks have. A block that is beyond repair is an error if nothing was found
// and the block mentions the type.
func JSONLD(source Source, typ string) (spider.Matches, error) {
	things, err := page.Selection(selectionOf(source)).Things(page.JSONLD, strings.Fields(typ)...)
	return func(yield func(spider.Selection) bool) {
		for _, thing := range things {
			if !yield(spider.Selection(thing)) {
				return
			}
		}
	}, err
}
