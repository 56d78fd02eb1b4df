package scraper

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"

	"github.com/trawl/trawl/spider"
)

// A Page is where the output of one response goes.
type Page interface {
	// Errback gets the callback's error or panic, and returns the output to go on with.
	Errback(err error) iter.Seq[spider.Output]
	// Divert sees each output as it is emitted, and takes those that need no pipeline, such as requests. It runs on
	// the callback's goroutine, and an error unwinds the callback.
	Divert(output spider.Output) (taken bool, err error)
	// Process runs the pipeline. It is called from many goroutines.
	Process(ctx context.Context, output spider.Output) (Processed, error)
	// Deliver gets the pipeline's results in the order emitted. An error unwinds the callback.
	Deliver(result Processed, err error) error
}

// Processed is an output after the pipeline: a saved value, or else an item.
type Processed struct {
	Item  Item
	Saved *spider.Entry
}

// Handle takes one response's output to the end, as Scrapy's handle_spider_output does. It returns nil if all of it
// was delivered.
func Handle(ctx context.Context, outputs iter.Seq2[spider.Output, error], limit *Limit, page Page) error {
	var cut error
	items := func(yield func(spider.Output) bool) {
		for output := range IterErrback(outputs, page.Errback) {
			var taken bool
			if taken, cut = page.Divert(output); cut != nil || !taken && !yield(output) {
				return
			}
		}
	}
	for result, err := range Parallel(ctx, items, limit, page.Process) {
		if err := page.Deliver(result, err); err != nil {
			return err
		}
	}
	return cut
}

// NewItem encodes a value for the sinks. It leaves the ID to the caller.
func NewItem(value any) (Item, error) {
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
