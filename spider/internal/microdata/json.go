package microdata

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider/internal/dom"
	"github.com/trawl/trawl/spider/internal/jsonld"
)

// ToJSON returns items as a JSON-LD array of at most limit bytes. A repeated property is a list, and a blank one is
// left out. So is an item inside itself or deeper than [jsonld.MaxDepth].
func ToJSON(items []*Item, limit int, resolve func(link string) string) (string, error) {
	w := writer{limit: limit, resolve: resolve}
	w.out = append(w.out, '[')
	for _, item := range items {
		w.item(item)
	}
	if w.close(']'); w.isFull() {
		return "", ErrTooLarge
	}
	return string(w.out), nil
}

// A writer puts a comma after every value.
type writer struct {
	out     []byte
	limit   int // less one for each property and node that was read
	resolve func(string) string
	open    []*Item
}

func (w *writer) isFull() bool { return len(w.out) > w.limit }

// A value is a text or an item.
type value struct {
	text string
	item *Item
}

func (w *writer) item(item *Item) {
	w.open = append(w.open, item)
	defer func() { w.open = w.open[:len(w.open)-1] }()
	var names []string
	values := map[string][]value{}
	gathered := 0
	add := func(name string, v value) {
		if values[name] == nil {
			names = append(names, name)
		}
		values[name] = append(values[name], v)
		gathered += len(v.text)
	}
	for _, typ := range item.Types {
		add("@type", value{text: typ})
	}
	if item.ID != "" {
		add("@id", value{text: w.resolve(item.ID)})
	}
	for _, p := range item.Properties {
		if w.limit--; len(w.out)+gathered > w.limit {
			w.limit = 0
			return
		}
		if p.Item != nil {
			if len(w.open) <= jsonld.MaxDepth && !slices.Contains(w.open, p.Item) {
				add(p.Name, value{item: p.Item})
			}
			continue
		}
		for n := p.Node; n != nil; n = dom.Following(n, p.Node) {
			w.limit--
		}
		if text, isLink := Value(p.Node); isLink {
			add(p.Name, value{text: w.resolve(text)})
		} else if text != "" {
			add(p.Name, value{text: text})
		}
	}
	w.out = append(w.out, '{')
	for _, name := range names {
		w.property(name, values[name])
	}
	w.close('}')
	w.out = append(w.out, ',')
}

func (w *writer) property(name string, values []value) {
	w.out = append(gjson.AppendJSONString(w.out, name), ':')
	if len(values) > 1 {
		w.out = append(w.out, '[')
	}
	for _, v := range values {
		if v.item == nil {
			w.out = append(gjson.AppendJSONString(w.out, v.text), ',')
		} else if !w.isFull() {
			w.item(v.item)
		}
	}
	if len(values) > 1 {
		w.close(']')
		w.out = append(w.out, ',')
	}
}

func (w *writer) close(bracket byte) {
	if last := len(w.out) - 1; w.out[last] == ',' {
		w.out = w.out[:last]
	}
	w.out = append(w.out, bracket)
}
