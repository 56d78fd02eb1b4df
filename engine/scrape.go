package engine

import (
	"context"
	"iter"
	"sync"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/changes"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// A scrape takes the output of one lease, a page's or the start's, into its buffer.
type scrape struct {
	*pipeline
	ctx    context.Context
	cancel context.CancelFunc
	lease  frontier.Lease
	filter *requestFilter

	statePrefix string // of the keys that it saves

	withCounter func(context.Context, *counter) context.Context // for an item's stages, in a durable job
	countsAt    sync.Map                                        // the *counter for each of a start function's positions that is on its way

	ordinals ordinals
	output   outputBuffer
	outcome  outcome
	page     changes.Visit // unused unless the run gives only changes

	// On the callback's goroutine.
	items, links int
	linkRefused  bool
}

// An errback returns the output that takes the place of an error.
type errback func(error) iter.Seq[spider.Output]

// handle is Scrapy's handle_spider_output, and the one way of every item.
func (s *scrape) handle(outputs iter.Seq2[spider.Output, error], onError errback) {
	items := s.divertRequests(scraper.IterErrback(outputs, onError))
	results := scraper.Parallel(s.ctx, items, s.itemSlots, s.process)
	if s.changes != nil {
		results = withLookahead(results)
	}
	for result, err := range results {
		if s.deliver(result, err) != nil {
			s.cancel() // the callback may be waiting for something other than its Out
			s.outcome.interrupted = true
			break
		}
	}
	gaveUp := s.ctx.Err() != nil && !s.outcome.decided // code that ends with its context may return no error
	s.outcome.interrupted = s.outcome.interrupted || s.linkRefused || gaveUp
}

// divertRequests sends the requests to the frontier. It leaves the items and saved values, but for those that an
// earlier lease has committed.
func (s *scrape) divertRequests(outputs iter.Seq[spider.Output]) iter.Seq[spider.Output] {
	return func(yield func(spider.Output) bool) {
		for out := range outputs {
			if out.Request != nil {
				if s.linkRefused = s.follow(out.Request, out.Skip) != nil; s.linkRefused {
					return
				}
				continue
			}
			if out.Saved == nil {
				s.items++
			}
			if s.ordinals.emit(out.Saved != nil) && !yield(out) {
				return
			}
		}
	}
}

func (s *scrape) follow(req *spider.Request, skip string) error {
	s.links++
	if skip != "" {
		s.hooks.skipped(req, skip)
		return s.output.put(s.ctx, func(b *batch) { b.count(frontier.CountSkipped, skip) })
	}
	entry := frontier.Entry{ID: s.filter.identify(req), Request: req, Parent: s.lease.ID}
	if req.AllowDuplicate {
		entry.ID = s.ordinals.duplicateID(entry.ID)
	}
	if s.changes != nil {
		s.page.Link(entry.ID)
	}
	return s.output.put(s.ctx, func(b *batch) { b.addLink(entry) })
}
