package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/trawl/trawl/internal/textfile"
	"github.com/trawl/trawl/spider"
)

// The time-outs of a zero [Config].
const (
	DefaultIdleTimeout = 30 * time.Second
	DefaultTimeout     = 180 * time.Second
)

// Config sets up a [Downloader]. The zero value is the defaults.
type Config struct {
	// AllowPrivate turns off the guard that refuses loopback, private and other addresses that are not public.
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
	// or half of the limit on open files if that is less.
	MaxConnections int

	// RoundTripper sends the requests in place of the built-in transport, and sees to proxies and TLS itself. The
	// time-outs still hold, and the guard checks each target as it does behind a proxy.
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

func (c Config) withDefaults() (Config, error) {
	if c.IdleTimeout < 0 || c.Timeout < 0 || c.MaxConnections < 0 {
		return c, errors.New("time-outs and the number of connections cannot be negative")
	}
	if c.RoundTripper != nil && (c.Proxy != "" || c.CAFile != "" || c.TLS != nil) {
		return c, errors.New("a proxy, a CA and TLS settings do not reach your own RoundTripper; set them there")
	}
	c.IdleTimeout = cmp.Or(c.IdleTimeout, DefaultIdleTimeout)
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.MaxConnections = cmp.Or(c.MaxConnections, socketLimit(8192))
	if c.Resolver == nil {
		c.Resolver = net.DefaultResolver
	}
	if c.Dial == nil {
		// Kept connections do not idle long enough for keep-alive probes to matter.
		c.Dial = (&net.Dialer{KeepAlive: -1}).DialContext
	}
	if c.TLS = c.TLS.Clone(); c.TLS == nil {
		c.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if c.CAFile == "" {
		return c, nil
	}
	var err error
	c.TLS.RootCAs, err = addAuthorities(c.TLS.RootCAs, c.CAFile)
	return c, err
}

func addAuthorities(roots *x509.CertPool, path string) (*x509.CertPool, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("CA file: %w", err)
	}
	if roots == nil {
		if roots, err = x509.SystemCertPool(); err != nil {
			return nil, fmt.Errorf("the system's certificates: %w", err)
		}
	}
	roots = roots.Clone()
	if !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("CA file %s has no PEM certificate; openssl x509 can convert one from DER", path)
	}
	return roots, nil
}
