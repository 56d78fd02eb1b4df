package engine

import (
	"encoding/json"
	"sync"

	"github.com/trawl/trawl/engine/frontier"
)

// A counter takes the calls of [spider.Count]. They are committed with the work that a resumed job does not repeat: a
// callback's with its page's outcome, a stage's with its item, and a start function's with its position.
type counter struct {
	mu     sync.Mutex
	counts Causes
}

func (c *counter) Count(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = Causes{}
	}
	c.counts[name]++
}

// take returns the counts since its last call. A nil counter has none.
func (c *counter) take() (counts Causes) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		counts, c.counts = c.counts, nil
	}
	return counts
}

func (b *batch) addCounts(counts Causes, sign int64) {
	for name, n := range counts {
		b.countN(countSpider, name, sign*n)
	}
}

// addUncommitted counts what belongs to this process alone.
func (c *collector) addUncommitted(counts Causes) {
	var b batch
	b.addCounts(counts, 1)
	c.add(b.Tally)
}

// The runtimes of one item's stages, which have a counter of their own.
type (
	pageItemRuntime struct {
		*counter
		*pageRuntime
	}
	startItemRuntime struct {
		*counter
		*startRuntime
	}
)

func failedCountsKey(id frontier.ID) string { return "counted/" + string(id[:]) }

// settleCounts returns what adds a lease's counts to its last batch, if its request has an outcome. Those of a failure
// are kept, for a retry to take back.
func (s *scrape) settleCounts(r *runtime) func(*batch) {
	var earlier Causes
	if s.lease.Request.Trail.Retried > 0 && !s.unfinished() {
		data, err := r.frontier.Load(s.ctx, failedCountsKey(s.lease.ID))
		if data != nil {
			err = json.Unmarshal(data, &earlier)
		}
		s.outcome.putBack = s.control.fatal(s.ctx, err) != nil
	}
	return func(b *batch) {
		if b.Step == frontier.Requeued {
			return
		}
		counts := r.take()
		b.addCounts(counts, 1)
		b.addCounts(earlier, -1)
		if b.Step == frontier.Failed && s.output.durable && len(counts)+len(earlier) > 0 {
			data, _ := json.Marshal(counts) // texts and numbers
			b.save(failedCountsKey(s.lease.ID), data)
		}
	}
}
