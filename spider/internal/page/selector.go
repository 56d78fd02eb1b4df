package page

import (
	"errors"
	"fmt"
	"strings"

	"github.com/trawl/trawl/spider/internal/unwind"
)

// A Selector is a compiled selector. It is safe for concurrent use.
type Selector struct {
	text  string
	query query
}

// A query is a selector in one of the languages.
type query interface {
	// each yields the matches within from.
	each(from Selection, yield func(Selection) bool)
}

// A Language is how to read a selector's text.
type Language uint8

// The languages.
const (
	CSS Language = iota // unless it has a prefix
	jsonOrPrefixed
	XPath
	Regexp
	JSON

	languages // how many there are
)

// Compile checks and compiles a selector.
func Compile(lang Language, text string) (*Selector, error) {
	s := &Selector{text: strings.Clone(text)}
	alternatives, err := compileAlternatives(lang, s.text)
	if err != nil {
		return nil, err
	} else if alternatives != nil {
		s.query = alternatives
		return s, nil
	}
	lang, expression := lang.of(s.text)
	switch {
	case strings.TrimSpace(expression) == "" && (lang == CSS || lang == jsonOrPrefixed):
		s.query = itself{}
	case lang == CSS:
		if s.query, err = compileCSS(expression); err != nil { // or else state::text is of XML's <state>
			if rest, found := strings.CutPrefix(expression, "schema:"); found {
				s.query, err = compileSchema(rest)
			} else if rest, found := strings.CutPrefix(expression, "state:"); found {
				s.query, err = compileState(rest)
			}
		}
	case lang == XPath:
		s.query, err = compileXPath(expression)
	case lang == Regexp:
		s.query, err = compileRegexp(expression)
	default:
		s.query, err = compileJSON(expression)
	}
	if err != nil && lang == CSS && strings.HasPrefix(strings.TrimLeft(text, "(. "), "/") {
		err = errors.New("it is not CSS; for XPath, put xpath: before it")
	}
	if err != nil {
		return nil, fmt.Errorf("invalid selector %q: %w", text, err)
	}
	return s, nil
}

// alternatives are selectors written with || between them. The first that has matches gives them.
type alternatives []*Selector

// compileAlternatives returns nil if the text is one selector, which may have the sign in a string or a pattern.
func compileAlternatives(lang Language, text string) (alternatives, error) {
	before, after, found := strings.Cut(text, " || ")
	if own, _ := lang.of(before); !found || own == Regexp || lang != CSS && lang != jsonOrPrefixed {
		return nil, nil
	}
	first, err := Compile(lang, before)
	if err != nil {
		return nil, nil //nolint:nilerr // the whole text gets its own error
	}
	rest, err := Compile(lang, after)
	if err != nil {
		return nil, err
	}
	if more, ok := rest.query.(alternatives); ok {
		return append(alternatives{first}, more...), nil
	}
	return alternatives{first, rest}, nil
}

func (a alternatives) each(from Selection, yield func(Selection) bool) {
	found := false
	for i := 0; i < len(a) && !found; i++ {
		a[i].eachOfOne(from, func(match Selection) bool {
			found = true
			return yield(match)
		})
	}
}

// MustCompile ends the callback if the selector is invalid.
func MustCompile(lang Language, text string) *Selector {
	s, err := Compile(lang, text)
	if err != nil {
		unwind.Raise(err)
	}
	return s
}

// of returns the language that a selector's prefix names, or else l, and the selector without the prefix.
func (l Language) of(selector string) (Language, string) {
	if prefix, rest, found := strings.Cut(selector, ":"); found && (l == CSS || l == jsonOrPrefixed) {
		switch prefix {
		case "xpath":
			return XPath, rest
		case "re":
			return Regexp, rest
		case "json":
			return JSON, rest
		}
	}
	return l, selector
}

// itself is the empty selector.
type itself struct{}

func (itself) each(from Selection, yield func(Selection) bool) { yield(from) }

// String returns the text that the selector was compiled from.
func (s *Selector) String() string { return s.text }

// Each yields the matches within a selection. It calls no method through the interface, which would move every
// caller's yield to the heap.
func (s *Selector) Each(from Selection, yield func(Selection) bool) {
	if a, ok := s.query.(alternatives); ok {
		a.each(from, yield)
	} else {
		s.eachOfOne(from, yield)
	}
}

func (s *Selector) eachOfOne(from Selection, yield func(Selection) bool) {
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
	case schemaQuery:
		q.each(from, yield)
	case stateQuery:
		q.each(from, yield)
	case itself:
		q.each(from, yield)
	}
}
