package page

import (
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/spider/internal/css"
	"github.com/trawl/trawl/spider/internal/jsonld"
)

// eachLinked takes a path one step at a time, so that a key applies to each element of a list, and an index or a
// query to one value. Pipes and modifiers are left to gjson. It reports whether to go on.
func (s Selection) eachLinked(value gjson.Result, path string, give func(gjson.Result) bool) bool {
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
		return s.eachLinkedIn(value, rest, give)
	case value.IsArray() && !picks:
		return s.eachLinkedIn(value, path, give)
	}
	var found gjson.Result
	if value.Type == gjson.JSON {
		found = value.Get(step)
	}
	if !found.Exists() && picks && !value.IsArray() {
		found = gjson.Get("["+value.Raw+"]", step)
	} else if !found.Exists() && value.IsObject() {
		found = s.referenced(value.Get(`\@id`).Str, step)
	} else if value.Type == gjson.String && !picks { // the @id by itself
		found = s.referenced(value.Str, step)
	}
	if more {
		return s.eachLinked(found, rest, give)
	}
	return give(found)
}

func (s Selection) eachLinkedIn(list gjson.Result, path string, give func(gjson.Result) bool) bool {
	if !list.IsArray() {
		return s.eachLinked(list, path, give)
	}
	for _, element := range list.ForEach {
		if !s.eachLinked(element, path, give) {
			return false
		}
	}
	return true
}

// A jsonldIndex has the objects that describe each @id of a page, in one syntax.
type jsonldIndex struct {
	mu       sync.Mutex
	complete bool // the search for them was not unwound
	byID     map[string][]gjson.Result
}

// referenced returns a property that the page gives a thing in another place.
func (s Selection) referenced(id, key string) gjson.Result {
	if id == "" {
		return gjson.Result{}
	}
	p, index := s.page, &Cache[[syntaxes]jsonldIndex](s)[s.in]
	index.mu.Lock()
	defer index.mu.Unlock()
	if !index.complete {
		index.byID = map[string][]gjson.Result{}
		for _, block := range p.Root().described(s.in).blocks {
			index.add(p, gjson.Parse(block), 0)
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
