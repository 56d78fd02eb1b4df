package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

var errOwnTransport = errors.New("a proxy pool does not reach HTTP.RoundTripper; use Config.Downloader")

func invalid(err error) *spider.DownloadError {
	return &spider.DownloadError{Cause: "invalid request", Err: err, Unsent: true}
}

func badResponse(err error) error {
	return &spider.DownloadError{Cause: "bad response", Err: err, Transient: true}
}

func timedOut(format string, after time.Duration) *spider.DownloadError {
	return &spider.DownloadError{Cause: "timeout", Err: fmt.Errorf(format, after), Transient: true}
}

// classify names the cause of a failure. The result is the caller's to change.
func classify(err error, inBody bool) *spider.DownloadError {
	if known, ok := errors.AsType[*spider.DownloadError](err); ok {
		return new(*known)
	}
	failure := &spider.DownloadError{Err: err, Transient: true}
	network, _ := errors.AsType[*net.OpError](err)
	failure.Unsent = network != nil && network.Op == "dial"
	lookup, _ := errors.AsType[*net.DNSError](err)
	switch text := err.Error(); {
	case is[*scraper.PanicError](err):
		failure.Cause, failure.Transient = "downloader", false
	case lookup != nil && lookup.IsNotFound:
		failure.Cause, failure.Transient = "unknown host", false
	case lookup != nil:
		failure.Cause = "DNS"
	case isTimeout(err):
		failure.Cause = "timeout"
	case errors.Is(err, errRefused):
		failure.Cause = "connection refused"
	case failure.Unsent:
		failure.Cause = "unreachable"
	case is[x509.UnknownAuthorityError](err):
		failure.Cause, failure.Transient = "certificate", false
		failure.Err = fmt.Errorf("%w; trust its authority with --ca or download.Config.CAFile", err)
	case is[*tls.CertificateVerificationError](err):
		failure.Cause, failure.Transient = "certificate", false
	case is[tls.RecordHeaderError](err) && !inBody:
		failure.Cause, failure.Transient = "TLS", false
		failure.Err = fmt.Errorf("%w; the server may want http:// on this port", err)
	case inBody && errors.Is(err, io.ErrUnexpectedEOF):
		failure.Cause, failure.Err = "short body", errors.New("the connection closed before the body was whole")
	// The errors below have no types of their own.
	case strings.Contains(text, "tls: "):
		failure.Cause = "TLS"
	case strings.Contains(text, "http: invalid header"):
		return invalid(err)
	default:
		failure.Cause = "connection lost"
	}
	return failure
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}
