// Package download is the last step of a request's way out: it sends one request over HTTP/1.1 or HTTP/2, directly or
// through a proxy, and hands back the response with its body unread.
//
// It differs from a plain [net/http.Client] where a crawler must: it sends URLs and reads headers as a browser does,
// refuses addresses that are not public, caches DNS, and says of each failure whether another try is worth it.
// net/http parses the responses and speaks HTTP/2; the connections are kept here.
package download

import (
	"context"
	"net/http"
	"net/url"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/proxy"
	"github.com/trawl/trawl/spider"
)

// A Downloader sends requests and keeps their connections. It is safe for concurrent use.
type Downloader struct {
	config  Config
	proxy   *url.URL
	guard   *guard
	names   *dnsCache
	conns   *connections
	http2   *http.Transport
	framing map[string]bool // header fields that are not written as the request has them

	open    context.Context // ends at Close
	closing context.CancelFunc
}

// New returns a downloader, which must be closed.
func New(config Config) (*Downloader, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	d := &Downloader{
		config:  config,
		names:   newDNSCache(config.Resolver),
		conns:   &connections{limit: config.MaxConnections, ready: map[route][]*conn{}},
		http2:   newHTTP2(config.IdleTimeout),
		framing: map[string]bool{"Host": true, "Content-Length": true, "Transfer-Encoding": true, "Trailer": true},
	}
	if d.guard, err = newGuard(config, d.names); err != nil {
		return nil, err
	}
	if config.Proxy != "" {
		if d.proxy, err = proxy.Parse(config.Proxy); err != nil {
			return nil, err
		}
	}
	d.open, d.closing = context.WithCancel(context.Background())
	return d, nil
}

// Fetch sends req and returns as soon as the response's header is in. The body is in Stream, still compressed, and
// must be closed. No redirect is followed. An error, also one from Stream, is a [*spider.DownloadError] or that of ctx.
func (d *Downloader) Fetch(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	x := &exchange{downloader: d, request: req, target: weburl.Split(req.URL)}
	var err error
	if x.proxy, err = d.proxyFor(ctx, x.target); err != nil {
		return nil, err
	}
	answer, err := x.send(ctx)
	if err != nil {
		return nil, err
	}
	res := &spider.Response{Request: req, URL: req.URL, Status: answer.StatusCode, Header: answer.Header, Stream: x}
	if x.conn != nil && x.proxy == nil {
		res.Address = x.conn.address
	}
	return res, nil
}

func (d *Downloader) proxyFor(ctx context.Context, target weburl.Parts) (*url.URL, error) {
	if chosen := proxy.From(ctx); chosen != nil {
		if d.config.RoundTripper != nil {
			return nil, invalid(errOwnTransport)
		}
		return chosen, nil
	}
	if d.proxy != nil || d.config.ProxyFor == nil || d.config.RoundTripper != nil {
		return d.proxy, nil
	}
	chosen, err := d.config.ProxyFor(&url.URL{Scheme: target.Scheme, Host: target.Host})
	if err == nil && chosen != nil {
		chosen, err = proxy.Parse(chosen.String())
	}
	if err != nil {
		return nil, &spider.DownloadError{Cause: proxy.Failed, Err: err, Unsent: true}
	}
	return chosen, nil
}

// Close ends all connections, and with them any download that is under way.
func (d *Downloader) Close() {
	d.closing()
	d.conns.closeAll()
}
