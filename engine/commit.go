package engine

import (
	"context"
	"slices"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/changes"
	"github.com/trawl/trawl/internal/wake"
	"github.com/trawl/trawl/scraper"
)

// The committer makes the visits' work durable, in rounds: it stores the children, writes the items, and only then
// acknowledges the requests, in one checkpoint with the sinks' positions. For the sinks that cannot undo a write, the
// items go into that checkpoint, and are delivered after it.
type committer struct {
	*reporter
	frontier frontier.Frontier
	shared   frontier.Shared // nil unless the job can have other workers
	sinks    *sinks
	changes  *changes.Tracker // nil unless the run gives only changes
	queue    *commitQueue
	budget   *budget
	backlog  *backlog
	control  *control
	linger   time.Duration // the longest that a round waits for more output

	intact  bool                 // the direct sinks hold exactly what is committed
	partial map[frontier.ID]bool // the pages that are committed in part, and whether they have lost an item

	// Reused from round to round.
	batches []batch
	entries []frontier.Entry
	items   []scraper.Item
	results []frontier.Result
}

// open opens the sinks, and delivers what an earlier process has left in the outbox.
func (c *committer) open(ctx context.Context, all []scraper.Sink, job scraper.Job) error {
	if err := c.sinks.open(ctx, all, job); err != nil {
		return err
	}
	c.intact = true
	return c.drainOutbox(ctx)
}

// close commits where the sinks end, unless they hold items of a round that failed: those must be undone.
func (c *committer) close(ctx context.Context, ending scraper.Ending) error {
	rejected, err := c.sinks.close(ctx, ending)
	var late batch
	for _, cause := range rejected {
		c.reject(&late, "", nil, cause)
	}
	if c.collector.add(late.Tally); err != nil || !c.intact {
		return err
	}
	return c.sinks.commit(ctx, frontier.Checkpoint{Tally: late.Tally}, c.sinks.opened)
}

// loop commits until the last visit has returned.
func (c *committer) loop(ctx context.Context) error {
	var tick <-chan time.Time
	if c.shared != nil {
		tick = time.Tick(outboxPoll)
	}
	for {
		buffers, last := c.queue.await(c.linger, tick, c.backlog.pending)
		for _, o := range buffers {
			c.batches = append(c.batches, o.take())
		}
		if len(c.batches) > 0 {
			if err := c.round(ctx); err != nil {
				return err
			}
		}
		if err := c.drainOutbox(ctx); err != nil {
			return err
		}
		if last {
			return c.awaitDeliveries(ctx)
		}
	}
}

func (c *committer) round(ctx context.Context) error {
	defer func() {
		c.batches, c.entries = emptied(c.batches), emptied(c.entries)
		c.items, c.results = emptied(c.items), emptied(c.results)
	}()
	c.intact = false
	if err := c.push(ctx); err != nil {
		return err
	}
	written, err := c.write(ctx)
	if err != nil {
		return err
	}
	monitors, err := c.showMonitors(ctx)
	if err != nil {
		return err
	}
	written = slices.Concat(written, monitors)
	for _, b := range c.batches {
		c.results = append(c.results, c.withLosses(b.Result))
	}
	if err := c.sinks.commit(ctx, frontier.Checkpoint{Results: c.results}, written); err != nil {
		return err
	}
	c.intact = true
	for _, b := range c.batches {
		c.collector.add(b.Tally)
		c.budget.refund(b.refund)
		b.committed()
	}
	wake.Send(c.control.changed) // the crawl may be done
	return nil
}

// withLosses lets a page that has lost an item pass for one that gave none, so that no incremental run skips it.
func (c *committer) withLosses(result frontier.Result) frontier.Result {
	lost := c.partial[result.Lease.ID] || result.Tally.Sum(countLostItems) > 0
	if result.Step == frontier.Advanced || result.Step == frontier.Requeued && lost {
		c.partial[result.Lease.ID] = lost
		return result
	}
	if delete(c.partial, result.Lease.ID); lost {
		result.Items = 0
	}
	return result
}

// emptied keeps a slice's room, but nothing that it pointed to.
func emptied[E any](s []E) []E {
	clear(s)
	return s[:0]
}

func (c *committer) push(ctx context.Context) error {
	for _, b := range c.batches {
		c.entries = append(c.entries, b.links...)
	}
	if len(c.entries) == 0 {
		return nil
	}
	verdicts, err := c.frontier.Push(ctx, c.entries)
	if err != nil {
		return err
	}
	for i := range c.batches {
		b := &c.batches[i]
		c.backlog.length.Add(b.countPushed(c.hooks, b.links, verdicts))
		verdicts = verdicts[len(b.links):]
	}
	return nil
}

// write takes the round's items to the direct sinks and to the job's outbox, and counts them. It returns the sinks
// that have new positions.
func (c *committer) write(ctx context.Context) (sinkGroup, error) {
	for _, b := range c.batches {
		c.items = append(c.items, b.items...)
	}
	if len(c.items) == 0 {
		return nil, nil
	}
	rejected, err := c.sinks.direct.write(ctx, c.items)
	if err != nil {
		return nil, err
	}
	index := 0
	for i := range c.batches {
		b := &c.batches[i]
		var lost []int
		for j, item := range b.items {
			if cause, isLost := rejected[index+j]; isLost {
				c.loseItem(b.Lease.Request, item.Value, causeRejected, cause)
				b.saveAll(c.forget(item, b.Lease.ID, b.Lease.FirstURL()))
				lost = append(lost, j)
			} else if len(c.sinks.viaOutbox) == 0 {
				c.hooks.item(item)
			}
		}
		index += len(b.items)
		b.countN(countLostItems, causeRejected, int64(len(lost)))
		b.countN(countItems, "", int64(len(b.items)-len(lost)))
		if len(c.sinks.viaOutbox) > 0 && len(b.items) > 0 {
			b.Message = &frontier.Message{
				Token: b.Lease.Token, Page: b.Lease.ID, URL: b.Lease.FirstURL(), Items: b.items, Lost: lost,
			}
		}
	}
	return c.sinks.direct, nil
}

// showMonitors writes all the items that were found to the sinks that want those, and returns them.
func (c *committer) showMonitors(ctx context.Context) (sinkGroup, error) {
	var found []scraper.Item
	for _, b := range c.batches {
		found = append(found, b.found...)
	}
	if len(found) == 0 {
		return nil, nil
	}
	_, err := c.sinks.monitors.write(ctx, found)
	return c.sinks.monitors, err
}
