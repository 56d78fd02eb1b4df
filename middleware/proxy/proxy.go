// Package proxy chooses the proxy that a request goes through. The choice travels in the context, where the
// downloader finds it.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Failed is the cause of a [spider.DownloadError] that is the fault of the proxy and not of the target.
const Failed = "proxy"

var errForm = errors.New("a proxy must be given as [scheme://][user:password@]host:port")

// Parse reads the address of a proxy: [scheme://][user:password@]host[:port], where the scheme is http, which is the
// default, https or socks5. The result always has a port. An error never repeats the password.
func Parse(text string) (*url.URL, error) {
	scheme, rest, found := strings.Cut(strings.TrimSpace(text), "://")
	if !found {
		scheme, rest = "http", scheme
	}
	scheme = strings.ToLower(scheme)
	port, known := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[scheme]
	if !known {
		return nil, errors.New("a proxy's scheme must be http, https or socks5")
	}
	// People paste passwords as they are, with characters that end a URL's authority.
	at := strings.LastIndexByte(rest, '@')
	u, err := url.Parse(scheme + "://" + strings.TrimSuffix(rest[at+1:], "/"))
	if err != nil || u.Hostname() == "" || u.Path != "" || u.RawQuery != "" ||
		strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "[") {
		return nil, errForm
	}
	if u.Port() == "" {
		u.Host = net.JoinHostPort(u.Hostname(), port)
	} else if _, err := strconv.ParseUint(u.Port(), 10, 16); err != nil {
		return nil, fmt.Errorf("proxy %s: the port must be below 65536", u.Hostname())
	}
	if at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		u.User = url.UserPassword(unescape(user), unescape(password))
	}
	return u, nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

type key struct{}

// With returns a context whose downloads go through a proxy, which is a result of [Parse].
func With(ctx context.Context, proxy *url.URL) context.Context {
	return context.WithValue(ctx, key{}, proxy)
}

// From returns the proxy that [With] has set, or nil.
func From(ctx context.Context) *url.URL {
	proxy, _ := ctx.Value(key{}).(*url.URL)
	return proxy
}
