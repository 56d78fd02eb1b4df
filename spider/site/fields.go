package site

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	dompage "github.com/trawl/trawl/spider/internal/page"
)

// currencySuffix makes the name of the field beside a price, which is a plain number so that it sorts and adds up.
const currencySuffix = "_currency"

type field struct {
	name, selector string
	all            bool
	reader         *extract.Reader // nil for plain text
	currency       string          // the name of the field beside it, if it is a price
	counter        string          // of the pages on which it matches
	gaveText       atomic.Bool
}

// splitName reads NAME:TYPE[], in which only NAME is needed. Any other text after a colon is part of the name.
func splitName(key string) (name string, typ extract.Type, all bool) {
	name, all = strings.CutSuffix(key, "[]")
	if i := strings.LastIndexByte(name, ':'); i >= 0 && slices.Contains(extract.Types(), extract.Type(name[i+1:])) {
		before, isList := strings.CutSuffix(name[:i], "[]")
		return before, extract.Type(name[i+1:]), all || isList
	}
	return name, "", all
}

func (k *kind) addField(pair Pair) {
	p, key := k.plan, k.key.at("fields", pair.Key)
	name, typ, all := splitName(pair.Key)
	f := &field{name: name, selector: pair.Value, all: all}
	f.counter = k.expect(countField+name, "field "+name, f.selector, true)
	p.checkSelector(key, f.selector, k.isJSON || givesJSON(k.Each))
	if name == "" {
		p.refuse(key, errors.New("give the field a name"))
	}
	if typ != "" {
		var err error
		f.reader, err = extract.NewReader(typ, extract.Locale(p.file.Locale))
		p.refuse(key, err)
	}
	if typ == extract.AsPrice {
		f.currency = name + currencySuffix
	}
	for _, other := range k.fields {
		if other.name == name || other.name == f.currency || other.currency == name {
			p.refuse(key, fmt.Errorf("the field %s is given twice; name each once", max(name, other.name)))
		}
	}
	if name == markdownField && k.wantsMarkdown() {
		p.refuse(key, errors.New("the field markdown is given twice; name each once"))
	}
	k.fields = append(k.fields, f)
}

// fill sets the field from what is inside a selection, and reports whether its selector matches there.
func (f *field) fill(item Item, in spider.Selection) (_ Item, matched bool) {
	switch {
	case f.reader != nil:
		return f.fillTyped(item, in)
	case f.all:
		texts := in.Texts(f.selector)
		return item.With(f.name, texts), len(texts) > 0
	}
	text := in.Text(f.selector)
	if text != "" && !f.gaveText.Load() {
		f.gaveText.Store(true)
	}
	// An empty match counts too, but is not worth a second search once the selector has proved itself.
	return item.With(f.name, text), text != "" || !f.gaveText.Load() && in.Has(f.selector)
}

func (f *field) fillTyped(item Item, in spider.Selection) (_ Item, matched bool) {
	var value, currency any
	var fault error
	if f.all {
		value, currency, matched, fault = f.readAll(in)
	} else if match, found := f.first(in); found {
		matched = true
		value, currency, fault = f.read(match)
	}
	if fault != nil {
		value = flawed{value: value, fault: fmt.Sprintf("field %s on %s: %v", f.name, weburl.Redact(in.URL()), fault)}
	}
	if item = item.With(f.name, value); f.currency != "" {
		item = item.With(f.currency, currency)
	}
	return item, matched
}

// readAll leaves out the blank matches, and has nil for those that cannot be read.
func (f *field) readAll(in spider.Selection) (values, currencies []any, matched bool, fault error) {
	values, currencies = []any{}, []any{}
	for match := range in.Find(f.selector) {
		value, currency, err := f.read(match)
		if matched, fault = true, cmp.Or(fault, err); value != nil || err != nil {
			values, currencies = append(values, value), append(currencies, currency)
		}
	}
	return values, currencies, matched, fault
}

// first takes the way that allocates nothing where there is no tree, for which a match's text is not enough.
func (f *field) first(in spider.Selection) (spider.Selection, bool) {
	if inner := dompage.Selection(in); inner.Language() != dompage.CSS && !hasLanguage(f.selector) {
		match := inner.First(f.selector)
		return spider.Selection(match), match.Exists()
	}
	return in.Find(f.selector).First()
}

func (f *field) read(match spider.Selection) (value, currency any, err error) {
	switch value, err = f.reader.Read(match); v := value.(type) {
	case extract.Price:
		return v.Amount, orNull(v.Currency), nil
	case time.Time:
		return dateOf(v), nil, nil
	}
	return value, nil, err
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// dateOf gives no time of day to what had none.
func dateOf(t time.Time) any {
	switch _, offset := t.Zone(); {
	case t.IsZero():
		return nil
	case offset == 0 && t.Equal(t.Truncate(24*time.Hour)):
		return t.Format(time.DateOnly)
	}
	return t.Format(time.RFC3339Nano)
}
