package engine

import (
	"context"
	"errors"
	"log/slog"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// An outcome is what the first error of a scrape made of it. Without an error, the request is parsed.
type outcome struct {
	phase   phase
	status  int // of the response that went to the callback
	decided bool

	putBack bool                // the crawl is stopping
	stopped bool                // by this request's own spider.Stop
	requeue *middleware.Requeue // it is to be tried again, or elsewhere
	skip    string
	failure *spider.Failure
	errback error // the errback's own

	interrupted bool // some output was not delivered
}

// decide sorts the errors that steer the crawl from real failures, which it returns.
func (s *scrape) decide(err error) *spider.Failure {
	o := &s.outcome
	if o.decided {
		s.log.Warn("further error", "request", loggedRequest{s.lease.Request}, "error", redacted(err))
		return nil
	}
	o.decided = true
	if s.ctx.Err() != nil || errors.Is(err, errLimit) {
		o.putBack = true
	} else if _, ok := errors.AsType[*spider.StopError](err); ok {
		s.output.allowDrain()
		s.control.obeys(err)
		o.stopped, o.putBack = true, o.phase == inDownload
	} else if skip, ok := ownError[*spider.SkipError](err); ok {
		o.skip = skip.Reason
	} else if o.requeue, err = s.requeueFor(err); o.requeue == nil {
		o.failure = &spider.Failure{Request: s.lease.Request, Err: err}
		s.ordinals.beginErrback()
		s.output.keepTogether()
	}
	return o.failure
}

// requeueFor returns the next try that err asks for, or else the error to fail with.
func (s *scrape) requeueFor(err error) (*middleware.Requeue, error) {
	req, next := s.lease.Request, err
	if retry, ok := errors.AsType[*spider.RetryError](err); ok {
		next = middleware.NextTry(req, s.retries, retry.Wait, retry.Err)
	} else if s.outcome.phase != inDownload { // that of download middleware is limited where it is made
		next = limitRequeues(req, err)
		err = next
	}
	requeue, _ := errors.AsType[*middleware.Requeue](next)
	return requeue, err
}

// unfinished reports whether the request goes back to the frontier as it is, to be taken up where it was left.
func (s *scrape) unfinished() bool {
	return s.outcome.putBack || s.outcome.interrupted && !s.ordinals.reachedErrback()
}

// settle records the request's one outcome, or hands it back to the frontier. It is the last act of a scrape, and
// calls count with the last batch once that has its step.
func (s *scrape) settle(count func(*batch)) {
	page := s.recordPage()
	s.cancel()
	o, req := &s.outcome, s.lease.Request
	var record func(*batch)
	switch {
	case s.unfinished():
		record = func(b *batch) { b.Step, b.Request = frontier.Requeued, req }
	case o.requeue != nil:
		record = s.requeued(o.requeue)
	case o.skip != "":
		s.hooks.skipped(req, o.skip)
		record = func(b *batch) {
			b.Step = frontier.Skipped
			b.count(frontier.CountSkipped, o.skip)
		}
	case o.failure != nil:
		record = s.failed(o.failure)
	default:
		record = func(b *batch) { b.Step, b.Items, b.Links = frontier.Parsed, s.items, s.links }
	}
	s.output.close(func(b *batch) {
		record(b)
		b.saveAll(page)
		count(b)
	})
}

func (s *scrape) requeued(requeue *middleware.Requeue) func(*batch) {
	req, again := s.lease.Request, requeue.Request
	if s.log.Enabled(context.Background(), slog.LevelDebug) {
		s.logRequeue(requeue)
	}
	if again.Session != req.Session && again.Trail.FirstSession == nil {
		again = again.Clone()
		again.Trail.FirstSession = new(req.Session)
	}
	return func(b *batch) {
		b.Step, b.Request = frontier.Requeued, again
		if s.outcome.phase != inDownload {
			b.Progress = afresh(b.Progress)
		}
		b.count(countRequeued, string(requeue.Reason))
	}
}

func (s *scrape) logRequeue(requeue *middleware.Requeue) {
	attrs := []any{"request", loggedRequest{s.lease.Request}, "reason", requeue.Reason}
	if status, ok := errors.AsType[*spider.StatusError](requeue.Err); ok && requeue.Reason == middleware.Redirected {
		attrs = append(attrs, "status", status.Status)
	} else if requeue.Err != nil {
		attrs = append(attrs, "error", redacted(requeue.Err))
	}
	if requeue.Request.URL != s.lease.Request.URL {
		attrs = append(attrs, "to", loggedRequest{requeue.Request})
	}
	s.log.Debug("requeued", attrs...)
}

func (s *scrape) failed(failure *spider.Failure) func(*batch) {
	cause := causeOf(failure.Err, s.outcome.phase)
	s.reportFailure(failure, cause, s.outcome.errback)
	return func(b *batch) {
		b.Step, b.Cause, b.Detail = frontier.Failed, cause.String(), redacted(failure.Err).Error()
		b.count(frontier.CountFailed, b.Cause)
		if s.outcome.errback != nil && cause.isMissing() {
			b.count(countLostItems, "errback")
		}
	}
}
