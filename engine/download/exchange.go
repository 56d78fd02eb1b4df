package download

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// An exchange is one request and its response. It keeps the time-outs, with one timer for both, and is the Stream
// that the response's reader gets.
type exchange struct {
	downloader *Downloader
	request    *spider.Request
	target     weburl.Parts
	proxy      *url.URL

	url   url.URL
	trace httptrace.ClientTrace
	conn  *conn // nil until the request has one
	body  io.ReadCloser

	caller context.Context
	ctx    context.Context
	cancel context.CancelCauseFunc

	started  time.Time
	progress atomic.Int64 // when the last byte moved, as the time since started
	endless  atomic.Bool  // only the idle time-out holds
	mu       sync.Mutex
	timer    *time.Timer // nil once the exchange is over
}

// exchangeKey finds the exchange in the context of a dial.
type exchangeKey struct{}

func (x *exchange) send(ctx context.Context) (*http.Response, error) {
	x.start(ctx)
	answer, err := x.roundTrip()
	if err != nil {
		err = x.explain(err)
		x.finish()
		return nil, err
	}
	x.body = answer.Body
	x.endless.Store(x.request.Stream && x.request.Accepts(answer.StatusCode))
	x.moved()
	return answer, nil
}

func (x *exchange) roundTrip() (*http.Response, error) {
	d := x.downloader
	if x.proxy != nil || d.config.RoundTripper != nil {
		if err := d.checkTarget(x.ctx, x.request); err != nil {
			return nil, err
		}
	}
	if d.config.RoundTripper != nil {
		return x.delegate(d.config.RoundTripper)
	}
	x.trace.GotConn = x.gotConn
	out, err := x.outgoing(httptrace.WithClientTrace(context.WithValue(x.ctx, exchangeKey{}, x), &x.trace))
	if err != nil {
		return nil, err
	}
	x.route(out)
	return d.transport.RoundTrip(out)
}

// delegate makes up for what a RoundTripper may leave out.
func (x *exchange) delegate(transport http.RoundTripper) (*http.Response, error) {
	out, err := x.outgoing(x.ctx)
	if err != nil {
		return nil, err
	}
	out.Header = out.Header.Clone()
	answer, err := transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	if answer.Header == nil {
		answer.Header = http.Header{}
	}
	if answer.Body == nil {
		answer.Body = http.NoBody
	}
	return answer, nil
}

// gotConn runs before the request is written, and again if net/http finds a kept connection dead and takes another.
func (x *exchange) gotConn(info httptrace.GotConnInfo) {
	if x.conn != nil {
		x.conn.release()
	}
	if h1, ok := info.Conn.(*http1Conn); ok {
		h1.expect(x.misspelling())
	}
	x.conn = underlying(info.Conn)
	x.conn.use()
	x.moved()
}

func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	if err != nil && err != io.EOF { // a wrapped EOF is a failure
		return n, x.explain(err)
	}
	x.moved()
	return n, err
}

func (x *exchange) Close() error {
	err := x.body.Close()
	x.finish()
	return err
}

func (x *exchange) start(ctx context.Context) {
	config := &x.downloader.config
	x.caller, x.started = ctx, time.Now()
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.endless.Store(x.request.Stream)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.timer = time.AfterFunc(min(config.IdleTimeout, config.Timeout), x.checkTime)
}

func (x *exchange) moved() { x.progress.Store(int64(time.Since(x.started))) }

func (x *exchange) checkTime() {
	config := &x.downloader.config
	now := time.Since(x.started)
	left := time.Duration(x.progress.Load()) + config.IdleTimeout - now
	if left <= 0 {
		x.cancel(timedOut("nothing came for %s; see --idle-timeout", config.IdleTimeout))
		return
	}
	if !x.endless.Load() {
		if left = min(left, config.Timeout-now); left <= 0 {
			x.cancel(timedOut("the page was not whole after %s; see --timeout", config.Timeout))
			return
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.timer != nil {
		x.timer.Reset(left)
	}
}

func (x *exchange) finish() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.timer == nil {
		return
	}
	x.timer.Stop()
	x.timer = nil
	x.cancel(nil)
	if x.conn != nil {
		x.conn.release()
	}
}

// explain turns whatever ended the exchange into the error that Fetch promises.
func (x *exchange) explain(err error) error {
	if err := x.caller.Err(); err != nil {
		return err
	}
	if timeout, ok := errors.AsType[*spider.DownloadError](context.Cause(x.ctx)); ok {
		err = timeout
	}
	failure := classify(err, x.body != nil)
	if x.conn == nil && x.downloader.config.RoundTripper == nil {
		failure.Unsent = true
	}
	return failure
}
