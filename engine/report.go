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

func (c *crawl) reportFailure(failure *spider.Failure, cause string, ofErrback error) {
	c.report("request failed", cause, failure)
	if ofErrback != nil {
		c.report("errback failed", "errback", &spider.Failure{Request: failure.Request, Err: ofErrback})
	}
	c.config.Hooks.failed(failure)
}

func (c *crawl) loseItem(from *spider.Request, value any, cause string, err error) {
	c.report("item lost", cause, &spider.Failure{Request: from, Err: err})
	c.config.Hooks.dropped(value, err)
}

func (c *crawl) report(message, cause string, failure *spider.Failure) {
	level, times := slog.LevelWarn, c.ledger.note(cause, discreet(failure))
	if isMissing(cause) || times > maxWarnings {
		level = slog.LevelDebug
	}
	attrs := []slog.Attr{slog.Any("request", loggedRequest{failure.Request}), slog.Any("error", discreet(failure.Err))}
	if panicked, ok := errors.AsType[*scraper.PanicError](failure.Err); ok {
		attrs = append(attrs, slog.String("stack", string(panicked.Stack)))
	}
	if times == maxWarnings {
		attrs = append(attrs, slog.String("note", "more with this cause are counted, and logged at the debug level"))
	}
	c.log.LogAttrs(context.Background(), level, message, attrs...)
}

// A loggedRequest is a request without the secrets in its URL. It costs nothing at a level that is not logged.
type loggedRequest struct{ req *spider.Request }

func (r loggedRequest) LogValue() slog.Value {
	return slog.StringValue(weburl.HideSecrets(r.req.String()))
}

// discreet returns err, unless nil, with a text that is fit for logs and stats.
func discreet(err error) error {
	if err == nil {
		return nil
	}
	return discreetError{err}
}

type discreetError struct{ error }

func (e discreetError) Error() string { return weburl.HideSecrets(e.error.Error()) }
func (e discreetError) Unwrap() error { return e.error }

// warnOfWithheldHeaders returns a function that warns, once, when a start request is redirected out of the reach of
// the crawl's headers. The whole crawl may then go on without them.
func (c *crawl) warnOfWithheldHeaders() func(*spider.Request) {
	var once sync.Once
	return func(req *spider.Request) {
		if req.Trail.Depth > 0 || len(req.Trail.Redirects) == 0 || req.AllowOffsite ||
			weburl.Split(req.Trail.Redirects[0]).Target == robots.Path {
			return
		}
		once.Do(func() {
			c.log.Warn("a start URL redirects to another origin, which does not get your headers; to send them, start there",
				"from", weburl.Origin(req.Trail.Redirects[0]), "to", weburl.Origin(req.URL))
		})
	}
}
