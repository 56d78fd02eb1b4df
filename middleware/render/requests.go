package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// answer serves one of the page's requests.
func (v *visit) answer(e *fetch.EventRequestPaused) {
	var res *spider.Response
	reason := network.ErrorReasonFailed
	switch {
	case e.ResourceType == network.ResourceTypeDocument && e.FrameID == v.tab.frame:
		res, reason = v.document(e), network.ErrorReasonAborted // any other reason brings an error page
	case v.wants(e):
		res = v.resource(e)
	}
	if res == nil || do(v.ctx, v.tab.session, fetch.FulfillRequest, reply(e, res)) != nil {
		v.tab.refuse(e, reason)
	}
}

// reply leaves out what would change the browser's cookies: the jar has seen to that.
func reply(e *fetch.EventRequestPaused, res *spider.Response) fetch.FulfillRequestParams {
	header := without(res.Header, "Set-Cookie", "Clear-Site-Data", "Content-Encoding")
	header.Set("Content-Length", strconv.Itoa(len(res.Body)))
	params := fetch.FulfillRequestParams{
		RequestID: e.RequestID, Body: res.Body,
		ResponseCode: int64(res.Status), ResponsePhrase: cmp.Or(http.StatusText(res.Status), "Unknown"),
	}
	for name, values := range header {
		for _, value := range values {
			params.ResponseHeaders = append(params.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	return params
}

func (v *visit) wants(e *fetch.EventRequestPaused) bool {
	switch e.ResourceType {
	case network.ResourceTypeImage, network.ResourceTypeFont:
		return v.how.Media || v.how.Screenshot
	case network.ResourceTypeMedia, network.ResourceTypeTextTrack:
		return v.how.Media
	case network.ResourceTypePing, network.ResourceTypeCSPViolationReport, network.ResourceTypePrefetch,
		network.ResourceTypeManifest:
		return false // nothing on the page comes of these
	}
	accept, _ := e.Request.Headers["Accept"].(string)
	if accept == "text/event-stream" {
		v.warn(e.Request.URL, errors.New("event streams are not supported"))
		return false
	}
	return e.ResourceType != network.ResourceTypeOther || !strings.HasPrefix(accept, "image/") // the tab's icon
}

// document returns what the top frame is to show, or nil if that ends the visit.
//
// A script that sends the browser elsewhere has redirected the page, which the crawl follows as any redirect: within
// its scope, and to each page once. What a redirect cannot express stays in the tab: a reload, a form, a step's click.
func (v *visit) document(e *fetch.EventRequestPaused) *spider.Response {
	res, url := v.first, e.Request.URL
	switch n := v.documents.Add(1); {
	case n == 1:
	case !v.acted.Load() && n > middleware.DefaultRedirects:
		v.end(failure("too many redirects", "the page keeps loading itself"))
		return nil
	case !v.acted.Load() && e.Request.Method == http.MethodGet && url != weburl.Redact(v.first.URL):
		v.end(departure{url})
		return nil
	default:
		var err error
		if res, err = v.download(v.inTime, e); err != nil {
			v.end(failure(causeLeft, "the page went on to another: %v", err))
			return nil
		}
	}
	if err := v.tab.reconcile(v.ctx, url); err != nil {
		v.end(crash(err))
		return nil
	}
	v.arriving.Store(res)
	if !res.IsHTML() {
		return res
	}
	// The browser is not to guess at the type or the charset, nor to save the page as a file.
	kind, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	if kind != "application/xhtml+xml" {
		kind = "text/html"
	}
	header := without(res.Header, "Content-Disposition")
	header.Set("Content-Type", kind+"; charset="+res.Encoding())
	return &spider.Response{Status: res.Status, Header: header, Body: res.Body}
}

// resource returns nil if the page must do without.
func (v *visit) resource(e *fetch.EventRequestPaused) *spider.Response {
	ctx, onWire := hint.WatchWire(v.inTime)
	res, err := v.browser.assets.get(ctx, v.tab.profile.jar, e, func() (*spider.Response, error) {
		return v.download(ctx, e)
	})
	url := e.Request.URL
	switch {
	case v.ctx.Err() != nil:
	case err == nil && (res.Status >= http.StatusInternalServerError || res.Status == http.StatusTooManyRequests):
		v.warn(url, &spider.StatusError{Status: res.Status})
	case err == nil:
	case ctx.Err() == nil:
		v.warn(url, errors.Unwrap(err))
	case onWire.Load() || !isEssential(e) || weburl.Host(url) != weburl.Host(v.first.URL):
		v.warn(url, errors.New("no answer within the page's time-out"))
	default:
		v.starved(url)
	}
	return res
}

// starved fails a page that the crawl's own pace has kept from being whole.
func (v *visit) starved(url string) {
	err := failure(causeTimeout, "%s still waited for its host's turn after %v; lower --tabs, or %s",
		withoutQuery(url), v.how.Timeout, moreTime)
	err.Transient = true
	v.end(err)
}

func isEssential(e *fetch.EventRequestPaused) bool {
	return e.ResourceType == network.ResourceTypeScript || e.ResourceType == network.ResourceTypeXHR ||
		e.ResourceType == network.ResourceTypeFetch
}

// download fetches one hop. The browser follows redirects itself, since the origins on the way matter to it.
func (v *visit) download(ctx context.Context, e *fetch.EventRequestPaused) (*spider.Response, error) {
	url := e.Request.URL
	if err := v.tab.reconcile(ctx, url); err != nil {
		return nil, fmt.Errorf("cookies: %w", err)
	}
	req := spider.Request{
		URL: url, Method: e.Request.Method, Header: v.header(e), AcceptStatus: []int{301, 302, 303, 307, 308},
	}
	for _, part := range e.Request.PostDataEntries {
		req.Body = append(req.Body, part.Bytes...)
	}
	res, err := spider.Fetch(ctx, req)
	if _, unwanted := errors.AsType[*spider.StatusError](err); err != nil && (!unwanted || res == nil) {
		return nil, err
	}
	if len(res.Header["Set-Cookie"]) > 0 {
		if err := errors.Join(v.tab.reconcile(ctx, url), v.tab.reconcile(ctx, weburl.Redact(v.first.URL))); err != nil {
			return nil, fmt.Errorf("cookies: %w", err)
		}
	}
	return res, nil
}

// header returns what the browser would send, less what the crawl decides. The page's own request passes its header
// on to its origin.
func (v *visit) header(e *fetch.EventRequestPaused) http.Header {
	header := http.Header{}
	for name, value := range e.Request.Headers {
		if text, ok := value.(string); ok && !strings.HasPrefix(strings.ToLower(name), "sec-ch-ua") {
			header.Set(name, text)
		}
	}
	header = without(header, "Cookie", "User-Agent", "Accept-Encoding", "Accept-Language")
	if weburl.Origin(e.Request.URL) == weburl.Origin(v.first.URL) {
		for name, values := range v.first.Request.Header {
			name = http.CanonicalHeaderKey(name)
			if header[name] == nil && !strings.HasPrefix(name, "Content-") && !strings.HasPrefix(name, "If-") {
				header[name] = values
			}
		}
	}
	return header
}

// warn tells once for each host and cause that a page had to do without something.
func (v *visit) warn(url string, err error) {
	cause := err.Error()
	if download, ok := errors.AsType[*spider.DownloadError](err); ok {
		cause = download.Cause
	}
	if told, _ := v.browser.warned.ContainsOrAdd(weburl.Host(url)+" "+cause, struct{}{}); !told {
		v.browser.config.Logger.Warn("a rendered page may be incomplete",
			"page", v.first.Request.String(), "missing", withoutQuery(url), "error", err)
	}
}

// withoutQuery is for messages: scripts put tokens there.
func withoutQuery(url string) string {
	url, _, _ = strings.Cut(weburl.Redact(url), "?")
	return url
}
