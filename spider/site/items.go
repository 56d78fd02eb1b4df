package site

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
)

func (k *kind) givesItems() bool {
	return k.Each != "" || k.Fields != nil || k.Auto != "" || k.wantsMarkdown() || k.summary || k.Detail != nil
}

// takesWhole reports whether each JSON object is an item as it is.
func (k *kind) takesWhole() bool { return k.Fields == nil && k.Detail == nil && givesJSON(k.Each) }

func (k *kind) compileItems() {
	p := k.plan
	if k.Items != "" {
		k.items = p.pattern(k.key.at("items"), k.Items)
		k.itemsCounter = k.expect(countItems, "items", k.Items, false)
		k.expected = slices.Concat(k.expected[len(k.expected)-1:], k.expected[:len(k.expected)-1])
	}
	if k.Each != "" {
		p.checkSelector(k.key.at("each"), k.Each, k.Capture != "")
		k.eachCounter = k.expect(countEach, "each", k.Each, false)
	}
	if k.Each != "" && k.Fields == nil && k.Detail == nil && !k.takesWhole() {
		k.addField(Pair{Key: "text"})
	}
	for _, pair := range k.Fields {
		k.addField(pair)
	}
	k.checkAuto()
	for i, name := range k.Required {
		k.checkName(k.key.at("required").index(i), name)
	}
}

func (k *kind) checkName(key keyPath, name string) {
	if names := k.fieldNames(); !slices.Contains(names, name) && !k.takesWhole() {
		k.plan.refuse(key, fmt.Errorf("this page has no field %q; it has %q", name, names))
	}
}

// fieldNames returns those that a page of this kind adds to an item.
func (k *kind) fieldNames() []string {
	names := slices.Clone(autoFields[k.Auto])
	if k.summary {
		names = append(names, "status", "title")
	}
	for _, f := range k.fields {
		if names = append(names, f.name); f.currency != "" {
			names = append(names, f.currency)
		}
	}
	if k.wantsMarkdown() {
		names = append(names, markdownField)
	}
	return names
}

// A record is what one page or one match on it gives.
type record struct {
	fields Item
	link   string // to its detail page
}

// A reading is one page on its way to records.
type reading struct {
	*kind
	ctx     context.Context
	res     *spider.Response
	matched []bool // for each field
	any     bool   // each has matched, or else a field
	linked  bool   // a record has a link
}

// records gives those of the page, and counts the selectors that match on it.
func (r *reading) records(give func(record)) error {
	if r.items != nil {
		if !weburl.Matches(r.items, r.res.URL) {
			return nil
		}
		spider.Count(r.ctx, r.itemsCounter)
	}
	if !r.givesItems() && !r.isDetail {
		return nil
	}
	if r.readsPDF() && article.IsPDF(r.res) {
		record, err := r.pdf()
		if err == nil {
			give(record)
		}
		return err
	}
	r.matched = make([]bool, len(r.fields))
	for _, source := range r.sources() {
		if r.Each != "" {
			for match := range source.Find(r.Each) {
				r.any = true
				give(r.record(make(Item, 0, 2+len(r.fields)), match))
			}
			continue
		}
		item, err := r.wholePage(source)
		if err != nil {
			return err
		} else if item == nil {
			continue
		}
		record := r.record(item, source.Root())
		// A JSON or XML answer in which no field matches is of some other kind.
		if r.any = slices.Contains(r.matched, true); r.any || r.fields == nil || source.IsHTML() {
			if r.wantsMarkdown() {
				record.fields = markdownLast(record.fields)
			}
			give(record)
		}
	}
	r.count()
	return nil
}

func (r *reading) count() {
	if r.any && r.Each != "" {
		spider.Count(r.ctx, r.eachCounter)
	}
	if r.linked {
		spider.Count(r.ctx, r.detailCounter)
	}
	for i, f := range r.fields {
		if r.matched[i] {
			spider.Count(r.ctx, f.counter)
		}
	}
}

// sources returns the answers in which the page's selectors look.
func (r *reading) sources() []*spider.Response {
	switch {
	case r.Capture != "":
		return r.res.Captured
	case r.isJSON && !looksLikeJSON(r.res): // such as the HTML page that links to the data
		return nil
	}
	return []*spider.Response{r.res}
}

// looksLikeJSON goes by the body too, since many servers call all that they send HTML.
func looksLikeJSON(res *spider.Response) bool {
	start := bytes.TrimLeft(res.Body, "\ufeff \t\r\n")
	isLabelled := strings.Contains(res.Header.Get("Content-Type"), "json")
	return len(start) > 0 && (isLabelled || start[0] == '{' || start[0] == '[')
}

func (r *reading) record(item Item, in spider.Selection) record {
	if r.takesWhole() {
		return record{fields: fieldsOf(in.String())}
	}
	for i, f := range r.fields {
		var matched bool
		item, matched = f.fill(item, in)
		r.matched[i] = r.matched[i] || matched
	}
	if r.detail == nil {
		return record{fields: item}
	}
	link := r.Detail.linkIn(in, item)
	r.linked = r.linked || link != ""
	return record{item, link}
}

// fieldsOf returns the members of a JSON object, or any other text as the field "text".
func fieldsOf(text string) (item Item) {
	object := gjson.Parse(text)
	if !object.IsObject() || !json.Valid([]byte(text)) {
		return Item{{"text", text}}
	}
	for key, member := range object.ForEach {
		item = append(item, Field{key.Str, valueOf(member)})
	}
	return item
}

// valueOf keeps a number's digits and an object's order.
func valueOf(v gjson.Result) any {
	switch {
	case v.Type == gjson.Number:
		return json.Number(v.Raw)
	case v.IsArray() && !strings.Contains(v.Raw[1:], "["):
		list := []any{}
		for _, element := range v.ForEach {
			list = append(list, valueOf(element))
		}
		return list
	case v.Type == gjson.JSON:
		return json.RawMessage(v.Raw)
	}
	return v.Value()
}
