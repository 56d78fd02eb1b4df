// Package stage has ready stages for an item pipeline, to be passed to [spider.Spider.Pipe].
package stage

import (
	"context"
	"fmt"
	"sync"

	"github.com/trawl/trawl/spider"
)

// Func is one stage of a pipeline. It is called from many goroutines.
type Func[T any] = func(ctx context.Context, item T) (T, error)

// Validate drops each item for which check returns an error, and counts it as "invalid".
func Validate[T any](check func(item T) error) Func[T] {
	return func(_ context.Context, item T) (T, error) {
		if err := check(item); err != nil {
			return item, fmt.Errorf("%w: %w", spider.Drop("invalid"), err)
		}
		return item, nil
	}
}

// Filter drops each item for which keep returns false, and counts it under reason.
func Filter[T any](reason string, keep func(item T) bool) Func[T] {
	return func(_ context.Context, item T) (T, error) {
		if !keep(item) {
			return item, spider.Drop(reason)
		}
		return item, nil
	}
}

// Unique drops each item whose key has passed before in this crawl, and counts it as "duplicate". An item with the
// zero key always passes, so that a selector that finds nothing does not cost all items but one.
//
// The keys are kept in memory, and on purpose not with the job: after a crash, a stored key could belong to an item
// that was never written. So a resumed job, or another worker, may let a key pass again, but never loses one.
func Unique[T any, K comparable](key func(item T) K) Func[T] {
	var crawls spider.PerCrawl[keySet[K]]
	return func(ctx context.Context, item T) (T, error) {
		var none K
		if k := key(item); k != none && !crawls.Get(ctx).add(k) {
			return item, spider.Drop("duplicate")
		}
		return item, nil
	}
}

// A keySet takes a fraction of the memory and time of a [sync.Map].
type keySet[K comparable] struct {
	mu   sync.Mutex
	keys map[K]struct{}
}

func (s *keySet[K]) add(key K) (isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keys == nil {
		s.keys = map[K]struct{}{}
	}
	before := len(s.keys)
	s.keys[key] = struct{}{}
	return len(s.keys) > before
}

// Serial runs a stage for one item at a time, so that it needs no lock of its own.
func Serial[T any](stage Func[T]) Func[T] {
	turn := make(chan struct{}, 1)
	return func(ctx context.Context, item T) (T, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			return stage(ctx, item)
		case <-ctx.Done():
			return item, ctx.Err()
		}
	}
}
