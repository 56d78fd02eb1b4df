// Package transport is the last step of a request's way out: it sends one request over HTTP/1.1 or HTTP/2, directly or
// through a proxy, and hands back the response with its body unread.
//
// It differs from a plain [net/http.Client] where a crawler must: it sends URLs and reads headers as a browser does,
// refuses addresses that are not public, caches DNS, and says of each failure whether another try is worth it.
// net/http parses the responses and speaks HTTP/2; the connections are kept here.
//
// TLS 1.2 is the oldest version. As in a browser, a server may choose RSA key exchange, and may renegotiate. An
// HTTP/2 connection that has been silent for a third of the idle time-out is pinged, and replaced if it does not
// answer.
package transport

import (
	"context"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/proxy"
	"github.com/trawl/trawl/spider"
)

// A Transport sends requests and keeps their connections. It is safe for concurrent use.
type Transport struct {
	config  download.Config
	custom  *custom // nil unless the user has a downloader
	proxy   *url.URL
	guard   *guard
	names   *dnsCache
	issuers *memo[[]*x509.Certificate] // by URL
	quirks  *lru.Cache[string, quirks] // by host
	conns   *connections
	http2   *http.Transport
	framing map[string]bool // header fields that are not written as the request has them

	open    context.Context // ends at Close
	closing context.CancelFunc
}

// New returns a transport, which must be closed. It sends through own, unless that is nil.
func New(config download.Config, own download.Downloader) (*Transport, error) {
	config, err := withDefaults(config)
	if err != nil {
		return nil, err
	}
	t := &Transport{
		config:  config,
		names:   newDNSCache(config.Resolver),
		issuers: newMemo[[]*x509.Certificate](cachedIssuers, issuerLife),
		conns:   &connections{limit: config.MaxConnections, ready: map[poolKey][]*conn{}},
		http2:   newHTTP2(config.IdleTimeout),
		framing: map[string]bool{"Host": true, "Content-Length": true, "Transfer-Encoding": true, "Trailer": true},
	}
	t.quirks, _ = lru.New[string, quirks](cachedNames) // fails only for a size below 1
	if t.guard, err = newGuard(config, t.names); err != nil {
		return nil, err
	}
	if config.Proxy != "" {
		if t.proxy, err = proxy.Parse(config.Proxy); err != nil {
			return nil, err
		}
	}
	switch {
	case own != nil && config.RoundTripper != nil:
		return nil, errors.New("Config.Downloader and HTTP.RoundTripper are both set; keep one")
	case own != nil:
		t.custom = newCustom(t, own)
	case config.RoundTripper != nil:
		t.custom = newCustom(t, func(download.Route) http.RoundTripper { return config.RoundTripper })
	}
	t.open, t.closing = context.WithCancel(context.Background())
	return t, nil
}

// Fetch sends req and returns as soon as the response's header is in. The body is in Stream, still compressed, and
// must be closed. No redirect is followed. An error, also one from Stream, is a [*spider.DownloadError] or that of ctx.
func (t *Transport) Fetch(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	x := &exchange{transport: t, request: req, target: weburl.Split(req.URL)}
	var err error
	if x.proxy, err = t.proxyFor(ctx, x.target); err != nil {
		return nil, err
	}
	answer, err := x.send(ctx)
	if err != nil {
		return nil, err
	}
	res := &spider.Response{Request: req, URL: req.URL, Status: answer.StatusCode, Header: answer.Header, Stream: x}
	if x.proxy == nil {
		res.Address = x.address
	}
	return res, nil
}

func (t *Transport) proxyFor(ctx context.Context, target weburl.Parts) (*url.URL, error) {
	if chosen := proxy.From(ctx); chosen != nil {
		if t.config.RoundTripper != nil {
			return nil, invalid(errOwnTransport)
		}
		return chosen, nil
	}
	if t.proxy != nil || t.config.ProxyFor == nil || t.config.RoundTripper != nil {
		return t.proxy, nil
	}
	chosen, err := t.config.ProxyFor(&url.URL{Scheme: target.Scheme, Host: target.Host})
	if err == nil && chosen != nil {
		chosen, err = proxy.Parse(chosen.String())
	}
	if err != nil {
		return nil, &spider.DownloadError{Cause: proxy.Failed, Err: err, Unsent: true}
	}
	return chosen, nil
}

// Close ends all connections, and with them any download that is under way.
func (t *Transport) Close() {
	t.closing()
	t.conns.closeAll()
}
