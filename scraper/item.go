package scraper

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/trawl/trawl/internal/running"
)

// NewItem encodes a value for the sinks. It leaves the ID to the caller.
func NewItem(value any) (Item, error) {
	// A struct that embeds such an item may encode itself otherwise.
	if own, ok := value.(running.Item); ok && reflect.TypeOf(value).Kind() == reflect.Slice {
		if line, err := own.Encode(running.Only{}); err == nil {
			return Item{Value: value, JSON: line, Type: reflect.TypeOf(value).Name()}, nil
		}
	}
	var line appender
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return Item{}, fmt.Errorf("encode %T: %w", value, err)
	}
	item := Item{Value: value, JSON: bytes.TrimSuffix(line, []byte("\n"))}
	if t := reflect.TypeOf(value); t != nil {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		item.Type = t.Name()
	}
	return item, nil
}

// An appender gets an encoder's one write. Unlike a [bytes.Buffer], it does not clear its room first.
type appender []byte

func (a *appender) Write(data []byte) (int, error) {
	*a = append(*a, data...)
	return len(data), nil
}
