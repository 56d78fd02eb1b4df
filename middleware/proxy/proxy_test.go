package proxy_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/proxy"
	"github.com/trawl/trawl/spider"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"gate:3128":                "http://gate:3128",
		" HTTPS://gate/ ":          "https://gate:443",
		"socks5h://[::1]":          "socks5h://[::1]:1080",
		"ann:p@s/s#%@gate:1":       "http://ann:p%40s%2Fs%23%25@gate:1",
		"http://ann:p%40ss@gate:1": "http://ann:p%40ss@gate:1",
	} {
		got, err := proxy.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, got.String())
	}
	for _, text := range []string{"", "socks4://a:hunter2@g", "a:hunter2", "a:hunter2@", "g:1:a:hunter2", "g:99999"} {
		_, err := proxy.Parse(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestReadList(t *testing.T) {
	read := func(text string) ([]string, error) {
		path := filepath.Join(t.TempDir(), "proxies.txt")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return proxy.ReadList(path)
	}
	got, err := read("\uFEFF# ours\r\na:1\r\n\r\n socks5://[::1]:2 \r\nc:3:ann:p:w@d")
	require.NoError(t, err)
	assert.Equal(t, []string{"a:1", "socks5://[::1]:2", "ann:p:w@d@c:3"}, got)
	_, err = read("proxies\na:1")
	require.ErrorContains(t, err, "line 1")
	_, err = read("\n")
	require.ErrorContains(t, err, "no proxy")
}

// A network has the proxies a, b and c. Its trouble is by proxy, or by proxy and URL: a status or an error.
type network struct {
	fetch    middleware.Fetch
	statuses map[string]int
	errors   map[string]error
	used     string
	log      strings.Builder
}

func newNetwork(t *testing.T, config proxy.PoolConfig) *network {
	n := &network{statuses: map[string]int{}, errors: map[string]error{}}
	config.Proxies, config.Logger = []string{"ann:hunter2@a", "b", "c"}, slog.New(slog.NewTextHandler(&n.log, nil))
	pool, err := proxy.NewPool(config)
	require.NoError(t, err)
	n.fetch = pool.Middleware(func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		name := proxy.From(ctx).Hostname()
		if n.used += name; n.errors[name] != nil {
			return nil, n.errors[name]
		}
		return &spider.Response{Status: max(200, n.statuses[name], n.statuses[name+" "+req.URL])}, nil
	})
	return n
}

// send returns the proxies that so many requests have gone through, and how the last one ended.
func (n *network) send(times int, first spider.Request) (used string, res *spider.Response, err error) {
	n.used = ""
	for range times {
		for req := &first; req != nil; {
			res, err = n.fetch(context.Background(), req)
			req = nil
			if again, ok := errors.AsType[*middleware.Requeue](err); ok {
				req = again.Request
			}
		}
	}
	return n.used, res, err
}

func (n *network) route(times int, session, url string) string {
	used, _, _ := n.send(times, spider.Request{URL: url, Session: session})
	return used
}

const shop, blog = "https://shop.test/", "https://blog.test/"

func TestSessionsKeepTheirProxy(t *testing.T) {
	n := newNetwork(t, proxy.PoolConfig{})
	assert.Equal(t, "abca", n.route(4, "", shop))
	assert.Equal(t, "bbccbb", n.route(2, "ann", shop)+n.route(2, "bob", shop)+n.route(2, "ann", blog))
	assert.Equal(t, "aaa", newNetwork(t, proxy.PoolConfig{PinDefault: true}).route(3, "", shop))
}

func TestAFailingProxyIsBenched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, proxy.PoolConfig{})
		down := &spider.DownloadError{Cause: proxy.Failed, Transient: true, Unsent: true}
		n.errors["a"] = down
		assert.Equal(t, "abbb", n.route(3, "ann", shop), "the session moves once")
		assert.Equal(t, "cbcb", n.route(4, "", blog))
		time.Sleep(30 * time.Second)
		assert.Equal(t, "cabc", n.route(3, "", blog))
		delete(n.errors, "a")
		time.Sleep(59 * time.Second)
		assert.Equal(t, "bcbc", n.route(4, "", blog), "a relapse doubles the time")
		time.Sleep(time.Second)
		assert.Equal(t, "abc", n.route(3, "", blog))
		assert.Contains(t, n.log.String(), "proxy=a:80")
		assert.NotContains(t, n.log.String(), "hunter2")

		n.errors, n.statuses = map[string]error{"a": down, "c": down}, map[string]int{"b": 407}
		used, _, err := n.send(2, spider.Request{URL: shop})
		assert.Equal(t, []any{"abca", down}, []any{used, err}, "with none left, the failure is passed on")
	})
}

func TestABanHoldsForItsHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, proxy.PoolConfig{})
		n.statuses["a "+shop] = 403
		assert.Equal(t, "abcbc", n.route(4, "", shop))
		assert.Equal(t, "abc", n.route(3, "", blog))

		n.statuses = map[string]int{"a": 429, "b": 429, "c": 429}
		used, res, err := n.send(1, spider.Request{URL: blog})
		require.NoError(t, err)
		assert.Equal(t, []any{"abc", 429}, []any{used, res.Status})
	})
}

func TestABanIsNeverTakenForThePage(t *testing.T) {
	n := newNetwork(t, proxy.PoolConfig{Banned: func(*spider.Response) bool { return true }})
	_, _, err := n.send(1, spider.Request{URL: shop})
	assert.ErrorContains(t, err, "banned")
}

func TestThreeFaultsInARowMoveASession(t *testing.T) {
	n := newNetwork(t, proxy.PoolConfig{Bench: time.Hour})
	timeout := &spider.DownloadError{Cause: "timeout", Transient: true}
	n.errors["a"] = timeout
	assert.Equal(t, "aa", n.route(2, "ann", shop))
	n.errors["a"] = nil
	assert.Equal(t, "a", n.route(1, "ann", shop))
	n.errors["a"] = timeout
	assert.Equal(t, "aaab", n.route(4, "ann", shop))
}
