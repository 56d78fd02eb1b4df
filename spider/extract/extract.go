// Package extract turns pages into typed values: structs filled from tags, tables, JSON-LD and OpenGraph.
//
//	type Book struct {
//		Title  string        `json:"title" css:"h1"`
//		Price  extract.Price `json:"price" css:".price"`
//		Stock  int           `json:"stock" css:".stock" re:"(\\d+) left" default:"0"`
//		Cover  string        `json:"cover" css:"img.cover" extract:"url"`
//		Series *string       `json:"series" xpath:"//dt[.='Series']/following-sibling::dd"`
//		Tags   []string      `json:"tags" css:".tag"`
//	}
//
// The tags css, xpath, path (a JSON path), re, schema and jsonld (a type), state (a script's data) and column (of a
// table) select, each within the matches of the one before.
// A field must be found unless it is a pointer or a slice, has a default, or is marked optional.
// A value that is missing, unreadable or ambiguous is a [*FieldError], never a silent zero. docs/extraction.md lists
// every tag and type.
package extract

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/trawl/trawl/spider"
)

// A Source is a [*spider.Response] or a [spider.Selection].
type Source interface {
	Find(selector string) spider.Matches
}

// An Option says what is known of a site only when the spider runs.
type Option func(*options)

type options struct {
	locale     string
	headerRows int // negative to go by the markup
}

// Locale is the locale, such as "de" or "en-GB", of every field that has no locale tag.
func Locale(name string) Option { return func(o *options) { o.locale = name } }

// HeaderRows says how many rows head a table, for one whose markup does not show it.
func HeaderRows(n int) Option { return func(o *options) { o.headerRows = n } }

func optionsOf(list []Option) options {
	o := options{headerRows: -1}
	for _, option := range list {
		option(&o)
	}
	return o
}

// From returns a struct filled from its tags. Fields without a selector stay zero, for the caller to set.
func From[T any](source Source, options ...Option) (T, error) {
	var value, none T
	from := selectionOf(source)
	p, err := planFor[T](from, optionsOf(options), false)
	if err != nil {
		return none, err
	}
	if failure := p.fill(reflect.ValueOf(&value).Elem(), scope{Selection: from}); failure != nil {
		return none, failure.within(p.name)
	}
	return value, nil
}

// All returns a struct for each match of a selector. If some cannot be filled, it returns the others with the error.
func All[T any](source Source, selector string, options ...Option) ([]T, error) {
	p, err := planFor[T](selectionOf(source), optionsOf(options), false)
	if err != nil {
		return nil, err
	}
	return fillEach[T](p, func(yield func(scope) bool) {
		source.Find(selector)(func(match spider.Selection) bool { return yield(scope{Selection: match}) })
	})
}

// Rows is [All] for the rows of a table, as [ReadTable] finds them. A field's column tag names its cell, in any letter
// case. Fields without one look in the whole row.
func Rows[T any](source Source, selector string, options ...Option) ([]T, error) {
	p, err := planFor[T](selectionOf(source), optionsOf(options), true)
	if err != nil {
		return nil, err
	}
	table, err := ReadTable(source, selector, options...)
	if err != nil {
		return nil, err
	}
	return fillEach[T](p, func(yield func(scope) bool) {
		for _, row := range table.Rows {
			if !yield(scope{Selection: row.element, columns: table.Columns, cells: row.Cells}) {
				return
			}
		}
	})
}

func fillEach[T any](p *plan, records iter.Seq[scope]) ([]T, error) {
	values := []T{}
	var first error
	failed := 0
	for record := range records {
		last := len(values)
		values = append(values, *new(T))
		if failure := p.fill(reflect.ValueOf(&values[last]).Elem(), record); failure != nil {
			values = slices.Delete(values, last, last+1)
			if failed++; first == nil {
				first = failure.within(fmt.Sprintf("%s[%d]", p.name, last))
			}
		}
	}
	if failed > 1 {
		first = fmt.Errorf("%w (%d of %d records failed)", first, failed, failed+len(values))
	}
	return values, first
}

func selectionOf(source Source) spider.Selection {
	if s, ok := source.(spider.Selection); ok {
		return s
	}
	s, _ := source.Find("").First()
	return s
}

// Causes of a [FieldError], for errors.Is.
var (
	ErrMissing   = errors.New("missing")
	ErrAmbiguous = errors.New("ambiguous")
)

// A FieldError is a field that a page could not fill.
type FieldError struct {
	Field    string // such as Book.Reviews[2].Stars
	Selector string // as in the field's tags
	URL      string
	Err      error
}

func (e *FieldError) Error() string {
	return fmt.Sprintf("extract %s (%s) from %s: %v", e.Field, e.Selector, e.URL, e.Err)
}

func (e *FieldError) Unwrap() error { return e.Err }

// within puts the name of what holds the field before the field's own.
func (e *FieldError) within(outer string) *FieldError {
	if outer != "" {
		e.Field = outer + "." + e.Field
	}
	return e
}
