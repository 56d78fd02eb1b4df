package spider

import "github.com/trawl/trawl/spider/internal/page"

// A Selector is a compiled selector. It is safe for concurrent use. A crawl compiles each selector once by itself, so
// spiders can simply pass text.
type Selector page.Selector

// Compile checks and compiles a selector. It is CSS unless it starts with "xpath:", "re:", "json:", "schema:" or
// "state:". The empty one matches the selection that it is applied to. "A || B" gives the matches of A, or else
// those of B.
//
// Each side may have its prefix, but "re:" takes all the rest. Text that is valid CSS, such as "state::text", is CSS.
// Unlike in a browser, the div in ":has(div p)" may be the element itself or one around it, and ":contains" ignores
// letter case.
func Compile(selector string) (*Selector, error) {
	compiled, err := page.Compile(page.CSS, selector)
	return (*Selector)(compiled), err
}

// String returns the text that the selector was compiled from.
func (s *Selector) String() string { return (*page.Selector)(s).String() }

// In returns the matches within a selection.
func (s *Selector) In(from Selection) Matches {
	return func(yield func(Selection) bool) {
		(*page.Selector)(s).Each(from.inner(), func(match page.Selection) bool { return yield(Selection(match)) })
	}
}
