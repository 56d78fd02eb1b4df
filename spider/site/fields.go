package site

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/spider"
)

const markdownField = "markdown"

// An extractor makes a page's items.
type extractor struct {
	fields   []field
	each     string
	markdown MarkdownFunc
}

type field struct {
	name, selector string
	all            bool
}

func newExtractor(options Options) (*extractor, error) {
	e := &extractor{each: options.Each, markdown: options.Markdown}
	if e.each != "" {
		if e.markdown != nil {
			return nil, errors.New("markdown is of a whole page, and each gives items for its parts; leave out one")
		}
		if _, err := spider.Compile(e.each); err != nil {
			return nil, fmt.Errorf("each: %w", err)
		}
		if len(options.Fields) == 0 {
			e.fields = []field{{name: "text"}}
		}
	}
	for _, spec := range options.Fields {
		f, err := parseField(spec)
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", spec, err)
		}
		taken := slices.ContainsFunc(e.fields, func(other field) bool { return other.name == f.name })
		if taken || f.name == markdownField && e.markdown != nil {
			return nil, fmt.Errorf("field %s is given twice; name each once", f.name)
		}
		e.fields = append(e.fields, f)
	}
	return e, nil
}

func parseField(spec string) (f field, err error) {
	name, selector, _ := strings.Cut(spec, "=")
	f.name, f.all = strings.CutSuffix(strings.TrimSpace(name), "[]")
	f.selector = strings.TrimSpace(selector)
	// A bracket in the name is the start of a selector such as a[rel=next], given without one.
	if f.name == "" || f.selector == "" || strings.Contains(f.name, "[") {
		return f, fmt.Errorf("write it as NAME=SELECTOR, such as %q", "title=h1")
	}
	_, err = spider.Compile(f.selector)
	return f, err
}

// names returns those of the items' fields.
func (e *extractor) names() []string {
	names := []string{"url"}
	if len(e.fields) == 0 {
		names = append(names, "status", "title")
	}
	for _, f := range e.fields {
		if f.name != "url" {
			names = append(names, f.name)
		}
	}
	if e.markdown != nil {
		names = append(names, markdownField)
	}
	return names
}

// A scope is where fields are looked up: a page, or one match on it.
type scope interface {
	Text(selector string) string
	Texts(selector string) []string
}

func (e *extractor) emit(res *spider.Response, give func(Item)) error {
	url := res.Request.String() // without credentials
	var item Item
	switch {
	case len(e.fields) == 0:
		item = Item{{"url", url}, {"status", res.Status}, {"title", res.Text("title")}}
	case e.each == "":
		item = e.item(url, res)
	default:
		for match := range res.CSS(e.each) {
			give(e.item(url, match))
		}
		return nil
	}
	if e.markdown != nil {
		text, err := e.markdown(res)
		if err != nil {
			return fmt.Errorf("markdown: %w", err)
		}
		item = item.With(markdownField, text)
	}
	give(item)
	return nil
}

// item has the page's url first, unless a field of that name takes its place.
func (e *extractor) item(url string, in scope) Item {
	item := append(make(Item, 0, 1+len(e.fields)), Field{"url", url})
	for _, f := range e.fields {
		if f.all {
			texts := in.Texts(f.selector)
			if texts == nil {
				texts = []string{} // which is [] in JSON, and not null
			}
			item = item.With(f.name, texts)
		} else {
			item = item.With(f.name, in.Text(f.selector))
		}
	}
	return item
}
