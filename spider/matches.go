package spider

import (
	"iter"
	"slices"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/page"
)

// Matches are what a selector found, in the page's order. Range over them, or chain a further step. They are looked
// for as they are needed, and anew at each use.
type Matches iter.Seq[Selection]

// CSS returns the matches of a CSS selector within each match.
func (m Matches) CSS(selector string) Matches { return m.then(page.CSS, selector) }

// XPath returns the matches of an XPath expression with each match as its context.
func (m Matches) XPath(expression string) Matches { return m.then(page.XPath, expression) }

// Re returns the matches of a regular expression in each match's text. See [Selection.Re].
func (m Matches) Re(pattern string) Matches { return m.then(page.Regexp, pattern) }

// JSON returns the values at a path in each match. See [Selection.JSON].
func (m Matches) JSON(path string) Matches { return m.then(page.JSON, path) }

// First returns the first match and whether there is one.
func (m Matches) First() (Selection, bool) {
	for s := range m {
		return s, true
	}
	return Selection{}, false
}

// All returns every match.
func (m Matches) All() []Selection { return slices.Collect(iter.Seq[Selection](m)) }

// Text returns the clean text of the first match, or "" if there is none.
func (m Matches) Text() string {
	first, _ := m.First()
	return first.String()
}

// Texts returns the clean text of every match. It is never nil, so that an item's JSON has [] and not null.
func (m Matches) Texts() []string {
	texts := []string{}
	for s := range m {
		texts = append(texts, s.String())
	}
	return texts
}

// Attr returns an attribute of the first match that has it, or "".
func (m Matches) Attr(name string) string {
	for s := range m {
		if value, ok := dom.Attr(s.inner().Peek(), name); ok {
			return value
		}
	}
	return ""
}

// Links returns the absolute URLs that the matches lead to. See [Selection.Links].
func (m Matches) Links() iter.Seq[string] {
	return func(yield func(string) bool) {
		set := page.LinkSet{}
		m(func(s Selection) bool { return set.AddFrom(s.inner(), yield) })
	}
}

func (m Matches) then(lang page.Language, selector string) Matches {
	return func(yield func(Selection) bool) {
		var compiled *Selector
		for outer := range m {
			if compiled == nil {
				compiled = (*Selector)(outer.inner().Compile(lang, selector))
			}
			for inner := range compiled.In(outer) {
				if !yield(inner) {
					return
				}
			}
		}
		if compiled == nil {
			page.MustCompile(lang, selector) // a mistake shows even when there is nothing to look in
		}
	}
}
