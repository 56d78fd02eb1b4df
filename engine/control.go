package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/wake"
	"github.com/trawl/trawl/spider"
)

// A Reason is why a crawl ended: one of these, or what a spider gave to [spider.Stop].
type Reason string

// The engine's own reasons.
const (
	Finished   Reason = "finished"
	Stopped    Reason = "stopped"
	PageLimit  Reason = "page limit"
	ItemLimit  Reason = "item limit"
	TimeLimit  Reason = "time limit"
	ErrorLimit Reason = "error limit"
	Cancelled  Reason = "cancelled"
	Broken     Reason = "could not go on"
)

func (r Reason) isLimit() bool { return r == PageLimit || r == ItemLimit || r == TimeLimit }

// The time from a stop to the end of the crawl. The pages under way get their grace, and are then
// interrupted. Those that ignore that are abandoned at abandonTime, which leaves the rest to the sinks.
const (
	drainTime   = 3 * time.Second
	limitTime   = 250 * time.Millisecond // the grace at a time or item limit
	abandonTime = 3500 * time.Millisecond
	sinkTime    = 5 * time.Second // for the sinks, once the caller's context has ended
)

// control is how other goroutines steer the dispatcher.
type control struct {
	abort context.CancelCauseFunc // ends the crawl at once; set before any goroutine starts
	clock clock

	changed     chan struct{}   // tells the dispatcher to look again
	stopped     context.Context // ends with the first stop
	markStopped context.CancelFunc

	mu      sync.Mutex
	reason  Reason
	grace   time.Duration
	resumed chan struct{} // not nil while paused
}

func newControl() *control {
	c := &control{changed: make(chan struct{}, 1)}
	c.stopped, c.markStopped = context.WithCancel(context.Background())
	return c
}

// stop ends leasing. The first reason stands.
func (c *control) stop(reason Reason, grace time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isStopping() {
		c.reason, c.grace = reason, grace
		c.markStopped()
	}
}

// obeys stops the crawl if err is a spider's request for that.
func (c *control) obeys(err error) bool {
	stop, ok := errors.AsType[*spider.StopError](err)
	if ok {
		c.stop(Reason(stop.Reason), drainTime)
	}
	return ok
}

// fatal ends the crawl on an error of the frontier, which is no fault of the request that met it. It returns err.
func (c *control) fatal(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		c.abort(err)
	}
	return err
}

func (c *control) isStopping() bool { return c.stopped.Err() != nil }

// conclude corrects the reason when the end turns out otherwise than the stop intended.
func (c *control) conclude(reason Reason) {
	c.stop(reason, 0)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reason = reason
}

func (c *control) state() (reason Reason, grace time.Duration, paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reason, c.grace, c.resumed != nil
}

func (c *control) setPaused(paused bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock.setPaused(paused)
	switch {
	case paused && c.resumed == nil:
		c.resumed = make(chan struct{})
	case !paused && c.resumed != nil:
		close(c.resumed)
		c.resumed = nil
		wake.Send(c.changed)
	}
}

// awaitResume waits while the crawl is paused. A stop ends the pause, so that the pages under way can finish.
func (c *control) awaitResume(ctx context.Context) error {
	c.mu.Lock()
	resumed := c.resumed
	c.mu.Unlock()
	if resumed != nil {
		select {
		case <-resumed:
		case <-c.stopped.Done():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
