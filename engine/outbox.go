package engine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/wake"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// outboxPoll is how often a worker looks for the messages of workers that have died.
const outboxPoll = 250 * time.Millisecond

// drainOutbox writes the job's outbox to the sinks that use it, and then empties it. The items were counted when they
// were committed, so one that is rejected now is taken off again, in the commit that removes its message.
func (c *committer) drainOutbox(ctx context.Context) error {
	messages, err := c.frontier.Outbox(ctx)
	if err != nil || len(messages) == 0 {
		return err
	}
	if len(c.sinks.viaOutbox) == 0 {
		return errors.New("the job holds items that are still to be written to a table without a key; " +
			"run it with that output again")
	}
	var items []scraper.Item
	for _, m := range messages {
		items = append(items, m.Items...)
	}
	for i := range items {
		if items[i].Value == nil {
			items[i].Value = json.RawMessage(items[i].JSON)
		}
	}
	rejected, err := c.sinks.viaOutbox.write(ctx, items)
	if err != nil {
		return err
	}

	done, index := frontier.Checkpoint{Delivered: make(map[uint64]frontier.Tally, len(messages))}, 0
	done.State = map[string][]byte{}
	for _, m := range messages {
		var b batch
		for i := range m.Items {
			if _, counted := slices.BinarySearch(m.Lost, i); counted {
				continue
			}
			if cause, lost := rejected[index+i]; lost {
				c.reject(&b, m.URL, items[index+i].Value, cause)
				maps.Copy(done.State, c.forget(items[index+i], m.Page, m.URL))
			} else {
				c.hooks.item(items[index+i])
			}
		}
		if len(b.Tally) > 0 {
			done.Refetch = append(done.Refetch, m)
			if _, unfinished := c.partial[m.Page]; unfinished {
				c.partial[m.Page] = true
			}
		}
		done.Delivered[m.Token], index = b.Tally, index+len(m.Items)
	}
	if err := c.sinks.commit(ctx, done, c.sinks.viaOutbox); err != nil {
		return err
	}
	for _, tally := range done.Delivered {
		c.collector.add(tally)
	}
	wake.Send(c.control.changed) // the crawl may be done
	return nil
}

// reject counts an item as lost that was counted as written.
func (c *committer) reject(in *batch, url string, value any, cause error) {
	c.loseItem(&spider.Request{URL: url}, value, causeRejected, cause)
	in.count(countLostItems, causeRejected)
	in.countN(countItems, "", -1)
}

// awaitDeliveries keeps a worker that has reached the job's page or item limit until the others have written their
// items, for one of them may have died.
func (c *committer) awaitDeliveries(ctx context.Context) error {
	if reason, _, _ := c.control.state(); c.shared == nil || reason != PageLimit && reason != ItemLimit {
		return nil
	}
	for {
		if n, err := c.shared.Undelivered(ctx); err != nil || n == 0 {
			return err
		}
		if err := sleepUntil(ctx, time.Now().Add(outboxPoll)); err != nil {
			return err
		}
		if err := c.drainOutbox(ctx); err != nil {
			return err
		}
	}
}
