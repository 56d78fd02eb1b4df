package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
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
	return d.dialing(ctx, func(ctx context.Context) (net.Conn, error) {
		c, err := d.reach(ctx, req, via)
		if err == nil {
			underlying(c).use() // until it is closed
		}
		return c, err
	})
}

// connect makes the connections of the transport.
func (d *Downloader) connect(ctx context.Context, _, _ string) (net.Conn, error) {
	x, ok := ctx.Value(exchangeKey{}).(*exchange)
	if !ok {
		return nil, errors.New("a connection was asked for without a request")
	}
	return d.dialing(ctx, func(ctx context.Context) (c net.Conn, err error) {
		if x.forwarded() {
			c, err = d.dialProxy(ctx, x.proxy)
		} else {
			c, err = d.reach(ctx, x.request, x.proxy)
		}
		if err != nil {
			return nil, err
		}
		if x.target.Scheme == "http" {
			return &http1Conn{Conn: c}, nil
		}
		secure, err := d.handshake(ctx, c, weburl.Hostname(x.request.URL), "h2", "http/1.1")
		if err != nil {
			return nil, err
		}
		if secure.ConnectionState().NegotiatedProtocol == "h2" {
			return secure, nil // net/http looks for this very type
		}
		return &http1Conn{Conn: secure}, nil
	})
}

// dialing bounds a dial, which net/http lets outlive its request, by the idle time-out and by Close.
func (d *Downloader) dialing(ctx context.Context, dial func(context.Context) (net.Conn, error)) (net.Conn, error) {
	d.mu.Lock()
	if d.open.Err() != nil {
		d.mu.Unlock()
		return nil, invalid(errors.New("the downloader is closed"))
	}
	d.dials.Add(1)
	d.mu.Unlock()
	defer d.dials.Done()
	ctx, cancel := context.WithTimeout(ctx, d.config.IdleTimeout)
	defer cancel()
	defer context.AfterFunc(d.open, cancel)()
	return dial(ctx)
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
				winner = d.conns.add(c, address)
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
	return winner, nil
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
