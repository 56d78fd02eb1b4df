package download

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
)

// A Downloader stands in for the built-in transport: another TLS stack, a scraping API, a fake. It returns what sends
// the requests that take one route. A crawl calls it once for each proxy that it uses, and once for none, so that no
// kept connection carries a request by the wrong way.
//
// The result is called from many goroutines, below all middleware. Whatever it does, it gets a request only within the
// host's limits and after the address guard has passed the target, a call or body that outlasts a time-out is given
// up, and the body is read within the size limit and the budget. It should follow no redirect and undo no compression.
//
// The limit for each address, and the guard against DNS rebinding, hold only if it connects with the route's Dial.
// Many proxies allow no tunnel to port 80, so pass the route's Proxy on too where the client takes one. Missing
// intermediate certificates and faulty responses are not repaired for it. A panic fails the request as "downloader".
type Downloader func(Route) http.RoundTripper

// A Route is one way out of a crawl: direct, or through a proxy.
type Route struct {
	// Dial returns a TCP connection to host:port, through a tunnel if there is a proxy. It refuses what the address
	// guard refuses, and the crawl closes what is still open when it ends. Give it the request's context, which tells
	// it that a start host is meant.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Proxy is nil on the direct route. It is for a downloader that speaks to proxies itself, whose Dial of the proxy's
	// own address goes straight there.
	Proxy *url.URL
	// TLS is a copy of the crawl's settings, with the authorities of CAFile.
	TLS *tls.Config
}
