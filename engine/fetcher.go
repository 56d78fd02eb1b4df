package engine

import (
	"context"
	"errors"
	"time"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/session"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// A fetcher takes requests through the download middleware, within their hosts' limits and the crawl's.
type fetcher struct {
	chain     middleware.Fetch
	frontier  frontier.Frontier
	hosts     *throttle.Hosts
	downloads *downloads
	budget    *budget
	control   *control
	collector *collector
	sessions  *session.Pool // nil if there is none
}

// download calls the chain once, and has freed the slot when it returns. The caller refunds the bytes to the budget.
func (f *fetcher) download(ctx context.Context, req *spider.Request, s *slot) (res *spider.Response, bytes int64, err error) {
	ctx, t := beginTransfer(ctx, s)
	if f.sessions != nil {
		ctx, req = f.sessions.Assign(ctx, req)
	}
	err = scraper.Try(func() (err error) {
		res, err = f.chain(ctx, req)
		return err
	})
	t.hold(nil)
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

// await does for [spider.Fetch] what the frontier does for a queued request: it waits, and tries again. It needs
// neither an item slot nor the budget, so whoever holds those can call it.
func (f *fetcher) await(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	releaseSlot(ctx)        // if download middleware is the caller, this fetch may need its slot
	req.AllowOffsite = true // the scope is for links; this page was asked for by name
	for {
		if err := errors.Join(sleepUntil(ctx, req.NotBefore), f.control.awaitResume(ctx)); err != nil {
			return nil, ctx.Err()
		}
		s, err := f.awaitSlot(ctx, weburl.Host(req.URL))
		if err != nil {
			return nil, err
		}
		res, bytes, err := f.download(ctx, req, s)
		f.budget.refund(bytes)
		if again, ok := errors.AsType[*middleware.Requeue](err); ok {
			f.collector.add(frontier.Tally{{Name: countRequeued, Cause: string(again.Reason)}: 1})
			req = again.Request
			continue
		}
		if err == nil && !req.Accepts(res.Status) {
			err = &spider.StatusError{Status: res.Status}
		}
		if err != nil {
			return res, awaitedError{err}
		}
		f.collector.add(frontier.Tally{{Name: countAwaited}: 1, {Name: countBytes}: bytes})
		return res, nil
	}
}

// An awaitedError is the error of an awaited fetch. A callback that returns it has failed, even if that fetch was
// only skipped or missing.
type awaitedError struct{ error }

func (e awaitedError) Unwrap() error { return e.error }

func sleepUntil(ctx context.Context, moment time.Time) error {
	if wait := time.Until(moment); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
