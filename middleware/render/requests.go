package render

import (
	"cmp"
	"context"
	"errors"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// A request is one that the browser has paused, with the session that can answer it.
type request struct {
	*fetch.EventRequestPaused
	session cdp.Session
}

func (r request) field(name string) string {
	value, _ := r.Request.Headers[name].(string)
	return value
}

func (r request) body() (body []byte) {
	for _, part := range r.Request.PostDataEntries {
		body = append(body, part.Bytes...)
	}
	return body
}

func (r request) refuse(ctx context.Context, reason network.ErrorReason) {
	// This fails if the page no longer waits for an answer.
	_ = do(ctx, r.session, fetch.FailRequest, fetch.FailRequestParams{RequestID: r.RequestID, ErrorReason: reason})
}

// serve answers one of the page's requests in the background.
func (v *visit) serve(r request) {
	id, own := string(r.NetworkID), v.isOwn(r.Request.URL, r.ResourceType, r.FrameID)
	crossOrigin := v.frames.isCrossOrigin(r)
	// The tab hears nothing more of a frame that has moved to another process.
	unreported := r.session != v.tab.session || r.ResourceType == network.ResourceTypeDocument && crossOrigin
	if own && v.acted.Load() && (r.Request.Method == http.MethodPost || r.Request.Method == http.MethodPatch) {
		v.posted.Store(true)
	}
	served, keep := func() {}, v.captured.expect(r)
	if own || v.inTime.Err() == nil {
		served = v.activity.serve(id)
	}
	v.requests.Go(func() {
		defer served()
		var res *spider.Response
		reason := network.ErrorReasonFailed
		switch {
		case r.ResourceType == network.ResourceTypeDocument && r.FrameID == v.tab.frame:
			res, reason = v.document(r, crossOrigin), network.ErrorReasonAborted // any other brings an error page
		case v.wants(r):
			res = v.resource(r, crossOrigin, own)
			keep(res)
		}
		if res == nil || do(v.ctx, r.session, fetch.FulfillRequest, reply(r, res)) != nil {
			r.refuse(v.tab.ctx, reason)
		} else if own && res.Header.Get("Set-Cookie") != "" { // the crawl's other downloads may need it at once
			_ = v.tab.mergeCookies(v.ctx, v.first.URL) // or else the merge at the page's end sees to it
		}
		if unreported {
			v.activity.end(id)
		}
	})
}

// closedRoot matches the markup of a closed shadow root, which is opened as page.js opens those of scripts.
var closedRoot = regexp.MustCompile(`(?i)(<template\s[^<>]*\bshadowrootmode\s*=\s*["']?)closed`)

func reply(r request, res *spider.Response) fetch.FulfillRequestParams {
	body := res.Body
	if r.ResourceType == network.ResourceTypeDocument {
		body = closedRoot.ReplaceAll(body, []byte("${1}open"))
	}
	header := without(res.Header, "Clear-Site-Data", "Content-Encoding")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	params := fetch.FulfillRequestParams{
		RequestID: r.RequestID, Body: body,
		ResponseCode: int64(res.Status), ResponsePhrase: cmp.Or(http.StatusText(res.Status), "Unknown"),
	}
	for name, values := range header {
		for _, value := range values {
			params.ResponseHeaders = append(params.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	return params
}

func (v *visit) wants(r request) bool {
	switch r.ResourceType {
	case network.ResourceTypeImage, network.ResourceTypeFont:
		return v.how.Media || v.how.Screenshot
	case network.ResourceTypeMedia, network.ResourceTypeTextTrack:
		return v.how.Media
	case network.ResourceTypePing, network.ResourceTypeCSPViolationReport, network.ResourceTypePrefetch,
		network.ResourceTypeManifest:
		return false // nothing on the page comes of these
	}
	// The tab's icon has no type of its own.
	return r.ResourceType != network.ResourceTypeOther || !strings.HasPrefix(r.field("Accept"), "image/")
}

// document returns what the top frame is to show, or nil if that ends the visit.
//
// A script that sends the browser elsewhere has redirected the page, which the crawl follows as any redirect: within
// its scope, and to each page once. What a redirect cannot express stays in the tab: a reload, a form, a step's click.
func (v *visit) document(r request, crossOrigin bool) *spider.Response {
	res, url := v.first, r.Request.URL
	hidden := []string{"Content-Disposition"} // the browser is not to save the page as a file
	switch n := v.documents.Add(1); {
	case n == 1:
		hidden = append(hidden, "Set-Cookie") // the jar has taken them, and may have newer ones by now
	case !v.acted.Load() && n > middleware.DefaultRedirects:
		v.end(failure("too many redirects", "the page keeps loading itself"))
		return nil
	case !v.acted.Load() && r.Request.Method == http.MethodGet && url != weburl.Redact(v.first.URL):
		v.end(scriptRedirect{url})
		return nil
	default:
		if r.Request.Method == http.MethodGet && !sameSite(url, v.first.URL) {
			r.Request.Headers["Cookie"] = v.tab.profile.linkCookies(url)
		}
		var err error
		if res, err = v.download(v.inTime, r, crossOrigin); err != nil {
			v.end(failure(causeLeft, "the page went on to another: %v", err))
			return nil
		}
	}
	if err := v.tab.mergeCookies(v.ctx, url); err != nil {
		v.end(crash(err))
		return nil
	}
	v.arriving.Store(res)
	if !res.IsHTML() {
		return res
	}
	// The browser is not to guess at the type or the charset.
	kind, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	if kind != "application/xhtml+xml" {
		kind = "text/html"
	}
	header := without(res.Header, hidden...)
	header.Set("Content-Type", kind+"; charset="+res.Encoding())
	return &spider.Response{Status: res.Status, Header: header, Body: res.Body}
}

// resource returns nil if the page must do without.
func (v *visit) resource(r request, crossOrigin, own bool) *spider.Response {
	ctx, url := v.inTime, r.Request.URL
	if own { // it may have waited for another site's script until the time-out
		ctx = v.ctx
	}
	// If the page retries a failed request and that succeeds, nothing is missing.
	name := r.Request.Method + " " + url + " " + string(r.body())
	missed := missingRequest{url: url, err: errUnanswered, fatal: own, transient: true}
	if isContent(r.ResourceType) {
		v.missing.open(name, missed)
	}

	key := assetKey{v.tab.profile.jar, url, r.field("Origin"), crossOrigin, r.field("Cookie") != ""}
	res, err := v.browser.assets.get(ctx, key, r.ResourceType, func() (*spider.Response, error) {
		return v.download(ctx, r, crossOrigin)
	})
	switch {
	case err == nil && res.Status < http.StatusBadRequest:
		v.missing.close(name)
		return res
	case err == nil:
		missed = missed.because(&spider.StatusError{Status: res.Status})
	case ctx.Err() == nil:
		missed = missed.because(err)
	}
	if v.ctx.Err() == nil {
		v.missing.update(name, missed)
		v.warn(missed)
	}
	return res
}

// download fetches one hop. The browser follows redirects itself, since the origins on the way matter to it.
func (v *visit) download(ctx context.Context, r request, crossOrigin bool) (*spider.Response, error) {
	if r.field("Accept") == "text/event-stream" && r.Request.Method == http.MethodGet {
		return nil, errors.New("event streams are not supported")
	}
	ctx = hint.WithPageRequest(ctx, hint.PageRequest{CrossOrigin: crossOrigin, Cookie: r.field("Cookie")})
	res, err := spider.Fetch(ctx, spider.Request{
		URL: r.Request.URL, Method: r.Request.Method, Header: v.header(r, crossOrigin), Body: r.body(),
		AcceptStatus: []int{301, 302, 303, 307, 308},
	})
	if _, unwanted := errors.AsType[*spider.StatusError](err); err != nil && (!unwanted || res == nil) {
		return nil, cmp.Or(errors.Unwrap(err), err) // without the URL, whose query may hold a token
	}
	return res, nil
}

// header returns what the browser would send, less what the crawl decides. The page's own request passes its header
// on to its origin.
func (v *visit) header(r request, crossOrigin bool) http.Header {
	header := http.Header{}
	for name := range r.Request.Headers {
		if !strings.HasPrefix(strings.ToLower(name), "sec-ch-ua") {
			header.Set(name, r.field(name))
		}
	}
	header = without(header, "Cookie", "User-Agent", "Accept-Encoding", "Accept-Language")
	if !crossOrigin {
		for name, values := range v.first.Request.Header {
			name = http.CanonicalHeaderKey(name)
			if header[name] == nil && !strings.HasPrefix(name, "Content-") && !strings.HasPrefix(name, "If-") {
				header[name] = values
			}
		}
	}
	return header
}
