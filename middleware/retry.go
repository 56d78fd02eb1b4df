package middleware

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/trawl/trawl/middleware/internal/failure"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// DefaultRetries is how many more tries a request gets after its first.
const DefaultRetries = 3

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
				failure.Discard(res)
				return nil, err
			}
			return res, err
		}
	}
}

// RetryStatus goes inside [Retry]. It adds statuses to those that are retried, and takes others out. Neither holds for
// a status in a request's AcceptStatus, for robots.txt, or for what a page asks for in a browser.
func RetryStatus(also, never []int) (Download, error) {
	for _, status := range slices.Concat(also, never) {
		if status <= http.StatusOK || status > 599 || status/100 == 3 {
			return nil, fmt.Errorf("status %d is never retried; give one from 201 to 599 that is no redirect", status)
		} else if slices.Contains(also, status) && slices.Contains(never, status) {
			return nil, fmt.Errorf("status %d is both to be retried and not; drop one of the two", status)
		}
	}
	return func(next Fetch) Fetch {
		return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			res, err := next(ctx, req)
			_, inBrowser := hint.PageRequestOf(ctx)
			if err != nil || inBrowser || isRobotsFetch(req) || slices.Contains(req.AcceptStatus, res.Status) {
				return res, err
			}
			status := &spider.StatusError{Status: res.Status}
			switch again := slices.Contains(also, res.Status) && !failure.Transient(res.Status); {
			case again && !failure.Repeatable(req, nil):
				return res, notRepeated(req, status)
			case again:
				wait, _ := failure.Refusal(res)
				return res, spider.RetryAfter(min(wait, failure.MaxWait), status)
			case slices.Contains(never, res.Status) && !req.Accepts(res.Status):
				return res, status
			}
			return res, nil
		}
	}, nil
}

func afterFailure(req *spider.Request, res *spider.Response, err error, retries int) error {
	if err == nil {
		wait, refused := failure.Refusal(res)
		if !refused && !failure.Transient(res.Status) {
			return nil
		}
		err = &spider.StatusError{Status: res.Status}
		if wait > failure.MaxWait {
			return err
		} else if !refused && !failure.Repeatable(req, err) {
			return notRepeated(req, err)
		}
		return NextTry(req, retries, wait, err)
	}
	if asked, ok := errors.AsType[*spider.RetryError](err); ok {
		return NextTry(req, retries, asked.Wait, asked.Err)
	}
	if download, ok := errors.AsType[*spider.DownloadError](err); ok && download.Transient {
		if !failure.Repeatable(req, err) {
			return notRepeated(req, err)
		}
		if download.Cause == "timeout" && !download.Unsent {
			req = failure.Demoted(req) // pages that hang must not keep the slots from those that do not
		}
		return NextTry(req, retries, 0, err)
	}
	return err
}

func notRepeated(req *spider.Request, err error) error {
	return fmt.Errorf("%w; a %s that may have arrived is sent again only with Request.RetryUnsafe", err, req.Method)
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
	again.NotBefore = time.Now().Add(max(wait, failure.BackOff(req.Trail.Tries)))
	return &Requeue{Request: again, Reason: Retried, Err: cause}
}

func isRequeue(err error) bool {
	_, ok := errors.AsType[*Requeue](err)
	return ok
}
