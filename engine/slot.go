package engine

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// A slot is the right to one download: a slot of its host, and a place within the overall concurrency.
type slot struct {
	frontier.Slot
	crawl *crawl
	used  bool
}

// leasedSlot wraps a lease's slot, for which the dispatcher has reserved the place.
func (c *crawl) leasedSlot(s frontier.Slot) *slot { return &slot{Slot: s, crawl: c} }

// awaitSlot takes the host's slot first. Whoever holds a place then has both and waits for nothing, so there is no cycle.
func (c *crawl) awaitSlot(ctx context.Context, host string) (*slot, error) {
	permit, err := c.frontier.Permit(ctx, host)
	if err != nil {
		return nil, err
	}
	if err := c.downloads.acquire(ctx); err != nil {
		c.frontier.Finish(permit, c.chains.hosts.Pace(host), false)
		return nil, err
	}
	return &slot{Slot: permit, crawl: c}, nil
}

func (s *slot) free() {
	if s != nil {
		s.crawl.frontier.Finish(s.Slot, s.crawl.chains.hosts.Pace(s.Host), s.used)
		s.crawl.downloads.release()
	}
}

// A transfer is one call of the download chain. Its slot stays parked until the whole chain has returned, so that
// what middleware learns from the response, such as a Crawl-delay, is in force before the host's next download.
type transfer struct {
	parked atomic.Pointer[slot]
	bytes  atomic.Int64 // charged to the budget
}

type transferKey struct{}

func transferOf(ctx context.Context) *transfer {
	t, _ := ctx.Value(transferKey{}).(*transfer)
	return t
}

// download takes a request through the chain, with a slot if it has one already. The caller refunds the bytes.
func (c *crawl) download(ctx context.Context, req *spider.Request, s *slot) (res *spider.Response, bytes int64, err error) {
	t := new(transfer)
	t.parked.Store(s)
	err = scraper.Try(func() (err error) {
		res, err = c.chains.fetch(context.WithValue(ctx, transferKey{}, t), req)
		return err
	})
	t.parked.Swap(nil).free()
	switch {
	case res != nil:
		res.Request = req // not a middleware's copy, with credentials in it
		if res.URL == "" {
			res.URL = req.URL
		}
	case err == nil:
		err = errors.New("download middleware returned neither a response nor an error")
	}
	return res, t.bytes.Load(), err
}

// withinLimits is the layer of the download chain below which a request reaches its host. Middleware above it may
// call down any number of times, for any URL, and each time the host's limits hold.
func (c *crawl) withinLimits(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (res *spider.Response, err error) {
		t := transferOf(ctx)
		if t == nil {
			return nil, errors.New("download middleware must pass on its context, or one derived from it")
		}
		s, host := t.parked.Swap(nil), weburl.Host(req.URL)
		if s == nil || s.used || s.Host != host {
			s.free()
			if s, err = c.awaitSlot(ctx, host); err != nil {
				return nil, err
			}
		}
		s.used = true
		defer func() { t.parked.Swap(s).free() }()
		return next(ctx, req)
	}
}

// meter charges a body to the budget as it arrives.
func (c *crawl) meter(ctx context.Context, n int) {
	transferOf(ctx).bytes.Add(int64(n))
	c.budget.charge(int64(n))
}
