package download

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/trawl/trawl/middleware"
)

// outgoing returns the request for net/http. Its header may be shared and must not be changed.
func (x *exchange) outgoing(ctx context.Context) (*http.Request, error) {
	req := x.request
	out := http.Request{
		Method: cmp.Or(req.Method, http.MethodGet),
		URL:    &x.url,
		Host:   cmp.Or(req.Header.Get("Host"), x.target.Host),
		Header: req.Header,
	}
	if x.target.Scheme != "http" && x.target.Scheme != "https" || x.target.Host == "" {
		return nil, invalid(errors.New("not an http or https URL"))
	}
	if !httpguts.ValidHeaderFieldName(out.Method) {
		return nil, invalid(fmt.Errorf("%q is no HTTP method", out.Method))
	}
	if req.Trail.Referer != "" && req.Header["Referer"] == nil {
		out.Header = with(req.Header, "Referer", req.Trail.Referer)
	} else if out.Header == nil {
		out.Header = http.Header{}
	}
	x.url = exactURL(x.target.Scheme, x.target.Host, out.Host, x.target.Target)
	if len(req.Body) > 0 {
		out.ContentLength = int64(len(req.Body))
		out.Body = x.upload()
		out.GetBody = func() (io.ReadCloser, error) { return x.upload(), nil }
	}
	return out.WithContext(ctx), nil
}

func with(header http.Header, name, value string) http.Header {
	wider := make(http.Header, len(header)+1)
	maps.Copy(wider, header)
	wider[name] = []string{value}
	return wider
}

// exactURL returns a URL for which net/http sends target as it is, although net/url may refuse or respell it.
func exactURL(scheme, host, hostHeader, target string) url.URL {
	path, query, hasQuery := strings.Cut(target, "?")
	u := url.URL{Scheme: scheme, Host: host, RawPath: path, RawQuery: query, ForceQuery: hasQuery && query == ""}
	u.Path, _ = url.PathUnescape(path) // a bad escape leaves Path empty, which the next line notices
	if u.EscapedPath() == path {
		return u
	}
	u.Opaque = path
	if strings.HasPrefix(path, "//") {
		u.Opaque = "//" + hostHeader + path
	}
	return u
}

// misspelling returns what net/http puts before the target on an HTTP/1 request line and a browser does not. It has
// no other way to send an opaque path that starts with two slashes. Its HTTP/2 side takes this off by itself.
func (x *exchange) misspelling() string {
	if !strings.HasPrefix(x.url.Opaque, "//") {
		return ""
	}
	path, _, _ := strings.Cut(x.target.Target, "?")
	return x.url.Scheme + ":" + strings.TrimSuffix(x.url.Opaque, path)
}

// forwarded reports whether the proxy is handed the request itself and not asked for a tunnel.
func (x *exchange) forwarded() bool {
	return x.proxy != nil && x.target.Scheme == "http" && strings.HasPrefix(x.proxy.Scheme, "http")
}

// route readdresses a request that goes through a proxy. net/http could do that, but would then keep the connection
// out of reach of header repair. It uses the URL's host only to share connections, since connect does the dialling.
func (x *exchange) route(out *http.Request) {
	if x.proxy == nil {
		return
	}
	way := x.proxy.String()
	if x.forwarded() {
		x.url = url.URL{Scheme: "http", Opaque: "http://" + x.target.Host + x.target.Target}
		if credentials := proxyAuthorization(x.proxy); credentials != "" {
			out.Header = with(out.Header, "Proxy-Authorization", credentials)
		}
	} else {
		way += " " + x.target.Host
	}
	sum := sha256.Sum256([]byte(way))
	x.url.Host = hex.EncodeToString(sum[:16]) + ".proxy.invalid"
}

func proxyAuthorization(via *url.URL) string {
	if via.User == nil {
		return ""
	}
	password, _ := via.User.Password()
	return middleware.Credential{User: via.User.Username(), Password: password}.Authorization()
}

func (x *exchange) upload() io.ReadCloser {
	body := bytes.NewReader(x.request.Body)
	if body.Len() <= 64<<10 {
		return io.NopCloser(body) // net/http knows this type, and does not flush the header ahead of it
	}
	return io.NopCloser(&progressReader{body, x})
}

// A progressReader keeps a long upload from counting as silence.
type progressReader struct {
	from     io.Reader
	exchange *exchange
}

func (r *progressReader) Read(p []byte) (int, error) {
	r.exchange.moved()
	return r.from.Read(p)
}
