package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/wake"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// ErrEnded is the error of [Engine.Add] on a crawl that has ended or is stopping.
var ErrEnded = errors.New("the crawl has ended; to keep one open for more, set Config.StayOpen")

// Add gives the crawl a start request for one of the spider's callbacks, or for the first if that is nil. It returns
// nil once the request is stored: a durable job then has it after any crash, so a queue's message can be acknowledged.
// A request that the run has seen is passed over, and that is no error, so adding one again is safe.
//
// It waits until Run has opened the crawl. If ctx ends first, the request may be stored all the same.
func (e *Engine[T]) Add(ctx context.Context, req spider.Request, callback any) error {
	prepared, err := e.crawl.program.Request(req, callback)
	if err == nil {
		prepared.Trail.StartOrigin = weburl.Origin(prepared.URL)
		err = e.crawl.intake.add(ctx, prepared)
	}
	if err != nil {
		return fmt.Errorf("add %s: %w", weburl.HideSecrets(req.String()), err)
	}
	return nil
}

// Drain lets a crawl with [Config.StayOpen] finish once it has nothing left to do. It does not wait for that.
func (e *Engine[T]) Drain() {
	e.crawl.intake.open.Store(false)
	wake.Send(e.crawl.control.changed)
}

// maxAdditions is the most requests that share one commit.
const maxAdditions = 1024

// An intake hands added requests to the dispatcher. Since that also decides when the crawl has finished, none can be
// stored just too late.
type intake struct {
	*reporter
	frontier *fencedFrontier
	filter   *requestFilter
	control  *control

	open      atomic.Bool
	additions chan addition
}

type addition struct {
	req    *spider.Request
	stored chan error
}

func (in *intake) add(ctx context.Context, req *spider.Request) error {
	a := addition{req, make(chan error, 1)}
	select {
	case in.additions <- a:
	case <-in.control.stopped.Done():
		return ErrEnded
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	select {
	case err := <-a.stored:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// storeWaiting stores the given additions and all that wait, in one commit, and reports whether there were any.
func (in *intake) storeWaiting(ctx context.Context, all ...addition) (stored bool, err error) {
	for waiting := true; waiting && len(all) < maxAdditions; {
		select {
		case a := <-in.additions:
			all = append(all, a)
		default:
			waiting = false
		}
	}
	if len(all) == 0 {
		return false, nil
	}
	err = scraper.Try(func() error { return in.store(ctx, all) }) // the spider's key function may panic
	for _, a := range all {
		a.stored <- err
	}
	return true, err
}

func (in *intake) store(ctx context.Context, all []addition) error {
	entries := make([]frontier.Entry, len(all))
	for i, a := range all {
		if entries[i] = (frontier.Entry{ID: in.filter.identify(a.req), Request: a.req}); a.req.AllowDuplicate {
			_, _ = rand.Read(entries[i].ID[:]) // never fails
		}
	}
	verdicts, err := in.frontier.Push(ctx, entries)
	if err != nil {
		return err
	}
	var b batch
	b.countPushed(in.hooks, entries, verdicts)
	if err := in.frontier.Commit(ctx, frontier.Checkpoint{Tally: b.Tally}); err != nil {
		return err
	}
	in.collector.add(b.Tally)
	return nil
}
