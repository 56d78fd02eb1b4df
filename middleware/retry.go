package middleware

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

// DefaultRetries is how many more tries a request gets after its first.
const DefaultRetries = 3

const (
	firstBackOff   = 500 * time.Millisecond
	longestBackOff = 30 * time.Second
)

// Retry requeues a request, up to retries times, after a passing network error, a status such as 503 that it does
// not accept, or a [*spider.RetryError]. When the tries have run out on a status, the response comes with a
// [*spider.StatusError].
func Retry(retries int) Download {
	return func(next Fetch) Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			res, err := next(ctx, req)
			if err == nil && req.Accepts(res.Status) || ctx.Err() != nil {
				return res, err
			}
			if err = afterFailure(req, res, err, retries); isRequeue(err) {
				closeStream(res)
				return nil, err
			}
			return res, err
		}
	}
}

func afterFailure(req *spider.Request, res *spider.Response, err error, retries int) error {
	if err == nil {
		wait, refused := refusal(res)
		if !refused && !transient(res.Status) {
			return nil
		}
		err = &spider.StatusError{Status: res.Status}
		if !refused && !repeatable(req, err) || wait > throttle.MaxWait {
			return err
		}
		return NextTry(req, retries, wait, err)
	}
	if asked, ok := errors.AsType[*spider.RetryError](err); ok {
		return NextTry(req, retries, asked.Wait, asked.Err)
	}
	if download, ok := errors.AsType[*spider.DownloadError](err); ok && download.Transient && repeatable(req, err) {
		if signalOf(err) == throttle.TimedOut {
			req = demoted(req) // pages that hang must not keep the slots from those that do not
		}
		return NextTry(req, retries, 0, err)
	}
	return err
}

// NextTry spends one of a request's retries. It returns a [*Requeue] for after wait or the back-off, whichever is
// longer, or else cause if no retry is left.
func NextTry(req *spider.Request, retries int, wait time.Duration, cause error) error {
	if req.Trail.Tries >= retries {
		if cause == nil {
			return errors.New("no try is left")
		}
		return cause
	}
	again := req.Clone()
	again.Trail.Tries++
	again.NotBefore = time.Now().Add(max(wait, backOff(req.Trail.Tries)))
	return &Requeue{Request: again, Reason: Retried, Err: cause}
}

// demoted returns a copy of req that goes behind its equals.
func demoted(req *spider.Request) *spider.Request {
	lower := *req
	lower.Priority = max(req.Priority, math.MinInt+1) - 1
	return &lower
}

// backOff doubles with each failed try, and adds up to as much again so that requests that failed together part.
func backOff(tries int) time.Duration {
	wait := min(firstBackOff<<min(tries, 10), longestBackOff)
	return wait + rand.N(wait)
}

// transient reports whether another try may get a better status.
func transient(status int) bool {
	switch status {
	case 408, 429, 500, 502, 503, 504, 522, 524:
		return true
	}
	return false
}

// repeatable reports whether a request that ended in err can be sent again without doing its work twice.
func repeatable(req *spider.Request, err error) bool {
	switch req.Method {
	case "", http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, http.MethodPut, http.MethodDelete:
		return true
	}
	download, ok := errors.AsType[*spider.DownloadError](err)
	return req.RetryUnsafe || ok && download.Unsent
}

func isRequeue(err error) bool {
	_, ok := errors.AsType[*Requeue](err)
	return ok
}

// closeStream frees a response that goes no further.
func closeStream(res *spider.Response) {
	if res != nil && res.Stream != nil {
		_ = res.Stream.Close() // it was only to be read
	}
}
