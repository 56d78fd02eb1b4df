package site

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider"
)

var fieldReference = regexp.MustCompile(`\{([^{}]+)\}`)

func (k *kind) checkDetail() {
	p, d, key := k.plan, k.Detail, k.key.at("detail")
	switch {
	case d == nil:
		return
	case (d.Link == "") == (d.URL == ""), d.URL != "" && !fieldReference.MatchString(d.URL):
		p.refuse(key, errors.New(`say where the page is, by link = "a" or by a field, as in url = "/product/{id}"`))
	case d.Link != "":
		p.checkSelector(key.at("link"), d.Link, k.isJSON || givesJSON(k.Each))
	}
	for _, found := range fieldReference.FindAllStringSubmatch(d.URL, -1) {
		k.checkName(key.at("url"), found[1])
	}
	k.detailCounter = k.expect(countDetail, "detail", d.Link+d.URL, true)
}

// linkIn returns the URL of a record's detail page, or "" if it has none.
func (d *Detail) linkIn(match spider.Selection, fields Item) string {
	if d.URL == "" {
		for link := range match.Links(d.Link) {
			return link
		}
		return ""
	}
	whole := true
	link, _ := match.Resolve(fieldReference.ReplaceAllStringFunc(d.URL, func(reference string) string {
		value := fields.Get(reference[1 : len(reference)-1])
		_, isFlawed := value.(flawed)
		text := fmt.Sprint(value)
		whole = whole && !isBlank(value) && !isFlawed && text != "." && text != ".."
		return escape(text)
	}))
	if !whole {
		return ""
	}
	return link
}

// sendOn asks for a detail page once for each different item, wherever it is: the user has named the link.
func (d *delivery) sendOn(item Item, link string) {
	next := d.kind.detail
	v := visit{Item: pack(item), Under: d.Under}
	req := next.request(link, true)
	req.AcceptStatus, req.AllowOffsite, req.ReportSkip = gone, true, true
	req.Key = v.key(next, req)
	d.out.Request(req, next.callback(v))
}

func (v visit) giveUnfinished(ctx context.Context, k *kind, url string, out *spider.Out[Item]) {
	spider.Count(ctx, countNoDetail)
	out.Item(k.withNulls(unpack(Item{{"url", url}}, v.Item), url))
}

// withNulls adds the fields that an item would have gained on a page of this kind, and on its details.
func (k *kind) withNulls(item Item, url string) Item {
	for ; k != nil; k = k.detail {
		for _, name := range k.fieldNames() {
			if item.index(name) < 0 {
				item = append(item, Field{name, nil})
			}
		}
		item = k.require(item, url)
	}
	return item
}

// A carried field travels with a request, as part of an item that is not yet whole.
type carried struct {
	Name     string
	Value    json.RawMessage
	Fault    string `json:",omitempty"`
	Required bool   `json:",omitempty"`
}

func pack(item Item) []carried {
	fields := make([]carried, len(item))
	for i, f := range item {
		flaw, _ := f.Value.(flawed)
		value, _ := appendJSON(nil, f.Value) // a page gives only what JSON can hold
		fields[i] = carried{f.Name, value, flaw.fault, flaw.required}
	}
	return fields
}

func unpack(item Item, fields []carried) Item {
	for _, f := range fields {
		value := valueOf(gjson.ParseBytes(f.Value))
		if f.Fault != "" {
			value = flawed{value, f.Fault, f.Required}
		}
		item = item.With(f.Name, value)
	}
	return item
}
