package feed

import (
	"fmt"
	"io"
	"iter"

	"github.com/trawl/trawl/scraper"
)

// Export writes stored items to w as one whole file of options.Format, such as "csv" or "xlsx". Each item is valid JSON
// on one line, and is not kept. Export ranges over them several times, and needs the same ones each time.
//
// If the format is unknown, or cannot hold one of the items, nothing is written. Of the other options, Fields, Types,
// Verbatim and Formats apply.
func Export(w io.Writer, items iter.Seq[[]byte], options Options) error {
	format, err := findFormat("."+options.Format, options)
	if err != nil {
		return err
	}
	options.Type = ""
	chooser, err := newChooser(options)
	if err != nil {
		return err
	}
	chosen := func(yield func([]byte) bool) {
		for item := range items {
			if !yield(chooser.choose(&scraper.Item{JSON: item})) {
				return
			}
		}
	}
	if _, takesAll := format.(textFormat); !takesAll {
		number := 0
		for item := range chosen {
			number++
			if err := format.Accept(item); err != nil {
				return fmt.Errorf("item %d: %w", number, err)
			}
		}
	}
	return format.Merge(w, noFile(), options.Fields, chosen)
}
