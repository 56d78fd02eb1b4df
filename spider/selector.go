package spider

import (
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

// Compile checks and compiles a selector. The empty one matches the selection that it is applied to.
func Compile(selector string) (*Selector, error) {
	s := &Selector{text: strings.Clone(selector)}
	var err error
	if s.query, err = compileCSS(s.text); err != nil {
		return nil, fmt.Errorf("invalid selector %q: %w", selector, err)
	}
	return s, nil
}

// CheckSelector returns the error with which a callback would end if it used this selector.
func CheckSelector(selector string) error {
	_, err := Compile(selector)
	return err
}

// String returns the text that the selector was compiled from.
func (s *Selector) String() string { return s.text }

// In returns the matches within a selection.
func (s *Selector) In(from Selection) Matches {
	return func(yield func(Selection) bool) {
		if from.kind != nothing {
			s.query.each(from, yield)
		}
	}
}
