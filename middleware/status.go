package middleware

import (
	"context"
	"iter"

	"github.com/trawl/trawl/spider"
)

// Status is [Spider] middleware that gives a [*spider.StatusError], in place of running the callback, for a response
// whose status the request does not accept.
func Status(next Parse) Parse {
	return func(ctx context.Context, res *spider.Response) iter.Seq2[spider.Output, error] {
		if res.Request.Accepts(res.Status) {
			return next(ctx, res)
		}
		return func(yield func(spider.Output, error) bool) {
			yield(spider.Output{}, &spider.StatusError{Status: res.Status})
		}
	}
}
