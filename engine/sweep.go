package engine

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/changes"
)

// sweepKind tells a sweep's entry from the start's. Neither has a URL.
const sweepKind = "sweep"

func isSweep(entry frontier.Entry) bool {
	return isStart(entry) && entry.Request.Trail.Kind == sweepKind
}

// queueSweep queues the end of a run with [Changes], unless that has been done since the last page. As an entry it runs
// on one worker, and is taken over after a crash.
func (c *crawl) queueSweep(ctx context.Context) (queued bool, err error) {
	if c.pipeline.changes == nil {
		return false, nil
	}
	entry := startEntry()
	entry.Request.Trail.Kind = sweepKind
	if entry.ID, err = c.pipeline.changes.SweepID(ctx); err != nil || entry.ID == c.lastSweep {
		return false, err
	}
	c.lastSweep = entry.ID
	_, err = c.frontier.Push(ctx, []frontier.Entry{entry}) // if it is a duplicate, another worker may be at it
	return true, err
}

// A sweep gives the items that a finished run has removed, and those whose comparison was put off.
type sweep struct {
	scrape
	crawl *crawl
}

func (c *crawl) newSweep(ctx context.Context, lease frontier.Lease) *sweep {
	s := &sweep{crawl: c}
	c.beginScrape(ctx, &s.scrape, lease)
	return s
}

func (s *sweep) run() {
	s.crawl.fetcher.leasedSlot(s.lease.Slot).free()
	s.limits.notAPage()
	moreInDoubt, err := s.compareRest()
	if s.outcome.putBack = err != nil; err != nil && !s.control.isStopping() && !errors.Is(err, errLimit) {
		_ = s.control.fatal(s.ctx, err)
	}
	s.settle(func(b *batch) {
		if err == nil {
			b.countN(countChanges, string(changes.InDoubt), moreInDoubt)
		}
	})
}

func (s *sweep) compareRest() (moreInDoubt int64, err error) {
	if err := s.output.flush(s.ctx); err != nil { // the last page's round has then been counted
		return 0, err
	}
	if err := s.crawl.countAllWorkers(s.ctx); err != nil {
		return 0, err
	}
	stats, keys := s.collector.stats(), s.newKeys()
	rest := changes.Sweep{
		Tracker: s.changes, Sound: s.crawl.judge().isSound(stats),
		// Apart from the pages' claims, one of which may be that of a worker that died.
		Claim: func(id frontier.ID) (bool, error) { return keys.addID(s.ctx, id.Derive(id, 0)) },
		Emit: func(v changes.Verdict) error {
			if v.Kind.IsNews() {
				v.Item.Value = revive(s.crawl.program.ItemType, v.Item.JSON)
			}
			return s.write(processed{item: v.Item, change: v, keys: keys}, nil)
		},
	}
	inDoubt, err := rest.Run(s.ctx)
	return inDoubt - stats.Changes[string(changes.InDoubt)], err
}

// revive returns a stored item as the spider's type, whose fields tell the sinks their columns' types, or else as JSON.
func revive(itemType reflect.Type, item []byte) any {
	if value := reflect.New(itemType); itemType.Kind() != reflect.Interface && json.Unmarshal(item, value.Interface()) == nil {
		return value.Elem().Interface()
	}
	return json.RawMessage(item)
}
