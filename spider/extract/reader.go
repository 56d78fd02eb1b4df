package extract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/markdown"
	"github.com/trawl/trawl/spider/internal/page"
)

// A Type names how a [Reader] reads a match.
type Type string

// The types, and the Go types of their values.
const (
	AsText     Type = "text"     // string
	AsNumber   Type = "number"   // json.Number
	AsPrice    Type = "price"    // Price
	AsDate     Type = "date"     // time.Time
	AsURL      Type = "url"      // string, as for extract:"url"
	AsBool     Type = "bool"     // bool
	AsHTML     Type = "html"     // string, as for extract:"html"
	AsMarkdown Type = "markdown" // string
)

// Types returns every type.
func Types() []Type {
	return []Type{AsText, AsNumber, AsPrice, AsDate, AsURL, AsBool, AsHTML, AsMarkdown}
}

// A Reader reads matches as the fields of a struct are read, for a type that is known only when the spider runs. It is
// safe for concurrent use.
type Reader struct {
	typ  reflect.Type
	read reader
}

// NewReader returns the reader of a type. It takes the option [Locale].
func NewReader(typ Type, options ...Option) (*Reader, error) {
	if !slices.Contains(Types(), typ) {
		return nil, fmt.Errorf("there is no type %q; choose one of %v", typ, Types())
	}
	o := optionsOf(options)
	r := &Reader{typ: cmp.Or(map[Type]reflect.Type{
		AsNumber: reflect.TypeFor[json.Number](), AsPrice: reflect.TypeFor[Price](),
		AsDate: reflect.TypeFor[time.Time](), AsBool: reflect.TypeFor[bool](),
	}[typ], reflect.TypeFor[string]())}
	var err error
	r.read, err = readerFor(r.typ, tag{url: typ == AsURL, html: typ == AsHTML}, defaults{locale: o.locale})
	if err != nil {
		return nil, err
	}
	if typ == AsMarkdown {
		r.read = readMarkdown
	}
	return r, nil
}

// Read returns the value of a match, or nil if it is blank or the zero Selection. An error quotes the text.
func (r *Reader) Read(match spider.Selection) (any, error) {
	value := reflect.New(r.typ).Elem()
	switch err := r.read(value, match); {
	case isAbsent(err):
		return nil, nil
	case err != nil:
		return nil, withoutTags(err)
	}
	return value.Interface(), nil
}

func readMarkdown(target reflect.Value, match spider.Selection) error {
	if !page.Selection(match).Exists() {
		return errBlank
	}
	text, err := markdown.Of(page.Selection(match))
	if target.SetString(text); text == "" {
		return cmp.Or(err, errBlank)
	}
	return err
}
