package middleware

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/trawl/trawl/spider"
)

// A Renderer runs a downloaded page in a browser. Package render has one.
type Renderer interface {
	// Tabs returns how many pages it works on at once.
	Tabs() int
	// Render returns the page as its scripts leave it, or a redirect if they go elsewhere. It downloads only by
	// [spider.Fetch], and does not change res.
	Render(ctx context.Context, res *spider.Response, how spider.Render) (*spider.Response, error)
}

type wireKey struct{}

// WatchWire returns a context for one request of a page in a browser. If that context ends first, wasOnWire tells a
// request that the server has left unanswered from one that was still waiting for its turn.
func WatchWire(ctx context.Context) (_ context.Context, wasOnWire func() bool) {
	onWire := new(atomic.Bool)
	return context.WithValue(ctx, wireKey{}, onWire), onWire.Load
}

// isPartOfPage reports whether res is a script or the like for a page in a browser, and no refusal. It lacks the
// signs of a log-in that a spider looks for on whole pages.
func isPartOfPage(ctx context.Context, res *spider.Response) bool {
	return ctx.Value(wireKey{}) != nil && res.Status != http.StatusUnauthorized
}

// ReportWire is [Download] middleware that informs [WatchWire]. It stands below all that waits.
func ReportWire(next Fetch) Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		if onWire, ok := ctx.Value(wireKey{}).(*atomic.Bool); ok {
			defer func() { onWire.Store(ctx.Err() != nil) }()
		}
		return next(ctx, req)
	}
}
