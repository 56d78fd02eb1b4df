// Package record reads an item's JSON as a row: its top-level fields, in order. Sinks that need columns stand on it.
package record

import (
	"bytes"
	"iter"
)

// Whole is the name of the only field of an item that is not an object.
const Whole = "value"

// Fields yields the fields of item, which must be valid JSON. They point into item, and nothing is allocated unless a
// name holds an escape.
func Fields(item []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		if rest := skipSpace(item); len(rest) > 0 && rest[0] != '{' {
			yield(Field{Name: []byte(Whole), Kind: kindOf(rest[0]), Raw: rest[:valueLen(rest)]})
			return
		}
		for field, rest := next(item); field.Raw != nil && yield(field); {
			field, rest = next(rest)
		}
	}
}

// Elements yields the values of list, which must be a valid JSON array, as fields named [Whole].
func Elements(list []byte) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		name := []byte(Whole)
		for rest := skipSpace(list); len(rest) > 0 && rest[0] != ']'; {
			if rest = skipSpace(rest[1:]); len(rest) == 0 || rest[0] == ']' {
				return
			}
			n := valueLen(rest)
			if !yield(Field{Name: name, Kind: kindOf(rest[0]), Raw: rest[:n:n]}) {
				return
			}
			rest = skipSpace(rest[n:])
		}
	}
}

// next reads the field after the brace or comma that data starts with. At the object's end, its Raw is nil.
func next(data []byte) (field Field, rest []byte) {
	if data = skipSpace(data); len(data) == 0 || data[0] == '}' {
		return Field{}, nil
	}
	if data = skipSpace(data[1:]); len(data) == 0 || data[0] != '"' {
		return Field{}, nil
	}
	n := stringLen(data)
	name := unquote(data[:n])
	if data = skipSpace(data[n:]); len(data) == 0 {
		return Field{}, nil
	}
	if data = skipSpace(data[1:]); len(data) == 0 {
		return Field{}, nil
	}
	n = valueLen(data)
	return Field{Name: name, Kind: kindOf(data[0]), Raw: data[:n:n]}, data[n:]
}

func skipSpace(data []byte) []byte {
	for len(data) > 0 && data[0] <= ' ' {
		data = data[1:]
	}
	return data
}

// valueLen returns the length of the value that data starts with.
func valueLen(data []byte) int {
	switch data[0] {
	case '"':
		return stringLen(data)
	case '{', '[':
		return nestedLen(data)
	}
	for i, c := range data {
		if c == ',' || c == '}' || c == ']' || c <= ' ' {
			return i
		}
	}
	return len(data)
}

func stringLen(data []byte) int {
	for end := 1; ; end++ {
		n := bytes.IndexByte(data[end:], '"')
		if n < 0 {
			return len(data)
		}
		end += n
		backslashes := 0
		for data[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end + 1
		}
	}
}

func nestedLen(data []byte) int {
	for i, depth := 0, 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i += stringLen(data[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(data)
}
