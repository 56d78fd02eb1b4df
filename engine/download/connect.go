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

// connect returns a new connection that is ready for the request of x.
func (d *Downloader) connect(x *exchange) (*conn, error) {
	if d.open.Err() != nil {
		return nil, invalid(errClosed)
	}
	ctx, cancel := context.WithCancel(x.ctx)
	defer cancel()
	defer context.AfterFunc(d.open, cancel)()
	to := x.endpoint()
	wire, err := d.reach(ctx, x, to)
	if err != nil {
		return nil, err
	}
	c := underlying(wire)
	d.conns.assign(c, x.route())
	if x.target.Scheme == "https" {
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

// reach returns a connection whose other end takes the request of x.
func (d *Downloader) reach(ctx context.Context, x *exchange, to endpoint) (net.Conn, error) {
	switch {
	case x.forwarded():
		return d.dialProxy(ctx, x.proxy)
	case x.proxy != nil:
		return d.tunnel(ctx, x.proxy, to)
	}
	addresses, err := d.names.lookup(ctx, to.name)
	if err != nil {
		return nil, err
	}
	if addresses, err = d.guard.filter(x.request, to, addresses); err != nil {
		return nil, err
	}
	return d.dialAny(ctx, to, addresses)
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
