package jsonld

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Things returns the things of any of some types. Those at the top of a block, an array or a @graph come first,
// and then those inside others. No type gives all of the former.
func Things(blocks []string, types ...string) (found []gjson.Result) {
	var level []gjson.Result
	for _, block := range blocks {
		level = appendThings(level, gjson.Parse(block), 0)
	}
	for depth := 0; depth < MaxDepth && len(level) > 0; depth++ {
		var inner []gjson.Result
		for _, thing := range level {
			if len(types) == 0 || hasType(thing, types) {
				found = append(found, thing)
			}
			thing.ForEach(func(key, value gjson.Result) bool {
				if len(types) > 0 && key.Str != "@context" && key.Str != "@graph" {
					inner = appendThings(inner, value, 0)
				}
				return true
			})
		}
		level = inner
	}
	return found
}

// appendThings adds an object, or those in an array or a @graph.
func appendThings(things []gjson.Result, value gjson.Result, depth int) []gjson.Result {
	switch {
	case depth > MaxDepth:
	case value.IsArray():
		for _, element := range value.ForEach {
			things = appendThings(things, element, depth+1)
		}
	case value.IsObject():
		var graph gjson.Result
		if strings.Contains(value.Raw, "graph") { // which is far quicker to rule out
			graph = value.Get(`\@graph`)
		}
		if !graph.Exists() || value.Get(`\@type`).Exists() {
			things = append(things, value)
		}
		things = appendThings(things, graph, depth+1)
	}
	return things
}

func hasType(thing gjson.Result, types []string) bool {
	return slices.ContainsFunc(thing.Get(`\@type`).Array(), func(name gjson.Result) bool {
		return IsOneOf(name.Str, types)
	})
}

// IsOneOf reports whether a name is that of one of some types, in any letter case and vocabulary.
func IsOneOf(name string, types []string) bool {
	name = ShortName(name)
	return slices.ContainsFunc(types, func(typ string) bool { return strings.EqualFold(name, ShortName(typ)) })
}

// ShortName makes Product of https://schema.org/Product and schema:Product.
func ShortName(name string) string { return name[strings.LastIndexAny(name, "/:#")+1:] }
