package render

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// grace is how long a page has to finish after its time-out has cut off the requests that it can do without.
const grace = 5 * time.Second

// A visit is one page's stay in a tab.
type visit struct {
	browser *Browser
	tab     *tab
	first   *spider.Response // as the crawl has downloaded it
	how     spider.Render

	ctx      context.Context // ends with the visit, and has the reason as its cause
	end      context.CancelCauseFunc
	inTime   context.Context // ends earlier, at the time-out
	activity *activity
	requests sync.WaitGroup
	frames   *frames
	missing  missingSet
	captured *capture
	values   []*spider.Response // of the steps' scripts

	documents       atomic.Int64 // asked for in the top frame
	acted           atomic.Bool  // a step has done more than scroll
	posted          atomic.Bool  // and the page has then sent what must not be sent twice
	arriving, shown atomic.Pointer[spider.Response]
}

// A scriptRedirect ends the visit of a page whose script has sent the browser elsewhere.
type scriptRedirect struct{ url string }

func (scriptRedirect) Error() string { return "the page has left" }

func newVisit(b *Browser, t *tab, res *spider.Response, how spider.Render, captured *capture) *visit {
	return &visit{
		browser: b, tab: t, first: res, how: how, activity: newActivity(), frames: newFrames(t, res.URL), captured: captured,
	}
}

func sizeLimit(res *spider.Response) int64 {
	return cmp.Or(res.Request.MaxSize, middleware.DefaultMaxSize)
}

func (v *visit) run(ctx context.Context) (*spider.Response, error) {
	endless := failure(causeEndless, "the page was still running a script after %v", v.how.Timeout)
	limited, cancel := context.WithTimeoutCause(ctx, v.how.Timeout+grace, endless)
	defer cancel()
	v.ctx, v.end = context.WithCancelCause(limited)
	v.inTime, cancel = context.WithTimeout(v.ctx, v.how.Timeout)
	defer cancel()
	defer context.AfterFunc(v.tab.ctx, func() { v.end(crash(errors.New("Chromium has ended"))) })()

	v.tab.host(v)
	res, err := v.show()
	v.tab.host(nil)
	v.frames.release()
	if _, named := errors.AsType[*spider.DownloadError](err); err != nil && !named {
		err = crash(err)
	}
	err = cmp.Or(context.Cause(v.ctx), err)
	if missed, ok := v.missing.first(false); ok && errors.Is(err, endless) {
		err = missed.failure(ifNotNeeded)
	}
	if failed, ok := errors.AsType[*spider.DownloadError](err); ok && v.posted.Load() && !v.first.Request.RetryUnsafe {
		failed.Transient = false
	}
	v.end(nil)
	v.requests.Wait()

	if left, ok := errors.AsType[scriptRedirect](err); ok {
		res, err = &spider.Response{Status: http.StatusSeeOther, Header: http.Header{"Location": {left.url}}}, nil
	}
	ctx, cancel = context.WithTimeout(ctx, answerLimit)
	defer cancel()
	// A page that has failed may have renewed the session all the same.
	if failed := v.tab.mergeCookies(ctx, v.first.URL); failed != nil && err == nil {
		err = crash(failed)
	}
	if err != nil {
		return nil, err
	}
	return res, nil
}

func (v *visit) show() (*spider.Response, error) {
	address := page.NavigateParams{URL: weburl.Redact(v.first.URL), Referrer: v.first.Request.Trail.Referer}
	if v.how.Fragment != "" {
		address.URL += "#" + strings.TrimPrefix(v.how.Fragment, "#")
	}
	loaded, err := cdp.Call(v.ctx, v.tab.session, page.Navigate, address)
	if err != nil {
		return nil, err
	}
	if loaded.ErrorText != "" {
		return nil, failure(causeLeft, "the browser does not show the page: %s", loaded.ErrorText)
	}
	if err := v.wait(v.how.WaitFor); err != nil {
		return nil, err
	}
	for _, step := range v.how.Steps {
		if err := v.perform(step); err != nil {
			return nil, err
		}
	}
	return v.take()
}

// handleEvent gets the tab's events in order. It must not wait for the browser.
func (v *visit) handleEvent(event any) {
	switch e := event.(type) {
	case request:
		v.serve(e)
	case *network.EventRequestWillBeSent:
		if v.inTime.Err() == nil || v.isOwn(e.Request.URL, e.Type, e.FrameID) {
			v.activity.start(string(e.RequestID))
		}
	case *network.EventLoadingFinished:
		v.activity.end(string(e.RequestID))
	case *network.EventLoadingFailed:
		v.activity.end(string(e.RequestID))
	case *network.EventWebSocketCreated:
		socket := missingRequest{url: e.URL, err: errors.New("WebSockets are not supported"), fatal: sameSite(e.URL, v.first.URL)}
		v.missing.open(e.URL, socket)
		v.warn(socket)
	case *page.EventFrameAttached:
		v.frames.attach(e.FrameID, e.ParentFrameID)
	case *page.EventFrameDetached: // or it has moved to a process of its own
		v.activity.end(string(e.FrameID))
	case *page.EventFrameRequestedNavigation:
		v.activity.start(string(e.FrameID))
	case *page.EventFrameNavigated:
		v.activity.end(string(e.Frame.ID))
		if e.Frame.ID == v.tab.frame {
			v.shown.Store(v.arriving.Load())
		}
	case *inspector.EventTargetCrashed:
		v.end(crash(errors.New("the page's tab has died")))
	}
}

// take returns the page as it is now.
func (v *visit) take() (*spider.Response, error) {
	limit := sizeLimit(v.first)
	taken, err := ask[struct {
		Markup, URL, Type string
		TooLarge          bool
	}](v.ctx, v.tab, "take", limit)
	if err != nil {
		return nil, err
	}
	if taken.TooLarge {
		return nil, failure(causeTooLarge, "the rendered page is over %d bytes; raise the request's MaxSize", limit)
	}
	url, err := weburl.Resolve("", taken.URL)
	if err != nil {
		return nil, failure(causeLeft, "the page has gone to %.100s", taken.URL)
	}
	shown := cmp.Or(v.shown.Load(), v.first)
	res := &spider.Response{
		Request: v.first.Request, URL: url, Status: shown.Status, Body: []byte(taken.Markup),
		Header:  without(shown.Header, "Content-Length", "Etag", "Last-Modified"), // they describe the source
		Address: shown.Address, Cached: shown.Cached, Unrendered: v.first, Values: v.values,
	}
	if taken.Type != "application/xhtml+xml" {
		taken.Type = "text/html"
	}
	res.Header.Set("Content-Type", taken.Type+"; charset=utf-8")
	if res.Captured, err = v.captured.taken(); err == nil && v.how.Screenshot {
		res.Screenshot, err = v.screenshot()
	}
	return res, err
}

// screenshot draws the whole page, or the top of a very long one.
func (v *visit) screenshot() ([]byte, error) {
	const longestSide = 16384
	layout, err := cdp.Call(v.ctx, v.tab.session, page.GetLayoutMetrics, cdp.Empty{})
	if err != nil {
		return nil, err
	}
	shot, err := cdp.Call(v.ctx, v.tab.session, page.CaptureScreenshot, page.CaptureScreenshotParams{
		CaptureBeyondViewport: new(true),
		Clip: &page.Viewport{
			Width:  float64(layout.CSSLayoutViewport.ClientWidth),
			Height: min(layout.CSSContentSize.Height, longestSide),
			Scale:  1,
		},
	})
	return shot.Data, err
}

func without(header http.Header, names ...string) http.Header {
	rest := make(http.Header, len(header))
	maps.Copy(rest, header)
	for _, name := range names {
		rest.Del(name)
	}
	return rest
}
