package site

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/internal/running"
)

// An Item is fields in order. As JSON it is an object.
type Item []Field

// A Field is a name and its value: text, a [json.Number], a bool, nil, a list of those, or whatever a pipeline stage
// has added.
type Field struct {
	Name  string
	Value any
}

// Get returns the value of a field, or nil.
func (it Item) Get(name string) any {
	i := it.index(name)
	if i < 0 {
		return nil
	} else if text, ok := it[i].Value.(errorText); ok {
		return string(text)
	}
	return it[i].Value
}

// Texts returns the text or the list of texts in a field, and nil for any other value.
func (it Item) Texts(name string) []string { return textsOf(it.Get(name)) }

func textsOf(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []string:
		return value
	case []any:
		for _, element := range value {
			texts = append(texts, textsOf(element)...)
		}
	case flawed:
		return textsOf(value.value)
	}
	return texts
}

// With sets a field, at the end if it is new. Use the result, as with append.
func (it Item) With(name string, value any) Item {
	if i := it.index(name); i >= 0 {
		it[i].Value = value
		return it
	}
	return append(it, Field{name, value})
}

func (it Item) index(name string) int {
	return slices.IndexFunc(it, func(f Field) bool { return f.Name == name })
}

// An errorText is the value of an error row's field "error". A field of the user's may have that name, but not this type.
type errorText string

// IsErrorRow is for the engine.
func (it Item) IsErrorRow(running.Only) bool {
	return slices.ContainsFunc(it, func(f Field) bool {
		_, ok := f.Value.(errorText)
		return ok
	})
}

// Encode is for the engine.
func (it Item) Encode(running.Only) ([]byte, error) { return it.MarshalJSON() }

// MarshalJSON keeps the fields' order.
func (it Item) MarshalJSON() (object []byte, err error) {
	object = append(make([]byte, 0, 256), '{')
	for i, f := range it {
		if i > 0 {
			object = append(object, ',')
		}
		if object, err = appendJSON(append(appendText(object, f.Name), ':'), f.Value); err != nil {
			return nil, err
		}
	}
	return append(object, '}'), nil
}

// appendJSON spares the commonest values the encoder, which would make a spider file slower than a struct.
func appendJSON(dst []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case string:
		return appendText(dst, value), nil
	case json.Number:
		if text := string(value); strings.Trim(text, "-.0123456789") == "" && gjson.Valid(text) {
			return append(dst, value...), nil
		}
	}
	return encode(dst, value)
}

func appendText(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			dst, _ = encode(dst, text) // any string will do
			return dst
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

func encode(dst []byte, value any) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}
