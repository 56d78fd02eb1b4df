// Package engine runs a spider: it leases requests from the frontier, downloads them through the middleware, takes
// each callback's output through the scraper to the sinks, and only then acknowledges the request.
//
// An engine keeps nothing outside itself, so a process can run many.
package engine

import (
	"context"
	"errors"
	"iter"

	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// An Engine is one crawl by a spider whose items are of type T. It runs once, by Run, Items or Subscribe; its other
// methods may be called at any time from any goroutine.
type Engine[T any] struct{ crawl *crawl }

// New checks a spider and its settings. It sends no request and starts no goroutine.
func New[T any](s *spider.Spider[T], config Config) (*Engine[T], error) {
	return build[T](s, nil, config)
}

// FromRecipe is [New] for a spider that takes arguments, or whose item type the caller does not know.
func FromRecipe(recipe spider.Recipe, args spider.Args, config Config) (*Engine[any], error) {
	return build[any](recipe, args, config)
}

func build[T any](recipe spider.Recipe, args spider.Args, config Config) (*Engine[T], error) {
	program, err := recipe.Build(args)
	if err != nil {
		return nil, err
	}
	c, err := newCrawl(program, config)
	if err != nil {
		return nil, err
	}
	return &Engine[T]{crawl: c}, nil
}

// Run crawls until no work is left, a limit is reached or Stop is called, and writes the items to the sinks. The end
// of ctx stops it at once, and the sinks' context ends five seconds later. Every goroutine of the crawl has ended when
// it returns, but for a spider's code that has ignored its context after a stop or a limit.
//
// A page that fails costs that page only, but Run does not keep quiet about it: the error is a [*LostError] if more
// was lost than [Config.Tolerate] allows, and [ErrNoPages] if nothing succeeded.
func (e *Engine[T]) Run(ctx context.Context, sinks ...scraper.Sink) error {
	return e.crawl.run(ctx, sinks)
}

// Items is [Engine.Run] as a stream. An error is Run's and comes last. The crawl goes no faster than the loop, and
// leaving the loop stops it at once.
func (e *Engine[T]) Items(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		if e.crawl.config.Changes != nil {
			yield(none, errors.New("an item's type has no place for its change; with Config.Changes, use Run and a sink"))
			return
		}
		left := false
		err := e.Run(ctx, scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
			for _, item := range items {
				if left = !yield(item.Value.(T), nil); left { // sinks are called on Run's goroutine, which is the loop's
					return errLoopLeft
				}
			}
			return nil
		}))
		if err != nil && !left {
			yield(none, err)
		}
	}
}

var errLoopLeft = errors.New("the loop over the items was left")

// Subscribe is [Engine.Run] for an observer. It returns when that has had its ending.
func (e *Engine[T]) Subscribe(ctx context.Context, observer scraper.Observer[T]) {
	observer.Consume(e.Items(ctx))
}

// Pause lets no new download start until Resume. Those under way finish.
func (e *Engine[T]) Pause() { e.crawl.control.setPaused(true) }

// Resume undoes Pause.
func (e *Engine[T]) Resume() { e.crawl.control.setPaused(false) }

// Stop ends the crawl in good order, and does not wait for that. No new download starts; the pages under way get three
// seconds to finish, and the rest stay in the frontier. Run returns within five, unless a sink or a close step holds it.
func (e *Engine[T]) Stop() { e.crawl.control.stop(Stopped, drainTime) }

// Hosts returns how the n busiest hosts are doing.
func (e *Engine[T]) Hosts(n int) []throttle.Status { return e.crawl.chains.hosts.Snapshot(n) }

// Stats returns the counts so far. Those of a resumed job include its earlier runs.
func (e *Engine[T]) Stats() Stats { return e.crawl.stats() }
