package render

import (
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"golang.org/x/net/publicsuffix"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

const ifNotNeeded = "if the page can do without, say what it must have with --wait-for or Render.WaitFor"

var errUnanswered = errors.New("no answer within the time-out (lower --tabs, or " + moreTime + ")")

// A missingRequest is a request that a page has had no good answer to.
type missingRequest struct {
	url       string
	err       error
	fatal     bool // the page is not whole without it
	transient bool
}

// because returns m with its cause. As for a crawl's pages, a 4xx status and robots.txt are the site's final
// word, and no failure.
func (m missingRequest) because(err error) missingRequest {
	m.err = err
	if status, ok := errors.AsType[*spider.StatusError](err); ok {
		failed := status.Status >= http.StatusInternalServerError ||
			status.Status == http.StatusTooManyRequests || status.Status == http.StatusRequestTimeout
		m.fatal, m.transient = m.fatal && failed, m.transient && failed
		return m
	}
	_, skipped := errors.AsType[*spider.SkipError](err)
	download, ok := errors.AsType[*spider.DownloadError](err)
	// After a log-in, it takes the whole page to bring the new cookies.
	passing := ok && (download.Transient || download.Cause == "logged out")
	m.fatal, m.transient = m.fatal && !skipped, m.transient && passing
	return m
}

// failure keeps only the text of the error: a status or a skip in there is not that of the page.
func (m missingRequest) failure(advice string) *spider.DownloadError {
	err := failure(causeIncomplete, "%s: %v; %s", withoutQuery(m.url), m.err, advice)
	err.Transient = m.transient
	return err
}

// missingSet holds a page's scripts, frames and data from when they are asked for until they have arrived.
type missingSet struct {
	mu     sync.Mutex
	byName map[string]missingRequest
}

func (m *missingSet) open(name string, missed missingRequest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byName == nil {
		m.byName = map[string]missingRequest{}
	}
	m.byName[name] = missed
}

// update changes an entry, unless its request has been answered meanwhile.
func (m *missingSet) update(name string, missed missingRequest) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, ok := m.byName[name]; ok {
		m.byName[name] = missed
	}
}

func (m *missingSet) close(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byName, name)
}

func (m *missingSet) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.byName)
}

// first returns a request that fails the page, a transient one before others. Any fails a page that shows no text.
func (m *missingSet) first(blank bool) (missingRequest, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var failing []missingRequest
	for _, missed := range m.byName {
		if missed.fatal || blank {
			failing = append(failing, missed)
		}
	}
	if len(failing) == 0 {
		return missingRequest{}, false
	}
	return failing[max(slices.IndexFunc(failing, func(m missingRequest) bool { return m.transient }), 0)], true
}

// isContent reports whether a page's content may come of this kind of request.
func isContent(kind network.ResourceType) bool {
	switch kind {
	case network.ResourceTypeDocument, network.ResourceTypeScript, network.ResourceTypeXHR, network.ResourceTypeFetch,
		network.ResourceTypePreflight, network.ResourceTypeEventSource,
		network.ResourceTypeOther: // such as a worker's script
		return true
	}
	return false
}

// isOwn reports whether a request is for the page's own content: what goes into its body, from its own site, and
// what is to be captured.
func (v *visit) isOwn(url string, kind network.ResourceType, frame cdp.FrameID) bool {
	return isContent(kind) && sameSite(url, v.first.URL) && (frame == v.tab.frame || !v.frames.isForeign(frame)) ||
		v.captured.wants(url, kind)
}

// sameSite reports whether two URLs have one registrable domain, or one IP address.
func sameSite(a, b string) bool {
	site := func(url string) string {
		host := weburl.Hostname(url)
		domain, err := publicsuffix.EffectiveTLDPlusOne(host)
		if _, noIP := netip.ParseAddr(host); err != nil || noIP == nil {
			return host
		}
		return domain
	}
	return site(a) == site(b)
}

// warn tells once for each host and cause that a page had to do without something.
func (v *visit) warn(missed missingRequest) {
	cause := missed.err.Error()
	if status, ok := errors.AsType[*spider.StatusError](missed.err); ok && status.Status == http.StatusNotFound {
		return
	} else if download, ok := errors.AsType[*spider.DownloadError](missed.err); ok {
		cause = download.Cause
	}
	if told, _ := v.browser.warned.ContainsOrAdd(weburl.Host(missed.url)+" "+cause, struct{}{}); !told {
		v.browser.config.Logger.Warn("a request of a rendered page has failed",
			"page", v.first.Request.String(), "missing", withoutQuery(missed.url), "error", missed.err)
	}
}

// withoutQuery is for messages: scripts put tokens there.
func withoutQuery(url string) string {
	url, _, _ = strings.Cut(weburl.Redact(url), "?")
	return url
}
