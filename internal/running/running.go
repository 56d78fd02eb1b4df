// Package running lets Trawl's own spiders and stages ask the crawl that runs them for what an author never needs.
package running

import (
	"context"
	"errors"
)

// A Crawl is what the engine puts in the context of a spider's code.
type Crawl interface {
	// Admit counts one page against the page limit, for a start function that fetches its pages itself. The key tells
	// that page from others. At the limit it gives an error, which the start function returns; a resumed job calls
	// the function again.
	Admit(ctx context.Context, key string) error
	// PageRoom returns how many more pages Admit would take just now, or its error if that is none.
	PageRoom() (int, error)
	// Resumed reports whether the run had settled any request before this process joined it.
	Resumed() bool
}

// Keys are the unique keys of a durable job, as seen by one item in the pipeline.
type Keys interface {
	// Add reports whether key is new among those of a stage. A new key is committed with the item. The empty key is
	// always new.
	Add(ctx context.Context, stage, key string) (isNew bool, err error)
}

type (
	crawlKey struct{}
	keysKey  struct{}
)

// With returns the context for a spider's code.
func With(ctx context.Context, crawl Crawl) context.Context {
	return context.WithValue(ctx, crawlKey{}, crawl)
}

// Of returns what [With] has set.
func Of(ctx context.Context) (Crawl, error) {
	crawl, ok := ctx.Value(crawlKey{}).(Crawl)
	if !ok {
		return nil, errors.New("no crawl is running; pass the context that the callback was given")
	}
	return crawl, nil
}

// WithKeys returns the context for one item's way through the pipeline.
func WithKeys(ctx context.Context, keys Keys) context.Context {
	return context.WithValue(ctx, keysKey{}, keys)
}

// KeysOf returns what [WithKeys] has set, or nil outside a durable job.
func KeysOf(ctx context.Context) Keys {
	keys, _ := ctx.Value(keysKey{}).(Keys)
	return keys
}
