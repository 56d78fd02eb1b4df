package record

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// A Kind is the JSON type of a value.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

func kindOf(first byte) Kind {
	switch first {
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	case '"':
		return String
	case '[':
		return Array
	case '{':
		return Object
	}
	return Number
}

// A Field is a name and its value. The zero Field is a null.
type Field struct {
	Name []byte // without quotes or escapes
	Kind Kind
	Raw  []byte // the value as JSON

	plain bool // it is known to be a string without escapes
}

// Bytes returns the value as text: a string's content, nothing for null, and the JSON of anything else, so that a
// number keeps all its digits. The result may point into the item.
func (f Field) Bytes() []byte {
	if f.plain {
		return f.Raw[1 : len(f.Raw)-1]
	}
	return textOf(f.Kind, f.Raw)
}

func textOf(kind Kind, raw []byte) []byte {
	switch kind {
	case Null:
		return nil
	case String:
		return unquote(raw)
	default:
		return raw
	}
}

// Text returns [Field.Bytes] as a string.
func (f Field) Text() string { return string(f.Bytes()) }

// Bool reports whether the value is true.
func (f Field) Bool() bool { return string(f.Raw) == "true" }

// Int returns the value if it is a number that is written as an integer and fits.
func (f Field) Int() (n int64, ok bool) {
	if f.Kind != Number || !isInteger(f.Raw) {
		return 0, false
	}
	n, err := strconv.ParseInt(string(f.Raw), 10, 64)
	return n, err == nil
}

// Float returns the value if it is a number of which a float64 keeps every digit.
func (f Field) Float() (x float64, ok bool) {
	if f.Kind != Number {
		return 0, false
	}
	x, err := strconv.ParseFloat(string(f.Raw), 64)
	const alwaysKept = 15
	if err != nil || len(f.Raw) <= alwaysKept && x != 0 {
		return x, err == nil
	}
	return x, digits(strconv.FormatFloat(x, 'e', -1, 64)) == digits(string(f.Raw))
}

// Empty reports whether the value is null, a string of white space, or a list or object with nothing in it.
func (f Field) Empty() bool {
	switch f.Kind {
	case Null:
		return true
	case String:
		if len(f.Raw) > 2 && f.Raw[1] > ' ' && f.Raw[1] < 0x7f && f.Raw[1] != '\\' {
			return false
		}
		return len(bytes.TrimSpace(unquote(f.Raw))) == 0
	case Array, Object:
		return skipSpace(f.Raw, 1) == len(f.Raw)-1
	default:
		return false
	}
}

func isInteger(number []byte) bool {
	for _, c := range number {
		if c == '.' || c == 'e' || c == 'E' {
			return false
		}
	}
	return true
}

// digits returns a number's significant digits.
func digits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

// unquote returns the content of a JSON string.
func unquote(quoted []byte) []byte {
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return quoted
	}
	return []byte(text)
}
