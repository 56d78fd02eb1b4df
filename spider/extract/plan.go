package extract

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/page"
)

// A plan is a struct type with its tags compiled. It is safe for concurrent use.
type plan struct {
	name   string
	fields []field
}

// A field is filled with its first match or, if it is a slice, with all of them.
type field struct {
	index          int
	name, selector string
	column         string
	steps          []step

	many, pointer    bool // its type is []V or *V; both for []*V
	optional, exists bool
	fallback         *string

	// One of these makes a V.
	read   reader
	nested *plan
}

// A step yields the matches of one selector tag.
type step func(from spider.Selection, yield func(spider.Selection) bool) error

// plans are those of one crawl.
type plans struct{ byKey sync.Map }

type planKey struct {
	typ      reflect.Type
	defaults defaults
	inRow    bool
}

// defaults are what a field inherits from the structs around it.
type defaults struct{ locale, zone, currency string }

func (s defaults) with(t tag) defaults {
	return defaults{cmp.Or(t.locale, s.locale), cmp.Or(t.zone, s.zone), cmp.Or(t.currency, s.currency)}
}

func planFor[T any](from spider.Selection, o options, inRow bool) (*plan, error) {
	cache := page.CrawlCache[plans](page.Selection(from))
	key := planKey{reflect.TypeFor[T](), defaults{locale: o.locale}, inRow}
	if p, found := cache.byKey.Load(key); found {
		return p.(*plan), nil
	}
	p, err := compiler{}.compile(key)
	if err == nil && len(p.fields) == 0 {
		err = errNoSelectors
	}
	if err != nil {
		return nil, fmt.Errorf("extract %s: %w", key.typ, err)
	}
	cache.byKey.Store(key, p)
	return p, nil
}

var errNoSelectors = errors.New(`no field of the struct has a selector, such as css:"h1"`)

// A compiler holds the plans that it has begun, so that a type may contain itself.
type compiler map[planKey]*plan

func (c compiler) compile(key planKey) (*plan, error) {
	if key.typ.Kind() != reflect.Struct {
		return nil, errors.New("only a struct can be filled")
	}
	if p := c[key]; p != nil {
		return p, nil
	}
	p := &plan{name: key.typ.Name()}
	c[key] = p
	tags := make([]tag, key.typ.NumField())
	for i := range tags {
		var err error
		if tags[i], err = parseTag(key.typ.Field(i).Tag); err != nil {
			return nil, fmt.Errorf("field %s: %w", key.typ.Field(i).Name, err)
		}
		if key.typ.Field(i).Name == "_" {
			key.defaults = key.defaults.with(tags[i])
		}
	}
	for i, t := range tags {
		declared := key.typ.Field(i)
		f, wanted, err := c.compileField(declared, t, key.defaults.with(t), key.inRow)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", declared.Name, err)
		}
		if wanted {
			p.fields = append(p.fields, f)
		}
	}
	return p, nil
}

func (c compiler) compileField(declared reflect.StructField, t tag, s defaults, inRow bool) (field, bool, error) {
	f := field{index: declared.Index[0], name: declared.Name, selector: t.describe(), exists: t.exists}
	typ := declared.Type
	settable := declared.IsExported() || declared.Anonymous && typ.Kind() == reflect.Struct
	if f.many = typ.Kind() == reflect.Slice && !unmarshalsText(typ); f.many {
		typ = typ.Elem()
	}
	if f.pointer = typ.Kind() == reflect.Pointer; f.pointer {
		typ = typ.Elem()
	}
	f.fallback = t.fallback
	f.optional = !t.required && (t.optional || t.exists || f.many || f.pointer)

	var err error
	switch selects := len(t.selectors) > 0; {
	case !settable && (selects || t.configured):
		return f, false, errors.New("it has tags but is not exported")
	case !selects && t.url && typ.Kind() == reflect.String:
		f.read = readPageURL
		return f, true, nil
	case !selects && t.configured:
		return f, false, errors.New(`it has no selector, such as css:"h1"`)
	case !selects && (!settable || f.many || f.pointer && !declared.Anonymous || !isRecord(typ)):
		return f, false, nil
	case !selects: // a struct that only groups fields
		f.nested, err = c.compile(planKey{typ, s, inRow})
		return f, err == nil && len(f.nested.fields) > 0, err
	}
	if err = f.compileSteps(t.selectors, inRow); err != nil {
		return f, false, err
	}
	if isRecord(typ) && !t.url && !t.html && !t.exists && t.fallback == nil {
		key := planKey{typ, s, false}
		begun := c[key] != nil
		if f.nested, err = c.compile(key); err == nil && !begun && len(f.nested.fields) == 0 {
			err = errNoSelectors
		}
		return f, true, err
	}
	if f.many && typ == reflect.TypeFor[byte]() {
		return f, false, errors.New("for text, use a string")
	}
	if t.exists && declared.Type.Kind() != reflect.Bool {
		return f, false, errors.New(`extract:"exists" is for a bool`)
	}
	if f.read, err = readerFor(typ, t, s); err == nil && t.fallback != nil {
		err = f.checkDefault(typ, t)
	}
	return f, true, err
}

func (f *field) checkDefault(typ reflect.Type, t tag) error {
	if f.many || t.required {
		return errors.New("a slice or a required field takes no default")
	}
	if err := f.read(reflect.New(typ).Elem(), withText(spider.Selection{}, *f.fallback)); err != nil && !isAbsent(err) {
		return fmt.Errorf("the default: %w", err)
	}
	return nil
}

func (f *field) compileSteps(selectors []pair, inRow bool) error {
	for i, s := range selectors {
		switch s.key {
		case "column":
			if f.column = s.value; !inRow || i > 0 || s.value == "" {
				return errors.New("a column tag names a column for extract.Rows, and comes before other selectors")
			}
		case "jsonld":
			f.steps = append(f.steps, func(from spider.Selection, yield func(spider.Selection) bool) error {
				things, err := JSONLD(from, s.value)
				things(yield)
				return err
			})
		default:
			prefix := map[string]string{
				"xpath": "xpath:", "path": "json:", "re": "re:", "schema": "schema:", "state": "state:",
			}[s.key]
			selector, err := spider.Compile(prefix + s.value)
			if err != nil {
				return err
			}
			f.steps = append(f.steps, func(from spider.Selection, yield func(spider.Selection) bool) error {
				selector.In(from)(yield)
				return nil
			})
		}
	}
	return nil
}
