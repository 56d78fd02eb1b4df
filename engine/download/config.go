// Package download has the settings of the last step of a request's way out, and the seam for a [Downloader] of your
// own.
package download

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/trawl/trawl/spider"
)

// The time-outs of a zero [Config].
const (
	DefaultIdleTimeout = 30 * time.Second
	DefaultTimeout     = 180 * time.Second
)

// Config is how a crawl reaches its hosts. The zero value is the defaults.
type Config struct {
	// AllowPrivate turns off the address guard (against SSRF), which refuses loopback, private and other addresses that are not public.
	AllowPrivate bool
	// Allow lists what may be reached all the same: "wiki.corp", "localhost:8080", "10.0.0.7" or "10.1.0.0/16".
	Allow []string
	// Exempt lets the requests for which it is true pass the guard. Connections are shared, so its answer may
	// hold for other requests to the same host and port.
	Exempt func(*spider.Request) bool

	IdleTimeout time.Duration // the longest wait for a connection, a response or its next byte; 30 s
	Timeout     time.Duration // for a whole page, but not for a streamed one; 180 s

	// Proxy is the URL of an http, https or socks5 proxy for all requests that no pool has given one.
	Proxy string
	// ProxyFor chooses a proxy, or nil for none, if Proxy is empty. It gets the scheme and host of the target.
	ProxyFor func(target *url.URL) (*url.URL, error)

	CAFile string      // a PEM file of authorities to trust besides the system's
	TLS    *tls.Config // for client certificates and the like

	// MaxConnections is the number of open connections at which the longest unused is closed for a new one: 8,192,
	// or a third of the limit on open files if that is less.
	MaxConnections int

	// RoundTripper is a [Downloader] that takes no [Route], and so sees to proxies and TLS itself.
	//
	// It cannot be combined with a proxy or TLS settings.
	RoundTripper http.RoundTripper
	// Resolver stands in for the system's. Its answers are cached.
	Resolver Resolver
	// Dial stands in for a [net.Dialer]. It gets an IP address and port that the guard has passed.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Resolver finds a host's addresses, as a [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}
