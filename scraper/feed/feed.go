// Package feed writes items to files, in the format that a file's extension names.
package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trawl/trawl/scraper"
)

// Options adjust a feed. The zero value adds every field of every item to one file.
type Options struct {
	// Replace starts the file anew. The old one stays until the new one is ready, and also if the crawl fails.
	Replace bool
}

// A Feed is a sink that writes to a file.
type Feed struct {
	path    string
	options Options
	file    *os.File
	scraper.Sink
}

// New returns a feed for path. It touches no file.
func New(path string, options Options) (*Feed, error) {
	if !slices.Contains([]string{".jsonl", ".ndjson", ".jl"}, strings.ToLower(filepath.Ext(path))) {
		return nil, fmt.Errorf("feed %s: unknown format; end the name in .jsonl", path)
	}
	return &Feed{path: path, options: options}, nil
}

// Open implements [scraper.ManagedSink].
func (f *Feed) Open(context.Context, scraper.Job) (err error) {
	if f.options.Replace {
		f.file, err = os.Create(f.path + ".part")
	} else {
		f.file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	}
	f.Sink = Lines(f.file)
	return err
}

// Close implements [scraper.ManagedSink].
func (f *Feed) Close(_ context.Context, ending scraper.Ending) error {
	err := errors.Join(f.file.Sync(), f.file.Close())
	if err != nil || !f.options.Replace || ending == scraper.Failed {
		return err
	}
	return os.Rename(f.file.Name(), f.path)
}

// Lines returns a sink that writes JSON Lines to w, a batch at a time.
func Lines(w io.Writer) scraper.Sink {
	var lines []byte
	return scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
		lines = lines[:0]
		for _, item := range items {
			lines = append(append(lines, item.JSON...), '\n')
		}
		_, err := w.Write(lines)
		return err
	})
}
