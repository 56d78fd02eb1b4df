package download

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// An endpoint is a host name or IP address and a port.
type endpoint struct {
	name string
	port uint16
}

func endpointOf(scheme, host string) endpoint {
	u := url.URL{Host: host}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil {
		if port = 80; scheme == "https" {
			port = 443
		}
	}
	return endpoint{u.Hostname(), uint16(port)}
}

func (e endpoint) String() string { return net.JoinHostPort(e.name, strconv.Itoa(int(e.port))) }

// DialContext opens a TCP connection as a download would: past the guard, with the DNS cache, and through the proxy
// of ctx or of the Config. It is for traffic that does not go through Fetch, such as a browser's. The guard takes it
// for a request to http://address/, or to https on port 443.
func (d *Downloader) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	scheme, to := "http", endpointOf("http", address)
	if to.port == 443 {
		scheme = "https"
	}
	normal, err := weburl.Resolve("", scheme+"://"+address+"/")
	if err != nil {
		return nil, invalid(err)
	}
	req, target := &spider.Request{URL: normal}, weburl.Split(normal)
	via, err := d.proxyFor(ctx, target)
	if err == nil && via != nil {
		err = d.checkTarget(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := d.whileOpen(ctx)
	defer cancel()
	ctx, stop := context.WithTimeout(ctx, d.config.IdleTimeout)
	defer stop()
	return d.reach(ctx, req, via)
}

// whileOpen returns a context that also ends at Close.
func (d *Downloader) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(d.open, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// connect returns a new connection that is ready for the request of x.
func (d *Downloader) connect(x *exchange) (*conn, error) {
	if d.open.Err() != nil {
		return nil, invalid(errClosed)
	}
	ctx, cancel := d.whileOpen(x.ctx)
	defer cancel()
	var wire net.Conn
	var err error
	if x.forwarded() {
		wire, err = d.dialProxy(ctx, x.proxy)
	} else {
		wire, err = d.reach(ctx, x.request, x.proxy)
	}
	if err != nil {
		return nil, err
	}
	c := underlying(wire)
	d.conns.assign(c, x.route())
	if x.target.Scheme == "https" {
		to := endpointOf(x.target.Scheme, x.target.Host)
		secure, err := d.handshake(ctx, wire, to.name, "h2", "http/1.1")
		if err != nil {
			return nil, err
		}
		if wire = secure; secure.ConnectionState().NegotiatedProtocol == "h2" {
			if err := d.startHTTP2(ctx, c, secure, to); err != nil {
				return nil, err
			}
			return c, nil
		}
	}
	c.in, c.out = bufio.NewReader(wire), bufio.NewWriterSize(wire, 2<<10)
	return c, nil
}

// reach returns a connection whose other end is the host of req.
func (d *Downloader) reach(ctx context.Context, req *spider.Request, via *url.URL) (net.Conn, error) {
	target := weburl.Split(req.URL)
	to := endpointOf(target.Scheme, target.Host)
	if via != nil {
		return d.tunnel(ctx, via, to)
	}
	addresses, err := d.names.lookup(ctx, to.name)
	if err != nil {
		return nil, err
	}
	if addresses, err = d.guard.filter(req, to, addresses); err != nil {
		return nil, err
	}
	return d.dialAny(ctx, to, addresses)
}

// checkTarget is the guard for a request that something else will dial. A name that cannot be resolved here passes,
// because many networks that need a proxy have no outside DNS.
func (d *Downloader) checkTarget(ctx context.Context, req *spider.Request) error {
	if d.config.AllowPrivate {
		return nil
	}
	target := weburl.Split(req.URL)
	to := endpointOf(target.Scheme, target.Host)
	addresses, err := d.names.lookup(ctx, to.name)
	if err != nil {
		return ctx.Err()
	}
	// There is no telling which address the other side will take.
	for i := range addresses {
		if _, err := d.guard.filter(req, to, addresses[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// dialAny tries each address a moment after the one before, as RFC 8305 has it, so that a dead one costs little.
func (d *Downloader) dialAny(ctx context.Context, to endpoint, addresses []netip.Addr) (net.Conn, error) {
	var (
		attempts sync.WaitGroup
		mu       sync.Mutex
		winner   net.Conn
		reached  string
		failure  error
	)
	racing, stop := context.WithCancel(ctx)
	defer stop()
	for _, ip := range addresses {
		failed := make(chan struct{})
		attempts.Go(func() {
			address := netip.AddrPortFrom(ip, to.port).String()
			c, err := d.config.Dial(racing, "tcp", address)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil:
				failure = cmp.Or(failure, err)
				close(failed)
			case winner == nil:
				winner, reached = c, address
				stop()
			default:
				_ = c.Close()
			}
		})
		select {
		case <-failed:
		case <-time.After(250 * time.Millisecond):
		case <-racing.Done():
		}
		if racing.Err() != nil {
			break
		}
	}
	attempts.Wait()
	if winner == nil {
		return nil, failure
	}
	c, err := d.conns.add(winner, reached)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// handshake closes c if it fails.
func (d *Downloader) handshake(ctx context.Context, c net.Conn, name string, protocols ...string) (*tls.Conn, error) {
	config := d.config.TLS.Clone()
	config.ServerName = cmp.Or(config.ServerName, name)
	if config.NextProtos == nil || len(protocols) == 1 {
		config.NextProtos = protocols
	}
	secure := tls.Client(c, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = c.Close()
		return nil, err
	}
	return secure, nil
}
