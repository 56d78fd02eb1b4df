package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"
)

// maxBody leaves room for some ten thousand start URLs.
const maxBody = 1 << 20

// readBody reads a call's one JSON object into a T, and refuses what that would pass over.
func readBody[T any](w http.ResponseWriter, r *http.Request, example string) (value T, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if errors.As(err, new(*http.MaxBytesError)) {
		return value, refuse(http.StatusRequestEntityTooLarge, "the body is over 1 MiB; split the job")
	} else if err != nil {
		return value, invalid("", "the body could not be read: %w", err)
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, explainBody(err, reflect.TypeFor[T](), "send one object such as "+example)
	}
	if _, end := decoder.Token(); !errors.Is(end, io.EOF) {
		return value, invalid("", "the body goes on after the object; send one such as %s", example)
	}
	return value, refuseRepeats(gjson.ParseBytes(body))
}

func explainBody(err error, into reflect.Type, advice string) error {
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.As(err, new(refusal)):
		return err
	case isMistyped && mistyped.Field != "":
		name := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]
		if mistyped.Type == reflect.TypeFor[Duration]() {
			return invalid(name, `%s must be a time such as "90s" or "2h", or a number of seconds`, name)
		}
		return invalid(name, "%s cannot be a JSON %s", name, mistyped.Value)
	case isMistyped, errors.Is(err, io.EOF):
		return invalid("", "the body is not an object; %s", advice)
	case errors.As(err, new(*json.SyntaxError)), errors.Is(err, io.ErrUnexpectedEOF):
		return invalid("", "the body is not JSON (%w); %s", err, advice)
	}
	return invalid("", "%w; the members are %s", err, membersOf(into))
}

func membersOf(object reflect.Type) string {
	var names []string
	for _, field := range reflect.VisibleFields(object) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Type == reflect.TypeFor[order]() {
			name = fmt.Sprintf("%s (%s)", name, membersOf(field.Type))
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return listed(names)
}

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

// refuseRepeats refuses an object that has a name twice, of which encoding/json keeps only the last value.
func refuseRepeats(object gjson.Result) error {
	if !object.IsObject() {
		return nil
	}
	seen := map[string]bool{}
	for name, value := range object.ForEach {
		if seen[name.Str] {
			return invalid("", "%s is given twice; for several values of an argument, give an array", name.Str)
		} else if err := refuseRepeats(value); err != nil {
			return err
		}
		seen[name.Str] = true
	}
	return nil
}
