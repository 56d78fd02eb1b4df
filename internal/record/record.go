// Package record reads an item's JSON as a row: its top-level fields, in order. Sinks that need columns stand on it.
package record

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// Whole is the name of the only field of an item that is not an object.
const Whole = "value"

// Fields yields the fields of item, which must be valid JSON. They point into item, and nothing is allocated unless a
// name holds an escape.
func Fields(item []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		var field Field
		for at := field.first(item); at >= 0 && yield(field); {
			at = field.next(item, at)
		}
	}
}

// Elements yields the values of list, which must be a valid JSON array, as fields named [Whole].
func Elements(list []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		field := Field{Name: []byte(Whole)}
		for at := skipSpace(list, 0); at < len(list) && list[at] != ']'; at = skipSpace(list, at) {
			if at = skipSpace(list, at+1); at == len(list) || list[at] == ']' {
				return
			}
			if at = field.read(list, at); !yield(field) {
				return
			}
		}
	}
}

// first reads an item's first field, and returns where it ends, or -1 if there is none.
func (f *Field) first(item []byte) int {
	at := skipSpace(item, 0)
	if at < len(item) && item[at] != '{' {
		f.Name = []byte(Whole)
		f.read(item, at)
		return len(item)
	}
	return f.next(item, at)
}

// next is like first, for the field after the brace or comma that comes next.
func (f *Field) next(item []byte, at int) int {
	if at = skipSpace(item, at); at == len(item) || item[at] == '}' {
		return -1
	}
	if at = skipSpace(item, at+1); at == len(item) || item[at] != '"' {
		return -1
	}
	end, plain := stringEnd(item, at)
	if plain {
		f.Name = item[at+1 : end-1 : end-1]
	} else {
		f.Name = appendUnquoted(nil, item[at:end])
	}
	if at = skipSpace(item, skipSpace(item, end)+1); at >= len(item) {
		return -1
	}
	return f.read(item, at)
}

// read reads the value that starts at an offset, and returns where it ends.
func (f *Field) read(data []byte, at int) int {
	end := at + 1
	switch f.Kind, f.plain = kindOf(data[at]), false; f.Kind {
	case String:
		end, f.plain = stringEnd(data, at)
	case Array, Object:
		end = nestedEnd(data, at)
	default:
		for ; end < len(data); end++ {
			if c := data[end]; c == ',' || c == '}' || c == ']' || c <= ' ' {
				break
			}
		}
	}
	f.Raw = data[at:end:end]
	return end
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' {
		at++
	}
	return at
}

// stringEnd returns where the string that starts at an offset ends, and whether it is whole and has no escapes. Most
// strings are short, so it looks at eight bytes at a time rather than make two calls of bytes.IndexByte.
func stringEnd(data []byte, at int) (end int, plain bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	plain = true
	for end = at + 1; end < len(data); end++ {
		if end+8 <= len(data) {
			word := binary.LittleEndian.Uint64(data[end:])
			quotes, backslashes := word^(ones*'"'), word^(ones*'\\')
			found := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & highs
			if found == 0 {
				end += 7
				continue
			}
			end += bits.TrailingZeros64(found) / 8
		}
		switch data[end] {
		case '"':
			return end + 1, plain
		case '\\':
			end, plain = end+1, false
		}
	}
	return len(data), false
}

func nestedEnd(data []byte, at int) int {
	for depth := 0; at < len(data); {
		switch data[at] {
		case '"':
			at, _ = stringEnd(data, at)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
		at++
	}
	return len(data)
}
