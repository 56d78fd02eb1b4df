// Package render runs downloaded pages in headless Chromium.
//
// The browser has no network of its own. It is handed a page that the crawl has downloaded, and whatever that page
// asks for is fetched by [spider.Fetch], under the crawl's robots.txt, limits, proxy and address guard. Such a
// request carries the cookies that the browser chooses, and the crawl's credentials only within the page's origin.
//
// Pages are read from an isolated world, so it does not matter which globals their scripts replace. Scripts, styles,
// images and fonts are kept for 10 minutes for each session, within 64 MiB. Web storage is lost in a crash, or when
// many other sessions have had their turn. At the time-out, requests to other sites are cut off, and the page has 5 s
// more for its own.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"runtime"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// Config is the settings of a [Browser]. The zero value is the defaults.
type Config struct {
	Path    string        // Chromium's program; looked for on PATH if empty
	Tabs    int           // pages at once; two for each CPU, from 4 to 16
	Timeout time.Duration // for a page once it has a tab; 30 s
	Logger  *slog.Logger  // hears of what pages did without, and of a missing sandbox; silent if nil
}

// A Browser is a [middleware.Renderer]. It starts Chromium on first need, and again after a crash. Any number of
// crawls may use it at once: they share its tabs, and see nothing of each other.
type Browser struct {
	config Config
	pool   *pool
	assets *assets
	warned *lru.Cache[string, struct{}]
}

var _ middleware.Renderer = (*Browser)(nil)

// New returns a browser, or an error if Chromium is not installed. The caller closes it.
func New(config Config) (*Browser, error) {
	if config.Tabs < 0 || config.Timeout < 0 {
		return nil, errors.New("render.Config has a negative Tabs or Timeout; leave it zero for the default")
	}
	program, err := find(config.Path)
	if err != nil {
		return nil, err
	}
	config.Tabs = cmp.Or(config.Tabs, min(max(2*runtime.GOMAXPROCS(0), 4), 16))
	config.Timeout = cmp.Or(config.Timeout, 30*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	warned, _ := lru.New[string, struct{}](1024) // fails only for a size below 1
	return &Browser{config: config, pool: newPool(program, config.Tabs, config.Logger), assets: newAssets(), warned: warned}, nil
}

// Tabs returns how many pages it works on at once.
func (b *Browser) Tabs() int { return b.config.Tabs }

// Render returns the page as its scripts leave it, in UTF-8, or a redirect if they go elsewhere.
func (b *Browser) Render(ctx context.Context, res *spider.Response, how spider.Render) (*spider.Response, error) {
	captured := &capture{room: sizeLimit(res)}
	if how.Capture != "" {
		var err error
		if captured.urls, err = regexp.Compile(how.Capture); err != nil {
			return nil, failure(causeSelector, "Render.Capture: %v", err)
		}
	}
	session, err := spider.Cookies(ctx, res.Request.Session)
	if err != nil {
		return nil, err
	}
	jar, ok := session.(cookieJar)
	if !ok {
		return nil, failure(causeStart, "only an engine's crawl can render pages")
	}
	t, err := b.pool.acquire(ctx, jar)
	if err != nil {
		return nil, err
	}
	reusable := false
	defer func() { b.pool.release(t, reusable) }()

	how.Timeout = cmp.Or(how.Timeout, b.config.Timeout)
	rendered, err := newVisit(b, t, res, how, captured).run(ctx)
	reusable = err == nil && t.empty(ctx) == nil
	return rendered, err
}

// Close ends Chromium and removes its files. Pages that are in it fail.
func (b *Browser) Close() error { return b.pool.close() }

// The causes that failures are counted under.
const (
	causeStart      = "no browser"
	causeCrash      = "browser crashed"
	causeTimeout    = "render timeout"
	causeEndless    = "endless script"
	causeSelector   = "bad selector"
	causeStep       = "bad step"
	causeTooLarge   = "too large"
	causeLeft       = "bad navigation"
	causeIncomplete = "incomplete page"
)

func failure(cause, format string, args ...any) *spider.DownloadError {
	return &spider.DownloadError{Cause: cause, Err: fmt.Errorf(format, args...)}
}

// crash keeps only the text of err, which may wrap a cancellation that is not the crawl's.
func crash(err error) *spider.DownloadError {
	return &spider.DownloadError{Cause: causeCrash, Err: errors.New(err.Error()), Transient: true}
}
