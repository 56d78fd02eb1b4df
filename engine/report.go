package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/trawl/trawl/internal/robots"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

// maxWarnings is how often one cause is logged as a warning. A dead host or a broken selector can fail a million
// pages alike, so the rest go to the debug level.
const maxWarnings = 10

// A reporter tells the log, the stats and the hooks what happens.
type reporter struct {
	log       *slog.Logger
	collector *collector
	hooks     *Hooks
	onError   func() // hears of each failure and loss, but for missing pages
}

func (r *reporter) reportFailure(failure *spider.Failure, cause cause, ofErrback error) {
	level := slog.LevelWarn
	if cause.isMissing() {
		level = slog.LevelDebug
	}
	r.reportAt(level, "request failed", cause.String(), failure)
	if ofErrback == nil && (!cause.isMissing() || cause.isDenied()) {
		r.onError()
	}
	if ofErrback != nil {
		r.report("errback failed", "errback", &spider.Failure{Request: failure.Request, Err: ofErrback})
	}
	r.hooks.failed(failure)
}

func (r *reporter) loseItem(from *spider.Request, value any, cause string, err error) {
	r.report("item lost", cause, &spider.Failure{Request: from, Err: err})
	r.hooks.dropped(value, err)
}

func (r *reporter) report(message, cause string, failure *spider.Failure) {
	r.reportAt(slog.LevelWarn, message, cause, failure)
	r.onError()
}

func (r *reporter) reportAt(level slog.Level, message, cause string, failure *spider.Failure) {
	times := r.collector.note(cause, redacted(failure))
	if times > maxWarnings {
		level = slog.LevelDebug
	}
	attrs := []slog.Attr{slog.Any("request", loggedRequest{failure.Request}), slog.Any("error", redacted(failure.Err))}
	if panicked, ok := errors.AsType[*scraper.PanicError](failure.Err); ok {
		attrs = append(attrs, slog.String("stack", string(panicked.Stack)))
	}
	if times == maxWarnings {
		attrs = append(attrs, slog.String("note", "more with this cause are counted, and logged at the debug level"))
	}
	r.log.LogAttrs(context.Background(), level, message, attrs...)
}

// A loggedRequest is a request without the secrets in its URL. It costs nothing at a level that is not logged.
type loggedRequest struct{ req *spider.Request }

func (r loggedRequest) LogValue() slog.Value {
	return slog.StringValue(weburl.HideSecrets(r.req.String()))
}

// redacted returns err, unless nil, with a text that is fit for logs and stats.
func redacted(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{err}
}

type redactedError struct{ error }

func (e redactedError) Error() string { return weburl.HideSecrets(e.error.Error()) }
func (e redactedError) Unwrap() error { return e.error }

// warnOfWithheldHeaders returns a function that warns, once, when a start request is redirected out of the reach of
// the crawl's headers. The whole crawl may then go on without them.
func (r *reporter) warnOfWithheldHeaders() func(*spider.Request) {
	var once sync.Once
	return func(req *spider.Request) {
		if req.Trail.Depth > 0 || len(req.Trail.Redirects) == 0 || req.AllowOffsite ||
			weburl.Split(req.Trail.Redirects[0]).Target == robots.Path {
			return
		}
		once.Do(func() {
			r.log.Warn("a start URL redirects to another origin, which does not get your headers; to send them, start there",
				"from", weburl.Origin(req.Trail.Redirects[0]), "to", weburl.Origin(req.URL))
		})
	}
}
