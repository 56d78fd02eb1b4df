package feed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
)

// A chooser picks the items and the fields that a feed is for.
type chooser struct {
	itemType string
	index    map[string]int
	keys     [][]byte // as JSON, with a colon
	values   [][]byte
	item     []byte
}

func newChooser(options Options) (*chooser, error) {
	c := &chooser{itemType: options.Type, index: map[string]int{}, values: make([][]byte, len(options.Fields))}
	for i, name := range options.Fields {
		if name == "" || slices.Contains(options.Fields[:i], name) {
			return nil, fmt.Errorf("the list of fields has %q, which is empty or repeated", name)
		}
		key, err := json.Marshal(name)
		if err != nil {
			return nil, err
		}
		c.index[name], c.keys = i, append(c.keys, append(key, ':'))
	}
	return c, nil
}

// choose returns the item's JSON as the feed has it, which is valid until the next call, or nil for another type.
func (c *chooser) choose(item *scraper.Item) []byte {
	if c.itemType != "" && item.Type != c.itemType {
		return nil
	}
	data := item.JSON
	if !utf8.Valid(data) { // A value's own MarshalJSON can let bad bytes through.
		data = bytes.ToValidUTF8(data, []byte(string(utf8.RuneError)))
	}
	if len(c.keys) == 0 {
		return data
	}
	clear(c.values)
	for field := range record.Fields(data) {
		if i, chosen := c.index[string(field.Name)]; chosen {
			c.values[i] = field.Raw
		}
	}
	c.item = append(c.item[:0], '{')
	for i, value := range c.values {
		if value == nil {
			value = []byte("null")
		}
		c.item = append(append(append(c.item, c.keys[i]...), value...), ',')
	}
	c.item[len(c.item)-1] = '}'
	return c.item
}

// rejections are the items of a batch that a feed cannot hold.
type rejections map[int]error

func (r rejections) err() error {
	if len(r) == 0 {
		return nil
	}
	return &scraper.RejectedError{Causes: r}
}
