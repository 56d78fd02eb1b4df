package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
)

// Kinds is a set of the kinds of value that column types tell apart. A null is of no kind, and fits everywhere.
type Kinds uint16

// The kinds.
const (
	Bool    Kinds = 1 << iota
	Int           // an integer that fits both an int64 and a float64
	Long          // an integer that fits only an int64
	Float         // another number of which a float64 keeps every digit
	Decimal       // any other number
	Text          // a string
	Numeral       // a string that a column of numbers would take for a number
	JSON          // an array or object

	// These take the place of Text in a field of the type [scraper.Date].
	Day
	Moment

	// Respelled comes on top of a number's kind, in a column that the user has declared: a string that differs from the
	// plain spelling of its number, such as "1.10".
	Respelled

	All = ^Kinds(0)
)

func (k Kinds) has(other Kinds) bool { return k&other == other }

// A Value is one field of an item. The zero Value is a null.
type Value struct {
	record.Field
	Is Kinds // one kind, or none for a null
}

func kindOf(field *record.Field) Kinds {
	switch field.Kind {
	case record.Null:
		return 0
	case record.Bool:
		return Bool
	case record.Number:
		return numberKind(field)
	case record.String:
		if isNumeral(field) {
			return Numeral
		}
		return Text
	default:
		return JSON
	}
}

// as returns the kinds that a column must have room for, given what v's field is meant to be.
func (v *Value) as(meant scraper.FieldType) Kinds {
	if meant == scraper.Number && v.Is == Int {
		return Int | Float
	} else if meant != scraper.Date || v.Is != Text {
		return v.Is
	}
	switch _, isDay, ok := v.Time(); {
	case !ok:
		return Text
	case isDay:
		return Day
	}
	return Moment
}

func numberKind(number *record.Field) Kinds {
	switch precision := number.Precision(); {
	case precision == record.Integer:
		return Int
	case precision == record.LongInteger:
		return Long
	case precision == record.Double && (slices.Contains(number.Raw, '.') || bytes.ContainsAny(number.Raw, "eE")):
		return Float
	default:
		return Decimal
	}
}

// isNumeral reports whether a string spells a decimal number, perhaps with white space around it.
func isNumeral(text *record.Field) bool {
	const symbols = "0123456789+-.eE \t\n\v\f\r"
	if first := text.Raw[1]; first > '9' && first != '\\' {
		return false
	}
	content, _, _ := bytes.Cut(text.Bytes(), []byte{0}) // SQLite reads a number up to a NUL
	if len(bytes.Trim(content, symbols)) > 0 {
		return false
	}
	_, err := strconv.ParseFloat(string(bytes.TrimSpace(content)), 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

// keeps reports whether a column that the user has declared would store v unchanged, or else refuse it by itself.
func (t Type) keeps(v *Value) bool {
	if t.Array && v.Kind == record.Array {
		for element := range record.Elements(v.Raw) {
			if !t.keeps(&Value{element, kindOf(&element)}) {
				return false
			}
		}
		return true
	}
	return t.Holds.has(v.meant()) && !t.rounds(v)
}

// rounds reports whether t would drop digits of a number.
func (t Type) rounds(v *Value) bool {
	if t.Scale == nil && !t.Float32 {
		return false
	}
	text := string(bytes.TrimSpace(v.Bytes()))
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || x == 0 {
		return false // what is no number is for the database to judge
	}
	if t.Float32 {
		stored, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', -1, 32), 64)
		return significant(stored) != significant(x)
	}
	if v.Is == Float {
		text = significant(x)
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(power)
	return len(strings.TrimRight(whole+fraction, "0"))-len(whole)-exponent > *t.Scale
}

// significant spells x without the error of a float64's arithmetic, as in 59.970000000000006.
func significant(x float64) string { return strconv.FormatFloat(x, 'e', 14, 64) }

// meant returns the kind of v in a column that the user has declared, where "12.50" stands for that number. A code
// such as "007", "+49" or "12E3" says more than its number does.
func (v *Value) meant() Kinds {
	number, kinds := v.Field, v.Is
	if v.Is == Numeral {
		text := v.Bytes()
		number = record.Field{Kind: record.Number, Raw: bytes.TrimSpace(text)}
		isCode := bytes.ContainsAny(text, "eE") && !bytes.ContainsAny(text, ".+-")
		if isCode || !json.Valid(number.Raw) {
			return Numeral
		}
		if kinds = numberKind(&number); string(text) != plainSpelling(number) {
			kinds |= Respelled
		}
	}
	return kinds
}

func plainSpelling(number record.Field) string {
	if n, ok := number.Int(); ok {
		return strconv.FormatInt(n, 10)
	}
	x, _ := number.Float()
	return strconv.FormatFloat(x, 'f', -1, 64)
}
