package spider

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
)

// HasFields adds to the names of the fields that the items can have, for an item type that does not tell them as a
// struct does. The command then refuses any other name in --columns, --require or --key before the crawl.
func (s *Spider[T]) HasFields(names ...string) *Spider[T] {
	s.fields = append(s.fields, names...)
	return s
}

// fieldNames returns the JSON names of a struct's fields, or nil if t does not tell them all.
func fieldNames(t reflect.Type) (names []string) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if p := reflect.PointerTo(t); t.Kind() != reflect.Struct ||
		p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil
	}
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case field.Anonymous && name == "":
			if field.Type.Kind() != reflect.Struct { // a pointer may lead back to t
				return nil
			}
			promoted := fieldNames(field.Type)
			if promoted == nil {
				return nil
			}
			names = append(names, promoted...)
		case field.IsExported() || field.Anonymous:
			names = append(names, cmp.Or(name, field.Name))
		}
	}
	return names
}
