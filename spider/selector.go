package spider

import (
	"errors"
	"fmt"
	"strings"
)

// A Selector is a compiled selector. It is safe for concurrent use. A crawl compiles each selector once by itself, so
// spiders can simply pass text.
type Selector struct {
	text  string
	query query
}

// A query is a selector in one of the languages.
type query interface {
	// each yields the matches within from.
	each(from Selection, yield func(Selection) bool)
}

// A language is how to read a selector's text.
type language uint8

const (
	inCSS language = iota // unless it has a prefix
	inJSONOrPrefixed
	inXPath
	inRegexp
	inJSON

	languages // how many there are
)

// Compile checks and compiles a selector. It is CSS unless it starts with "xpath:", "re:" or "json:". The empty one
// matches the selection that it is applied to.
func Compile(selector string) (*Selector, error) { return compile(inCSS, selector) }

func compile(lang language, text string) (*Selector, error) {
	s := &Selector{text: strings.Clone(text)}
	lang, expression := lang.of(s.text)
	var err error
	switch {
	case strings.TrimSpace(expression) == "" && (lang == inCSS || lang == inJSONOrPrefixed):
		s.query = itself{}
	case lang == inCSS:
		s.query, err = compileCSS(expression)
	case lang == inXPath:
		s.query, err = compileXPath(expression)
	case lang == inRegexp:
		s.query, err = compileRegexp(expression)
	default:
		s.query, err = compileJSON(expression)
	}
	if err != nil && lang == inCSS && strings.HasPrefix(strings.TrimLeft(text, "(. "), "/") {
		err = errors.New("it is not CSS; for XPath, put xpath: before it")
	}
	if err != nil {
		return nil, fmt.Errorf("invalid selector %q: %w", text, err)
	}
	return s, nil
}

// mustCompile ends the callback if the selector is invalid.
func mustCompile(lang language, text string) *Selector {
	s, err := compile(lang, text)
	if err != nil {
		raise(err)
	}
	return s
}

// of returns the language that a selector's prefix names, or else l, and the selector without the prefix.
func (l language) of(selector string) (language, string) {
	if prefix, rest, found := strings.Cut(selector, ":"); found && (l == inCSS || l == inJSONOrPrefixed) {
		switch prefix {
		case "xpath":
			return inXPath, rest
		case "re":
			return inRegexp, rest
		case "json":
			return inJSON, rest
		}
	}
	return l, selector
}

// itself is the empty selector.
type itself struct{}

func (itself) each(from Selection, yield func(Selection) bool) { yield(from) }

// String returns the text that the selector was compiled from.
func (s *Selector) String() string { return s.text }

// In returns the matches within a selection.
func (s *Selector) In(from Selection) Matches {
	return func(yield func(Selection) bool) { s.each(from, yield) }
}

// each calls no method through the interface, which would move every caller's yield to the heap.
func (s *Selector) each(from Selection, yield func(Selection) bool) {
	if from.kind == nothing {
		return
	}
	switch q := s.query.(type) {
	case cssQuery:
		q.each(from, yield)
	case xpathQuery:
		q.each(from, yield)
	case regexpQuery:
		q.each(from, yield)
	case jsonQuery:
		q.each(from, yield)
	case itself:
		q.each(from, yield)
	}
}
