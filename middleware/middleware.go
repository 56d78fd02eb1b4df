// Package middleware wraps the two steps of a request's way: the download and the callback.
//
// Middleware has the shape of an [net/http.RoundTripper] wrapper. The first in a slice is the outermost. The engine
// puts the defaults of this package in place; a crawl's own go outside them.
package middleware

import (
	"context"
	"iter"
	"slices"

	"github.com/trawl/trawl/spider"
)

// Fetch downloads one request. It is called from many goroutines and must not change req: pass on a clone instead.
// It may return a response together with an error, which the errback then sees.
//
// A Fetch never sleeps. To wait, or to go elsewhere, it returns a [*Requeue].
//
// Whatever URL it passes on, the callback's response has the spider's URL, or where that was redirected to.
type Fetch func(ctx context.Context, req *spider.Request) (*spider.Response, error)

// Parse runs a response's callback. It is called from many goroutines.
type Parse func(ctx context.Context, res *spider.Response) iter.Seq2[spider.Output, error]

// Download is middleware around a download.
type Download func(next Fetch) Fetch

// Spider is middleware around a callback.
type Spider func(next Parse) Parse

// Chain wraps step in middleware, the first outermost.
func Chain[Step any, Middleware ~func(Step) Step](step Step, middleware ...Middleware) Step {
	for _, wrap := range slices.Backward(middleware) {
		step = wrap(step)
	}
	return step
}

// A Requeue is the error with which a [Fetch] hands its request back to the frontier, changed or not: for another
// try, a redirect's next hop, or because the host must wait. It is still the same request, so it passes the
// duplicate filter and has no outcome yet. It goes through all middleware again, no earlier than its NotBefore.
//
// One from a crawl's own middleware is limited, unless its request has a later NotBefore: it goes again at once, then
// after 0.1 s, doubling, and after 10 it fails as "too many requeues". Moving a request to another session makes no
// page new to the duplicate filter.
type Requeue struct {
	Request *spider.Request
	Reason  Reason
	Err     error // what went wrong, if anything, or the status of a redirect
}

// A Reason is why a request was requeued, as counted in the stats.
type Reason string

// The reasons of the built-in middleware.
const (
	Retried    Reason = "retry"    // a try failed
	Refused    Reason = "refused"  // the host asked to come back later
	Redirected Reason = "redirect" // the page is elsewhere
	Held       Reason = "held"     // nothing went wrong, but something else comes first, such as robots.txt
)

func (r *Requeue) Error() string { return "requeued: " + string(r.Reason) }
