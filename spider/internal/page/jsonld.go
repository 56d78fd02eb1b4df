package page

import (
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider/internal/css"
	"github.com/trawl/trawl/spider/internal/jsonld"
)

// WithJSONLD returns a selection of an thing that the page describes. Paths in it read one value and a list of them
// alike, and follow @id references.
func (s Selection) WithJSONLD(object string) Selection {
	return Selection{page: s.page, value: object, kind: jsonldValue}
}

// eachLinked takes a path one step at a time, so that a key applies to each element of a list, and an index or a
// query to one value. Pipes and modifiers are left to gjson. It reports whether to go on.
func (p *Page) eachLinked(value gjson.Result, path string, give func(gjson.Result) bool) bool {
	step, rest, more := css.CutOutside(path, ".")
	_, _, piped := css.CutOutside(path, "|")
	modifier, _, _ := strings.Cut(step, ":")
	picks := strings.HasPrefix(step, "#") || strings.Trim(step, "0123456789") == ""
	switch {
	case value.Type == gjson.Null:
		return true
	case piped, strings.HasPrefix(step, "@") && gjson.ModifierExists(modifier[1:], nil):
		return give(value.Get(path))
	case step == "#" && more:
		return p.eachLinkedIn(value, rest, give)
	case value.IsArray() && !picks:
		return p.eachLinkedIn(value, path, give)
	}
	var found gjson.Result
	if value.Type == gjson.JSON {
		found = value.Get(step)
	}
	if !found.Exists() && picks && !value.IsArray() {
		found = gjson.Get("["+value.Raw+"]", step)
	} else if !found.Exists() && value.IsObject() {
		found = p.referenced(value.Get(`\@id`).Str, step)
	} else if value.Type == gjson.String && !picks { // the @id by itself
		found = p.referenced(value.Str, step)
	}
	if more {
		return p.eachLinked(found, rest, give)
	}
	return give(found)
}

func (p *Page) eachLinkedIn(list gjson.Result, path string, give func(gjson.Result) bool) bool {
	if !list.IsArray() {
		return p.eachLinked(list, path, give)
	}
	for _, element := range list.ForEach {
		if !p.eachLinked(element, path, give) {
			return false
		}
	}
	return true
}

// A jsonldIndex has the objects that describe each @id of a page.
type jsonldIndex struct {
	mu       sync.Mutex
	complete bool // the search for them was not unwound
	byID     map[string][]gjson.Result
}

// referenced returns a property that the page gives a thing in another place.
func (p *Page) referenced(id, key string) gjson.Result {
	if id == "" {
		return gjson.Result{}
	}
	index := cached[jsonldIndex](&p.cache)
	index.mu.Lock()
	defer index.mu.Unlock()
	if !index.complete {
		index.byID = map[string][]gjson.Result{}
		for in := range syntaxes {
			for _, block := range p.Root().described(in).blocks {
				index.add(p, gjson.Parse(block), 0)
			}
		}
		index.complete = true
	}
	for _, object := range index.byID[p.absolute(id)] {
		if found := object.Get(key); found.Exists() {
			return found
		}
	}
	return gjson.Result{}
}

func (x *jsonldIndex) add(p *Page, value gjson.Result, depth int) {
	if value.Type != gjson.JSON || depth > 2*jsonld.MaxDepth { // a level may be a list and an object
		return
	}
	id, properties := "", 0
	for key, inner := range value.ForEach {
		if properties++; key.Str == "@id" {
			id = inner.Str
		}
		x.add(p, inner, depth+1)
	}
	if id != "" && properties > 1 {
		id = p.absolute(id)
		x.byID[id] = append(x.byID[id], value)
	}
}
