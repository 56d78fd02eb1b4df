package codec

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"time"
)

// appendValue writes plain data of any type. It panics on a func, channel or interface, which the tests would find in
// a request or response.
func appendValue(dst []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendVarint(dst, v.Int())
	case v.CanUint():
		return binary.AppendUvarint(dst, v.Uint())
	case v.CanFloat():
		return binary.AppendUvarint(dst, math.Float64bits(v.Float()))
	case kind == reflect.String:
		return appendBytes(dst, v.String())
	case kind == reflect.Bool, kind == reflect.Pointer:
		if v.IsZero() {
			return append(dst, 0)
		}
		if dst = append(dst, 1); kind == reflect.Pointer {
			dst = appendValue(dst, v.Elem())
		}
		return dst
	case isBytes(v):
		return appendBytes(dst, v.Bytes())
	case kind == reflect.Slice:
		dst = binary.AppendUvarint(dst, uint64(v.Len()))
		for i := range v.Len() {
			dst = appendValue(dst, v.Index(i))
		}
		return dst
	case kind == reflect.Map:
		dst = binary.AppendUvarint(dst, uint64(v.Len()))
		for key, value := range v.Seq2() {
			dst = appendValue(appendValue(dst, key), value)
		}
		return dst
	case v.Type() == reflect.TypeFor[time.Time]():
		t, _ := reflect.TypeAssert[time.Time](v)
		return binary.AppendVarint(binary.AppendVarint(dst, t.Unix()), int64(t.Nanosecond()))
	case kind == reflect.Struct:
		return appendFields(dst, v)
	}
	panic("a request or response holds a " + v.Type().String() + ", which cannot be stored")
}

// appendFields writes the name and value of each exported field that is set, then an empty name.
func appendFields(dst []byte, v reflect.Value, except ...string) []byte {
	for i := range v.NumField() {
		if v.Field(i).IsZero() {
			continue
		}
		if field := v.Type().Field(i); field.IsExported() && !slices.Contains(except, field.Name) {
			dst = appendValue(appendBytes(dst, field.Name), v.Field(i))
		}
	}
	return append(dst, 0)
}

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}

// value reads what appendValue wrote into v. It leaves the fields of a struct that are not named as they are.
func (r *reader) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(r.int())
	case v.CanUint():
		v.SetUint(r.uint())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(r.uint()))
	case kind == reflect.String:
		v.SetString(string(r.bytes()))
	case kind == reflect.Bool:
		v.SetBool(r.uint() != 0)
	case kind == reflect.Pointer:
		if r.uint() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			r.value(v.Elem())
		}
	case isBytes(v):
		v.SetBytes(append([]byte(nil), r.bytes()...))
	case kind == reflect.Slice:
		n := r.count()
		v.Grow(n)
		v.SetLen(n)
		for i := range n {
			r.value(v.Index(i))
		}
	case kind == reflect.Map:
		r.entries(v)
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(r.int(), r.int()).UTC()))
	case kind == reflect.Struct:
		r.fields(v)
	default:
		r.damaged = true
	}
}

func (r *reader) entries(v reflect.Value) {
	for range r.count() {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		r.value(key)
		r.value(value)
		v.SetMapIndex(key, value)
	}
}

func (r *reader) fields(v reflect.Value) {
	for name := r.bytes(); len(name) > 0; name = r.bytes() {
		field := v.FieldByName(string(name))
		if !field.CanSet() {
			r.damaged = true
			return
		}
		r.value(field)
	}
}
