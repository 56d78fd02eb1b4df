package record

import (
	"bytes"
	"strconv"
	"strings"
	"time"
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

// Bool reports whether the value is true.
func (f Field) Bool() bool { return string(f.Raw) == "true" }

// short reads a number that is written with so few digits that an int64 or float64 keeps them all, as most are. It is
// units divided by scale, which is 1 for an integer.
func (f Field) short() (units int64, scale float64, ok bool) {
	if f.Kind != Number || len(f.Raw) > alwaysKept {
		return 0, 0, false
	}
	for _, c := range f.Raw {
		switch {
		case c > '9':
			return 0, 0, false
		case c >= '0':
			units, scale = units*10+int64(c-'0'), scale*10
		case c == '.':
			scale = 1
		}
	}
	if f.Raw[0] == '-' {
		units = -units
	}
	return units, max(scale, 1), true
}

// alwaysKept is how many decimal digits any float64 keeps.
const alwaysKept = 15

// Int returns the value if it is a number that is written as an integer and fits.
func (f Field) Int() (n int64, ok bool) {
	if n, scale, ok := f.short(); ok {
		return n, scale == 1
	}
	if f.Kind != Number || bytes.ContainsAny(f.Raw, ".eE") {
		return 0, false
	}
	n, err := strconv.ParseInt(string(f.Raw), 10, 64)
	return n, err == nil
}

// Float returns the value if it is a number of which a float64 keeps every digit.
func (f Field) Float() (x float64, ok bool) {
	if units, scale, ok := f.short(); ok && units != 0 { // Both are exact, so the quotient is rounded correctly.
		return float64(units) / scale, true
	}
	if f.Kind != Number {
		return 0, false
	}
	x, err := strconv.ParseFloat(string(f.Raw), 64)
	var shortest [32]byte
	if err != nil || bytes.Equal(strconv.AppendFloat(shortest[:0], x, 'f', -1, 64), f.Raw) {
		return x, err == nil
	}
	return x, digits(strconv.FormatFloat(x, 'e', -1, 64)) == digits(string(f.Raw))
}

// A Precision says which types keep every digit of a number.
type Precision uint8

// The precisions.
const (
	Integer     Precision = iota // both int64 and float64
	LongInteger                  // only int64
	Double                       // only float64
	Decimal                      // neither
)

// PrecisionOf returns the precision of an integer.
func PrecisionOf(n int64) Precision {
	if n < -1<<53 || n > 1<<53 {
		return LongInteger
	}
	return Integer
}

// Precision returns the precision of a number.
func (f Field) Precision() Precision {
	if _, scale, ok := f.short(); ok && scale == 1 {
		return Integer
	} else if ok {
		return Double
	}
	if n, ok := f.Int(); ok {
		return PrecisionOf(n)
	}
	if _, ok := f.Float(); ok {
		return Double
	}
	return Decimal
}

// Time returns the value if it is a day such as "2027-01-31", which is taken to be in UTC, or a time in RFC 3339 that
// whole microseconds keep.
func (f Field) Time() (t time.Time, isDay, ok bool) {
	layout := time.RFC3339
	if isDay = len(f.Raw) == len(time.DateOnly)+len(`""`); isDay {
		layout = time.DateOnly
	}
	t, err := time.Parse(layout, f.Text())
	return t, isDay, err == nil && t.Year() > 0 && t.Nanosecond()%1000 == 0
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
		return len(bytes.TrimSpace(f.Bytes())) == 0
	case Array, Object:
		return skipSpace(f.Raw, 1) == len(f.Raw)-1
	default:
		return false
	}
}

// digits returns a number's significant digits.
func digits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}
