package spider

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// ErrNoMatch is the error of Decode when there is nothing to decode.
var ErrNoMatch = errors.New("nothing matches")

// Decode stores the selection in the value that v points to, as [json.Unmarshal] does. The selection is a JSON value,
// or a text that is JSON or a JavaScript literal, such as a script or a whole response.
func (s Selection) Decode(v any) error {
	text, _, err := s.inner().JSON()
	return decode(text, err, v)
}

// Decode is [Selection.Decode] for the first match or, if v points to a slice, for all of them. So it undoes the way
// in which a path gives an array's elements one by one. No match is [ErrNoMatch], or else an empty slice.
func (m Matches) Decode(v any) error {
	target := reflect.TypeOf(v)
	_, decodesItself := v.(json.Unmarshaler)
	if target == nil || target.Kind() != reflect.Pointer || target.Elem().Kind() != reflect.Slice || decodesItself ||
		target.Elem().Elem().Kind() == reflect.Uint8 {
		first, _ := m.First()
		return first.Decode(v)
	}
	var elements []string
	for match := range m {
		text, isHeld, err := match.inner().JSON()
		if err != nil {
			return decode("", err, v)
		}
		if text = strings.TrimSpace(text); isHeld && strings.HasPrefix(text, "[") { // a script that is the list
			text = strings.TrimSpace(text[1 : len(text)-1])
		}
		if text != "" {
			elements = append(elements, text)
		}
	}
	return decode("["+strings.Join(elements, ",")+"]", nil, v)
}

func decode(text string, err error, v any) error {
	switch {
	case err != nil:
	case strings.TrimSpace(text) == "":
		err = ErrNoMatch
	default:
		err = json.Unmarshal([]byte(text), v)
	}
	if err != nil {
		return fmt.Errorf("decode into %T: %w", v, err)
	}
	return nil
}
