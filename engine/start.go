package engine

import (
	"errors"
	"iter"
	"math"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

// startEntry stands for the spider's start in the frontier, which stores it as a request with no URL. As an entry it
// runs once in a job, on one worker, is taken over after a crash, and keeps the job from looking done.
func startEntry() frontier.Entry {
	req := &spider.Request{Priority: math.MaxInt32, Revisit: true}
	return frontier.Entry{ID: frontier.Fingerprint(req), Request: req}
}

func isStart(entry frontier.Entry) bool { return entry.Request.URL == "" }

// A start scrapes what the spider's start URLs and start functions emit.
type start struct {
	scrape
	runtime startRuntime
	program *spider.Program
	backlog *backlog
}

func (s *start) run() {
	s.runtime.fetcher.leasedSlot(s.lease.Slot).free()
	s.limits.notAPage()
	s.backlog.seeding.Store(true)
	defer s.backlog.seeding.Store(false)

	s.handle(s.outputs, func(err error) iter.Seq[spider.Output] {
		_ = s.decide(err)
		return nil // the start has no errback
	})
	pages := int(s.runtime.admitted.Load())
	addCounts := s.settleCounts(&s.runtime.runtime)
	s.settle(func(b *batch) {
		b.countN(countPages, "", int64(pages))
		addCounts(b)
	})
	s.collector.addUncommitted(s.runtime.take())
	s.limits.parsed(pages, 0)
}

// outputs draws the start requests only as the queue needs them.
func (s *start) outputs(yield func(spider.Output, error) bool) {
	for out, err := range s.program.Start(s.ctx) {
		if out.Request != nil {
			if err := s.awaitRoom(); err != nil {
				yield(spider.Output{}, err)
				return
			}
			out.Request.Trail.StartOrigin = s.runtime.home(out.Request.URL)
		}
		if out.Saved != nil {
			s.countsAt.Store(out.Saved, &counter{counts: s.runtime.take()})
		}
		if !yield(out, err) {
			return
		}
	}
}

func (s *start) awaitRoom() error {
	if (s.links+1)%startBatch != 0 {
		return nil
	}
	if err := errors.Join(s.output.flush(s.ctx), s.backlog.awaitRoom(s.ctx)); err != nil {
		return err
	}
	if s.runtime.admitted.Load() > 0 && s.limits.pageRoom() == 0 {
		return errLimit
	}
	return nil
}
