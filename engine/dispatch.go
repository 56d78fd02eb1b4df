package engine

import (
	"context"
	"sync"
	"time"

	"github.com/trawl/trawl/engine/frontier"
)

// The dispatcher leases requests, and runs a visit for each on a goroutine.
type dispatcher struct {
	*reporter
	frontier   frontier.Frontier
	control    *control
	downloads  *downloads
	budget     *budget
	limits     *limits
	backlog    *backlog
	saturated  func() bool // the parsers have enough to do
	newStart   func(context.Context, frontier.Lease) *start
	newVisit   func(context.Context, frontier.Lease) *visit
	newSweep   func(context.Context, frontier.Lease) *sweep
	queueSweep func(context.Context) (bool, error)
	intake     *intake

	running sync.WaitGroup
	visits  sync.Map // those that are running, as keys
}

// run returns when the crawl has stopped, and the last visit has returned or is abandoned.
func (d *dispatcher) run(ctx context.Context) {
	visiting, interrupt := context.WithCancel(ctx)
	defer interrupt()
	starting, interruptStart := context.WithCancel(visiting)

	err := d.leaseUntilStopped(ctx, func(lease frontier.Lease) {
		if isSweep(lease.Entry) {
			d.running.Go(d.newSweep(starting, lease).run)
			return
		} else if isStart(lease.Entry) {
			d.running.Go(d.newStart(starting, lease).run)
			return
		}
		v := d.newVisit(visiting, lease)
		d.visits.Store(v, nil)
		d.running.Go(func() {
			defer d.visits.Delete(v)
			v.run()
		})
	})
	if err != nil {
		d.control.abort(err)
	}

	interruptStart()
	_, grace, _ := d.control.state()
	defer time.AfterFunc(grace, interrupt).Stop()
	if d.control.isStopping() {
		d.awaitOrAbandon()
	} else {
		d.running.Wait()
	}
}

// awaitOrAbandon leaves behind the code that ignores its context. Nothing more of its output is committed, and the
// frontier puts its request back when it closes, so a job resumes as it would after a crash.
func (d *dispatcher) awaitOrAbandon() {
	returned := make(chan struct{})
	go func() {
		d.running.Wait()
		close(returned)
	}()
	select {
	case <-returned:
		return
	case <-time.After(abandonTime):
	}
	d.log.Warn("abandoned code that ignores its context; its pages stay queued")
	for v := range d.visits.Range {
		v.(*visit).countPartial()
	}
}

func (d *dispatcher) leaseUntilStopped(ctx context.Context, visit func(frontier.Lease)) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for !d.control.isStopping() {
		room, saturated := 0, d.saturated()
		if !saturated {
			room = d.downloads.reserve(d.room())
		}
		offer, err := d.frontier.Lease(ctx, room)
		d.downloads.unreserve(room - len(offer.Leases))
		if err != nil {
			return err
		}
		d.backlog.update(offer.Pending, len(offer.Leases) < room)
		for _, lease := range offer.Leases {
			d.limits.leased()
			visit(lease)
		}

		// Idle is counted, not timed: the spider's start is an entry too, and pending until it is exhausted.
		if offer.Pending == 0 {
			if more, err := d.findMore(ctx); err != nil {
				return err
			} else if more {
				continue
			}
		}
		switch {
		case offer.Spent == countItems:
			d.control.stop(ItemLimit, limitTime)
		case d.limits.pagesSpent(offer.Spent == countPages):
			d.control.stop(PageLimit, drainTime)
		}

		if saturated { // nothing signals the end of a parse
			offer.Wait = linger
		}
		if timer.Stop(); offer.Wait > 0 {
			timer.Reset(offer.Wait)
		}
		select {
		case <-d.frontier.Wake():
		case <-d.control.changed:
		case <-timer.C:
		case added := <-d.intake.additions:
			if _, err := d.intake.storeWaiting(ctx, added); err != nil {
				return err
			}
		case <-d.control.stopped.Done():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// findMore is called when no entry is left. It queues what is still to come, or else finishes a crawl that is not to
// stay open.
func (d *dispatcher) findMore(ctx context.Context) (found bool, err error) {
	open := d.intake.open.Load()
	if found, err = d.intake.storeWaiting(ctx); found || err != nil || open {
		return found, err
	}
	if found, err = d.queueSweep(ctx); !found && err == nil {
		d.control.stop(Finished, drainTime)
	}
	return found, err
}

// room returns how many more downloads everything but the overall concurrency allows.
func (d *dispatcher) room() int {
	if _, _, paused := d.control.state(); paused || d.budget.spent() {
		return 0
	}
	return d.limits.pageRoom()
}
