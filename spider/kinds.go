package spider

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// kinds turns a spider's callbacks into a name and JSON, and back.
type kinds[T any] struct {
	byType map[reflect.Type]*kind
	byName map[string]*kind
	names  []string
	first  Callback[T] // for a request that names none, as those of "crawl push"
}

type kind struct {
	name    string
	blank   reflect.Value // the listed value, with only its `json:"-"` fields left
	hasData bool
}

func newKinds[T any](callbacks []Callback[T]) (*kinds[T], error) {
	ks := &kinds[T]{byType: map[reflect.Type]*kind{}, byName: map[string]*kind{}, first: callbacks[0]}
	var all []*kind
	namesakes := map[string]int{}
	for _, callback := range callbacks {
		listed := reflect.Indirect(reflect.ValueOf(callback))
		if listed.Kind() != reflect.Struct {
			return nil, fmt.Errorf("callback %T is not a struct; make it one, so that its requests can be stored",
				callback)
		}
		t := listed.Type()
		if ks.byType[t] != nil {
			continue
		}
		k := &kind{name: kindName(t), blank: reflect.New(t).Elem()}
		if ks.byName[k.name] != nil {
			return nil, fmt.Errorf("two callbacks are named %s; rename one", k.name)
		}
		if err := checkStorable(t, k.name, map[reflect.Type]bool{}); err != nil {
			return nil, fmt.Errorf("callback %s cannot be stored: %w", k.name, err)
		}
		_, isErrback := reflect.TypeAssert[Errback[T]](k.blank.Addr())
		if !isErrback && k.blank.Addr().MethodByName("Fail").IsValid() {
			return nil, fmt.Errorf("callback %s has a Fail method that is no errback; give it the signature of "+
				"spider.Errback", k.name)
		}
		k.blank.Set(listed)
		k.hasData = clearStored(k.blank)
		ks.byType[t], ks.byName[k.name], all = k, k, append(all, k)
		namesakes[withoutTypeArguments(k.name)]++
	}
	// Type arguments are stored only where they tell callbacks apart, so that an item type can be renamed freely.
	for _, k := range all {
		if short := withoutTypeArguments(k.name); namesakes[short] == 1 {
			k.name, ks.byName[short] = short, k
		}
		ks.names = append(ks.names, k.name)
	}
	return ks, nil
}

var qualifier = regexp.MustCompile(`[\w.~%/-]*/(main\.)?|\bmain\.`)

// kindName is a type's name without import paths, and without the package if that is main.
func kindName(t reflect.Type) string { return qualifier.ReplaceAllString(t.String(), "") }

func withoutTypeArguments(name string) string {
	name, _, _ = strings.Cut(name, "[")
	return name
}

func (ks *kinds[T]) encode(callback Callback[T]) (name string, data []byte, err error) {
	value := reflect.Indirect(reflect.ValueOf(callback))
	if !value.IsValid() {
		return "", nil, errors.New("the callback is nil")
	}
	k := ks.byType[value.Type()]
	if k == nil {
		name = kindName(value.Type())
		return "", nil, fmt.Errorf("callback %s is not listed; add %s{} to spider.New", name, name)
	}
	if !k.hasData {
		return k.name, nil, nil
	}
	// Through a pointer, so that fields whose marshalling methods have pointer receivers are stored whole.
	addressable := reflect.New(value.Type())
	addressable.Elem().Set(value)
	if data, err = json.Marshal(addressable.Interface()); err != nil {
		return "", nil, fmt.Errorf("callback %s cannot be stored: %w", k.name, err)
	}
	return k.name, data, nil
}

func (ks *kinds[T]) decode(trail Trail) (callback Callback[T], err error) {
	if trail.Kind == "" {
		if trail.Kind, trail.Data, err = ks.encode(ks.first); err != nil {
			return nil, err
		}
	}
	k, err := ks.named(trail.Kind)
	if err != nil {
		return nil, err
	}
	value := reflect.New(k.blank.Type())
	value.Elem().Set(k.blank)
	if len(trail.Data) > 0 {
		if err := json.Unmarshal(trail.Data, value.Interface()); err != nil {
			return nil, fmt.Errorf("the data does not fit callback %s: %w", k.name, err)
		}
	}
	return value.Interface().(Callback[T]), nil
}

func (ks *kinds[T]) named(name string) (*kind, error) {
	if k := ks.byName[name]; k != nil {
		return k, nil
	}
	if i := slices.IndexFunc(ks.names, func(now string) bool { return withoutTypeArguments(now) == name }); i >= 0 {
		return nil, fmt.Errorf("the spider now has several callbacks %s; say which this was, as in Renamed(%[1]q, %s{})",
			name, ks.names[i])
	}
	return nil, fmt.Errorf("the spider has no callback %s; add it to spider.New again, or give its new name to "+
		"Spider.Renamed", name)
}

func isStored(field reflect.StructField) bool {
	return field.Tag.Get("json") != "-" && field.Name != "_"
}

func storesItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Unmarshaler]()) ||
		p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// checkStorable reports the first part of t that would not come back from JSON as it went in.
func checkStorable(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	if seen[t] || storesItself(t) {
		return nil
	}
	seen[t] = true
	const share = "or tag it `json:\"-\"` to share the value listed in spider.New"
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return checkStorable(t.Elem(), path, seen)
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Errorf("%s holds %s; give it a concrete type that JSON can hold, %s", path, t, share)
	case reflect.Struct:
		for field := range t.Fields() {
			if !isStored(field) {
				continue
			}
			if promoted := field.Anonymous && field.Type.Kind() == reflect.Struct; !field.IsExported() && !promoted {
				return fmt.Errorf("%s.%s is unexported; export it, %s", path, field.Name, share)
			}
			if err := checkStorable(field.Type, path+"."+field.Name, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// clearStored zeroes the parts of v that travel as JSON, and reports whether there are any.
func clearStored(v reflect.Value) bool {
	if v.Kind() != reflect.Struct || storesItself(v.Type()) {
		v.SetZero()
		return true
	}
	found := false
	for field, value := range v.Fields() {
		if isStored(field) && clearStored(value) {
			found = true
		}
	}
	return found
}
