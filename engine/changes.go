package engine

import (
	"context"
	"iter"
	"net/http"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/changes"
	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// Changes says how a run compares its items with those of the job's earlier runs. Each item that differs is written
// with the field "change": "new", "changed" or "removed". If the last run is finished, a new one begins.
//
// Of several items with one key, a run takes that of the page which had it before, and counts the others as repeated.
// An errback's items are left out. If a callback stops the crawl, no item is called removed.
type Changes struct {
	// Key names the fields that say which item is which, each as "field" or, for one type of item, "Type.field". An
	// item with no value in them is matched by its field "url", or else by its page's URL.
	Key []string
	// Ignore names, in the same way, the fields that do not make an item changed, such as a time stamp.
	Ignore []string
	// NoCache keeps a job on disk from using its own cache, so that every page is downloaded in full, as an archive needs.
	NoCache bool
}

// ChangeField is the name of the field that a run with [Changes] adds to each item's JSON.
const ChangeField = changes.Field

// The reasons for dropping an item that tells of a failure and not of a change.
const (
	dropPageFailed = "its page failed" // an errback's
	dropErrorRow   = "error row"
)

// revalidating returns the settings with a cache that asks the server about every page. A job on disk has one of its own.
func (c Config) revalidating() Config {
	if job, ok := c.Frontier.(interface{ CacheDir() string }); ok && c.Cache.Dir == "" && !c.Changes.NoCache {
		c.Cache.Dir = job.CacheDir()
	}
	if c.Cache.Dir != "" && c.Cache.Mode == cache.Replay {
		c.Cache.Mode = cache.Revalidate
	}
	return c
}

// openChanges readies the comparison, if there is to be one.
func (c *crawl) openChanges(ctx context.Context) error {
	if c.config.Changes == nil {
		return nil
	}
	tracker, writes, err := changes.Open(ctx, c.frontier, c.job, c.config.Changes.Key, c.config.Changes.Ignore)
	if err != nil {
		return err
	}
	c.pipeline.changes = tracker
	if err := c.frontier.Commit(ctx, frontier.Checkpoint{State: writes}); err != nil || len(c.job.Tally) == 0 {
		return err
	}
	if err := c.countPending(ctx); err != nil || c.backlog.pending() > 0 {
		return err
	}
	_, err = c.queueSweep(ctx) // the last process may have died just before it
	return err
}

// identify looks an item up, which is the part of the comparison that can be done in parallel.
func (s *scrape) identify(ctx context.Context, item scraper.Item) (*changes.Item, error) {
	found, err := s.changes.Identify(item, s.lease.Entry)
	if err == nil {
		err = s.control.fatal(ctx, s.changes.Look(ctx, found))
	}
	return found, err
}

// withLookahead holds each item back until the next has come, so that both know whether they share a URL.
func withLookahead(results iter.Seq2[processed, error]) iter.Seq2[processed, error] {
	return func(yield func(processed, error) bool) {
		var held *processed
		var heldFault error
		var last *changes.Item
		for result, fault := range results {
			if result.found != nil {
				result.found.Follows(last)
				last = result.found
			}
			if held != nil && !yield(*held, heldFault) {
				return
			}
			if held = nil; result.found != nil {
				held, heldFault = &result, fault
			} else if !yield(result, fault) {
				return
			}
		}
		if held != nil {
			yield(*held, heldFault)
		}
	}
}

// compare gives an item its verdict, and returns its fault.
func (s *scrape) compare(result *processed, fault error) (_, err error) {
	if result.found != nil && s.ordinals.reachedErrback() && s.outcome.failure != nil {
		result.found = nil
		return spider.Drop(dropPageFailed), nil
	}
	if result.found != nil && running.IsErrorRow(result.item.Value) {
		result.found = nil
		return spider.Drop(dropErrorRow), nil
	}
	if result.found != nil {
		result.change, err = s.changes.Compare(result.found, func(id frontier.ID) (bool, error) {
			return result.keys.hold(s.ctx, id, func() (bool, error) { return s.changes.HasFound(s.ctx, id) })
		})
	}
	return fault, err
}

// addChange puts an item's verdict in the batch, and the item for the monitors.
func (b *batch) addChange(result processed) {
	b.saveAll(result.change.Writes)
	if kind := result.change.Kind; kind != "" {
		b.count(countChanges, string(kind))
	}
	if result.found != nil {
		b.found = append(b.found, result.item)
		b.bytes += int64(len(result.item.JSON))
	}
}

// recordPage stores what a lease that has its outcome has shown of its page.
func (s *scrape) recordPage() (writes changes.Writes) {
	o := &s.outcome
	if s.changes == nil || isSweep(s.lease.Entry) || s.unfinished() ||
		o.requeue != nil || o.skip == skipDuplicate { // then another request has it
		return nil
	}
	writes, err := s.changes.Settle(s.ctx, &s.page, o.coverage(), s.items)
	o.putBack = s.control.fatal(s.ctx, err) != nil
	return writes
}

// coverage returns how much of its page a request has read.
func (o *outcome) coverage() changes.Outcome {
	answer := cause{status: o.status} // a callback may have accepted any status
	if o.failure != nil {
		answer = causeOf(o.failure.Err, o.phase)
	}
	switch {
	case o.stopped:
		return changes.Stopped
	case answer.status == http.StatusNotFound || answer.status == http.StatusGone:
		return changes.Read
	case o.failure != nil && !answer.isMissing():
		return changes.Failed
	case o.failure != nil || answer.status >= http.StatusBadRequest:
		return changes.Denied
	case o.skip != "" && o.phase == inDownload:
		return changes.Refused
	}
	return changes.Read
}

// forget returns the writes that make the next run give an item again that a sink has rejected.
func (c *committer) forget(item scraper.Item, page frontier.ID, url string) changes.Writes {
	if c.changes == nil {
		return nil
	}
	return c.changes.Forget(item, frontier.Entry{ID: page, Request: &spider.Request{URL: url}})
}
