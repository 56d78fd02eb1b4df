package feed

import (
	"bytes"
	"unicode/utf8"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
)

// A chooser picks the items and the fields that a feed is for.
type chooser struct {
	itemType string
	common   *record.Projection
	byType   map[string]*record.Projection
}

func newChooser(options Options) (c *chooser, err error) {
	c = &chooser{itemType: options.Type, byType: map[string]*record.Projection{}}
	for itemType, fields := range options.FieldsByType {
		if c.byType[itemType], err = record.NewProjection(fields); err != nil {
			return nil, err
		}
	}
	c.common, err = record.NewProjection(options.Fields)
	return c, err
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
	if own := c.byType[item.Type]; own != nil {
		return own.Apply(data)
	}
	return c.common.Apply(data)
}

// header returns the columns that a new table starts with. Where they differ by type, its items bring them.
func (o Options) header() []string {
	if len(o.FieldsByType) > 0 {
		return nil
	}
	return o.Fields
}

// rejections are the items of a batch that a feed cannot hold.
type rejections map[int]error

func (r rejections) err() error {
	if len(r) == 0 {
		return nil
	}
	return &scraper.RejectedError{Causes: r}
}
