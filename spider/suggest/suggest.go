// Package suggest proposes the selectors for a page: those of its main list's records, their fields and the next page,
// or those that give values that the caller has seen on it. It is what "crawl suggest" prints.
//
// It prefers what a page states for machines to the names of classes, and those to generated names and positions.
package suggest

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

const maxSamples = 3

// A Suggestion says how to scrape a page, and others like it.
type Suggestion struct {
	URL     string  `json:"url"`
	Each    string  `json:"each,omitempty"` // the selector of the records; without one the page is the record
	Records int     `json:"records"`        // on this page
	Fields  []Field `json:"fields"`
	Next    string  `json:"next,omitempty"`   // the selector of the link to the next page
	Locale  string  `json:"locale,omitempty"` // how the page writes numbers and dates
}

// A Field is a value of each record.
type Field struct {
	Name     string       `json:"name"`
	Type     extract.Type `json:"type"`
	All      bool         `json:"all,omitempty"` // it takes every match, and not the first
	Selector string       `json:"selector"`
	Samples  []string     `json:"samples"`
}

// Key returns the field's name and type as --field and a spider file write them.
func (f Field) Key() string {
	key := f.Name
	if f.Type != extract.AsText {
		key += ":" + string(f.Type)
	}
	if f.All {
		key += "[]"
	}
	return key
}

// From suggests selectors for an HTML or JSON page. Each like is NAME[:TYPE]=VALUE, and asks for a field that gives that
// value. Without any, the fields are those of the main list.
func From(res *spider.Response, likes ...string) (s Suggestion, err error) {
	examples, err := parseExamples(likes)
	if err != nil {
		return s, err
	}
	p, err := newPage(res)
	switch {
	case err != nil:
		return s, err
	case len(examples) > 0:
		s, err = p.byExamples(examples)
	default:
		s, err = p.mainList()
	}
	if err != nil {
		return Suggestion{}, fmt.Errorf("suggest for %s: %w", res.Request, err)
	}
	s.URL = res.Request.String()
	if s.Each != "" && p.isHTML {
		s.Next = p.next()
	}
	p.sample(&s)
	return s, nil
}

// A page is a response with what has been worked out about it.
type page struct {
	outline
	res    *spider.Response
	isHTML bool
	locale string
}

func newPage(res *spider.Response) (*page, error) {
	p := &page{res: res, isHTML: res.IsHTML()}
	if p.isHTML {
		p.outline = outlineOf(res.Root().Node())
		p.locale = p.localeOfPrices()
	} else if !isJSON(res) {
		return nil, fmt.Errorf("suggest for %s: it reads HTML and JSON, and this is %q", res.Request, res.Header.Get("Content-Type"))
	}
	return p, nil
}

func (p *page) mainList() (Suggestion, error) {
	if !p.isHTML {
		return mainArray(p.res)
	}
	for _, l := range p.lists() {
		each := p.selectorOf(l)
		if fields := p.fieldsOf(p.records(each)); each != "" && len(fields) > 0 {
			return Suggestion{Each: each, Fields: fields}, nil
		}
	}
	return Suggestion{}, errors.New("the page has no list of records; name a value that you see on it with --like NAME=VALUE")
}

// records returns the matches of each, or the page itself.
func (p *page) records(each string) []spider.Selection {
	if each == "" {
		return []spider.Selection{p.res.Root()}
	}
	return p.res.Find(each).All()
}

// sample fills in what the selectors give on this page.
func (p *page) sample(s *Suggestion) {
	records := p.records(s.Each)
	s.Records = len(records)
	for i := range s.Fields {
		f := &s.Fields[i]
		if slices.Contains([]extract.Type{extract.AsNumber, extract.AsPrice, extract.AsDate}, f.Type) {
			s.Locale = p.locale
		}
		read := p.reader(f.Type)
		for _, record := range records {
			matches := record.Find(f.Selector).All()
			if !f.All {
				matches = matches[:min(len(matches), 1)]
			}
			var values []string
			for _, match := range matches {
				values = append(values, read(match))
			}
			if value := strings.Join(values, ", "); value != "" {
				f.Samples = append(f.Samples, value)
			}
			if len(f.Samples) == maxSamples {
				break
			}
		}
	}
}

// firstIn returns a selector's first match, or the zero Selection.
func firstIn(in spider.Selection, selector string) spider.Selection {
	match, _ := in.Find(selector).First()
	return match
}

func first[V any](values iter.Seq[V]) (none V) {
	for value := range values {
		return value
	}
	return none
}
