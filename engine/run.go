package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/engine/internal/changes"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/scraper"
)

// run opens the frontier, the sinks and the spider, crawls, and closes them in reverse.
func (c *crawl) run(caller context.Context, sinks []scraper.Sink) (err error) {
	if c.ran.Swap(true) {
		return errors.New("this engine has run already; make a new one")
	}
	var ctx context.Context
	ctx, c.control.abort = context.WithCancelCause(caller)
	defer c.control.abort(nil)
	c.config.Hooks = c.config.Hooks.guarded(c.control.abort)
	defer c.chains.close()
	defer c.control.markStopped() // also after a panic, so that no Add waits for ever
	c.control.clock.setRunning(true)
	defer func() {
		c.control.clock.setRunning(false)
		c.config.Hooks.closed(c.stats(), err)
	}()

	if err := c.openFrontier(ctx); err != nil {
		c.control.conclude(Broken)
		return err
	}
	defer func() { err = errors.Join(err, c.frontier.Close()) }()

	if err := c.openChanges(ctx); err != nil {
		c.control.conclude(Broken)
		return err
	}

	// What has been produced is written and committed even when the caller's context has ended.
	detached := context.WithoutCancel(ctx)
	out := c.newCommitter()
	ending := scraper.Failed // also after a panic
	defer func() {
		// A sink that has failed to write may fail to close in the same words.
		if closing := c.closeSinks(detached, out, ending); err == nil || closing == nil || closing.Error() != err.Error() {
			err = errors.Join(err, closing)
		}
	}()

	if err = c.openSinks(ctx, out, sinks); err == nil {
		err = c.runSpider(ctx, detached, out)
	}
	switch {
	case err == nil:
		ending, err = c.judge().verdict(c.stats(), func() error { return out.sinks.check(detached, c.stats().found()) })
	case errors.Is(err, errLoopLeft):
		c.control.conclude(Stopped)
	case caller.Err() != nil && errors.Is(err, context.Cause(caller)):
		c.control.conclude(Cancelled)
		ending = stoppedEnding(c.stats())
	default:
		c.control.conclude(Broken)
	}
	return err
}

func (c *crawl) openFrontier(ctx context.Context) (err error) {
	c.job, err = c.frontier.Open(ctx, frontier.Options{
		Spider:     c.program.Name,
		Order:      c.config.order(),
		Pace:       c.chains.hosts.Pace,
		PerAddress: c.config.PerAddress,
		Gate:       c.config.Hosts.gate,
		Cookies:    c.chains.jars,
		Again:      c.config.Changes != nil,
		Revalidate: c.config.Cache.Mode == cache.Revalidate || c.config.Changes != nil,
		Retry:      leftByOutage,
		Logger:     c.log,
	})
	if err == nil {
		c.collector.restore(c.job)
		c.limits.restore(c.job)
	}
	if c.job.Durable {
		c.pipeline.unique = &uniqueKeys{frontier: c.frontier, shared: c.job.Shared, control: c.control, held: map[frontier.ID]*outputBuffer{}}
	}
	return err
}

func (c *crawl) openSinks(ctx context.Context, out *committer, sinks []scraper.Sink) error {
	job := scraper.Job{
		Spider:      c.program.Name,
		Started:     c.job.Started,
		Repeats:     c.job.Durable,
		Checkpoints: c.checkpoints(),
		Resumed:     c.job.Resumed,
		Incremental: c.job.Incremental || c.config.Changes != nil,
	}
	if c.job.Durable && c.job.Resumed { // an earlier process may have left no work, but sinks that still need closing
		if err := c.countPending(ctx); err != nil {
			return err
		}
		stats := c.stats()
		job.Finished = stats.Pending == 0 && stats.Requests()+stats.Items > 0 && !c.config.StayOpen
		if c.config.Changes == nil && !job.Finished {
			if err := changes.RefuseIfTracked(ctx, c.frontier, c.job); err != nil {
				return err
			}
		}
	}
	return out.open(ctx, sinks, job)
}

// closeSinks returns a [*LostError] if the items that a sink rejects only now are the first loss too many.
func (c *crawl) closeSinks(ctx context.Context, out *committer, ending scraper.Ending) error {
	reported := c.judge().losses(c.stats()) != nil
	if err := out.close(ctx, ending); err != nil {
		c.control.conclude(Broken)
		return err
	}
	if reported {
		return nil
	}
	return c.judge().losses(c.stats())
}

func (c *crawl) runSpider(ctx, detached context.Context, out *committer) (err error) {
	if _, err := c.frontier.Push(ctx, []frontier.Entry{startEntry()}); err != nil {
		return err
	}
	if err := c.countPending(ctx); err != nil {
		return err
	}
	if c.job.Resumed && c.backlog.pending() == 0 && !c.config.StayOpen {
		c.collector.noteNothingToDo()
		c.control.conclude(Finished)
		return nil
	}

	c.control.clock.setLimit(c.config.MaxTime, func() { c.control.stop(TimeLimit, limitTime) })
	steps := &startRuntime{}
	steps.services = c.services
	defer func() {
		closing := scraper.Try(func() error { return c.program.Close(c.program.Context(detached, steps)) })
		c.collector.addUncommitted(steps.take())
		if closing != nil {
			err = errors.Join(err, fmt.Errorf("close spider %s: %w", c.program.Name, redacted(closing)))
		}
	}()
	if err := c.openSpider(c.program.Context(ctx, steps)); err != nil {
		return err
	}

	var dispatcher sync.WaitGroup
	defer dispatcher.Wait()
	defer c.control.abort(nil) // the committer may have failed or panicked
	dispatcher.Go(func() {
		defer c.commits.close()
		c.newDispatcher().run(ctx)
	})
	committing, release := outlast(ctx, sinkTime)
	defer release()
	if err := out.loop(committing); err != nil && committing.Err() == nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.takeStock(ctx)
}

// outlast returns a context that ends a while after ctx, so that code that is stuck cannot hold a crawl that ends.
func outlast(ctx context.Context, by time.Duration) (_ context.Context, release func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer cancel()
		select {
		case <-ctx.Done():
			_ = sleepUntil(later, time.Now().Add(by)) // released early, or not
		case <-later.Done():
		}
	})
	return later, func() {
		cancel()
		watcher.Wait()
	}
}

// openSpider runs the open steps. A stop interrupts them, and that is no failure. Otherwise their context lasts as
// long as the crawl.
func (c *crawl) openSpider(ctx context.Context) error {
	ctx, interrupt := context.WithCancelCause(ctx)
	keep := context.AfterFunc(c.control.stopped, func() { interrupt(errDraining) })
	defer keep()
	opened := make(chan error, 1)
	go func() {
		err := errors.New("an open step called runtime.Goexit")
		defer func() { opened <- err }()
		err = scraper.Try(func() error { return c.program.Open(ctx) })
	}()
	patience, release := outlast(c.control.stopped, abandonTime)
	defer release()
	var err error
	select {
	case err = <-opened:
	case <-patience.Done():
		c.log.Warn("abandoned an open step that ignores its context")
	}
	if err == nil || errors.Is(context.Cause(ctx), errDraining) {
		return nil
	}
	return fmt.Errorf("open spider %s: %w", c.program.Name, redacted(err))
}

func (c *crawl) countPending(ctx context.Context) error {
	offer, err := c.frontier.Lease(ctx, 0)
	if err == nil {
		c.backlog.update(offer.Pending, false)
	}
	return err
}

// takeStock brings the counts up to date after the last commit.
func (c *crawl) takeStock(ctx context.Context) error {
	if err := c.countPending(ctx); err != nil {
		return err
	}
	// A limit that is reached with the last page has cut nothing off.
	reason, _, _ := c.control.state()
	if c.backlog.pending() == 0 && (reason.isLimit() || reason == Stopped) {
		// But a run with changes is unfinished until its sweep is done.
		if _, err := c.queueSweep(ctx); err != nil {
			return err
		}
		if err := c.countPending(ctx); err != nil {
			return err
		}
		if c.backlog.pending() == 0 && reason.isLimit() && !c.intake.open.Load() {
			c.control.conclude(Finished)
		}
	}
	return c.countAllWorkers(ctx)
}

func (c *crawl) countAllWorkers(ctx context.Context) error {
	if c.job.Shared != nil {
		tally, err := c.job.Shared.Tally(ctx)
		if err != nil {
			return err
		}
		c.collector.replace(tally)
	}
	return nil
}
