package middleware

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
)

// answering returns a Fetch that gives every request one response, with a header of names and values in turn.
func answering(status int, body string, fields ...string) Fetch {
	return func(_ context.Context, req *spider.Request) (*spider.Response, error) {
		header := http.Header{}
		for i := 0; i < len(fields); i += 2 {
			header.Set(fields[i], fields[i+1])
		}
		return &spider.Response{Request: req, URL: req.URL, Status: status, Header: header, Body: []byte(body)}, nil
	}
}

func requireRequeue(t *testing.T, err error, reason Reason) *spider.Request {
	t.Helper()
	var requeue *Requeue
	require.ErrorAs(t, err, &requeue)
	require.Equal(t, reason, requeue.Reason)
	return requeue.Request
}

func redirected(t *testing.T, req *spider.Request, status int, location string) *spider.Request {
	t.Helper()
	_, err := Redirect(DefaultRedirects)(answering(status, "", "Location", location))(t.Context(), req)
	return requireRequeue(t, err, Redirected)
}

func TestRedirectLocation(t *testing.T) {
	const from = "http://a.test/dir/page"
	for location, want := range map[string]string{
		"next#part":            "http://a.test/dir/next",
		"/caf\xe9?q=\xe9":      "http://a.test/caf%E9?q=%E9",
		"/café":                "http://a.test/caf%C3%A9",
		"/s?q=a b":             "http://a.test/s?q=a%20b",
		"/50%off":              "http://a.test/50%off",
		`\x\y`:                 "http://a.test/x/y",
		"//b.test":             "http://b.test/",
		"HTTPS://Bücher.test/": "https://xn--bcher-kva.test/",
		from:                   from,
	} {
		next := redirected(t, &spider.Request{URL: from}, 302, location)
		assert.Equal(t, want, next.URL)
		assert.Equal(t, []string{from}, next.Trail.Redirects)
	}
}

func TestRedirectMethod(t *testing.T) {
	tests := []struct {
		method string
		status int
		want   string
	}{
		{"POST", 301, ""}, {"POST", 302, ""}, {"POST", 303, ""}, {"POST", 307, "POST"}, {"POST", 308, "POST"},
		{"PUT", 302, "PUT"}, {"PUT", 303, ""}, {"HEAD", 303, "HEAD"},
	}
	for _, tt := range tests {
		req := &spider.Request{URL: "http://a.test/", Method: tt.method, Body: []byte("x")}
		req.Header = http.Header{"Content-Type": {"text/plain"}}
		next := redirected(t, req, tt.status, "http://b.test/")
		assert.Equal(t, tt.want, next.Method, tt)
		assert.Equal(t, tt.want != "", next.Body != nil, tt)
		if tt.method != "HEAD" {
			assert.Equal(t, tt.want != "", next.Header.Get("Content-Type") != "", tt)
		}
	}
}

func TestRedirectKeepsSecretsAtTheirOrigin(t *testing.T) {
	tests := []struct {
		from, to, referer string
		kept              bool
	}{
		{"https://a.test/", "/b", "https://a.test/list", true},
		{"http://a.test/", "https://a.test/", "http://a.test/", true},
		{"https://a.test/", "http://a.test/", "", false},
		{"https://a.test/", "https://a.test:8443/", "https://a.test/", false},
		{"https://a.test/", "https://sub.a.test/", "https://a.test/", false},
		{"http://a.test:8080/", "https://a.test:8080/", "http://a.test:8080/", true},
	}
	for _, tt := range tests {
		req := &spider.Request{URL: tt.from, Header: http.Header{"Authorization": {"x"}, "x-api-key": {"y"}}}
		req.Trail.Referer = tt.from + "list"
		next := redirected(t, req, 307, tt.to)
		assert.Equal(t, tt.kept, len(next.Header) > 0, tt)
		assert.Equal(t, tt.referer, next.Trail.Referer, tt)
		assert.Len(t, req.Header, 2, "the request itself is not changed")
	}
}

func TestRedirectEnds(t *testing.T) {
	tests := []struct {
		name, location string
		req            spider.Request
		cause          string
	}{
		{name: "no location"},
		{name: "accepted", location: "/b", req: spider.Request{AcceptStatus: []int{302}}},
		{name: "file", location: "file:///etc/passwd", cause: "bad redirect"},
		{name: "invalid", location: "http://[bad", cause: "bad redirect"},
		{"loop", "/b", spider.Request{Trail: spider.Trail{Redirects: make([]string, 20)}}, "too many redirects"},
	}
	for _, tt := range tests {
		tt.req.URL = "http://a.test/"
		res, err := Redirect(DefaultRedirects)(answering(302, "", "Location", tt.location))(t.Context(), &tt.req)
		assert.Equal(t, 302, res.Status, tt.name)
		if tt.cause == "" {
			assert.NoError(t, err, tt.name)
		} else {
			assert.ErrorContains(t, err, tt.cause, tt.name)
		}
	}
}

func TestRefresh(t *testing.T) {
	meta := func(content string) string { return `<meta http-equiv="refresh" content="` + content + `">` }
	next := meta("0; URL=/next")
	tests := []struct {
		body, want string
		header     []string
	}{
		{body: next, want: "/next"},
		{body: `<META CONTENT='2;url = "/next"' HTTP-EQUIV = Refresh />`, want: "/next"},
		{body: meta("0.5, '/next?a=1&amp;b=2' junk"), want: "/next?a=1&b=2"},
		{body: meta("0 urls.html"), want: "/urls.html"},
		{body: meta("soon") + next, want: "/next"},
		{body: `<base href="/sub/">` + meta("0;url=next"), want: "/sub/next"},
		{body: "<style>" + strings.Repeat(" ", 20_000) + "</style>" + next, want: "/next"},
		{meta("0;url=/caf\xe9"), "/caf%C3%A9", []string{"Content-Type", "text/html; charset=windows-1252"}},
		{want: "/next", header: []string{"Refresh", "0;url=/next"}},
		{body: "<noscript>" + next + "</noscript>"},
		{body: "<!-- " + next + " -->"},
		{body: "<script>w('" + next + "')</script>"},
		{body: "<template>" + next + "</template>"},
		{body: meta("5")},
		{body: meta("0; url=/#top")},
		{body: meta("900; url=/logout")},
		{body: meta("99999999999999999999; url=/logout")},
		{body: meta("0; url=javascript:go()")},
		{body: next, header: []string{"Content-Type", "text/plain"}},
	}
	for _, tt := range tests {
		fetch := answering(200, tt.body, append([]string{"Content-Type", "text/html"}, tt.header...)...)
		_, err := Redirect(DefaultRedirects)(fetch)(t.Context(), &spider.Request{URL: "http://a.test/"})
		if tt.want == "" {
			assert.NoError(t, err, tt.body)
		} else {
			assert.Equal(t, "http://a.test"+tt.want, requireRequeue(t, err, Redirected).URL)
		}
	}
}

func FuzzRefresh(f *testing.F) {
	f.Add(`<meta http-equiv=refresh content="0; URL='/next'">`, "1,url=/a")
	f.Fuzz(func(t *testing.T, body, header string) {
		fetch := answering(200, body, "Content-Type", "text/html", "Refresh", header)
		if _, err := Redirect(1)(fetch)(t.Context(), &spider.Request{URL: "http://a.test/"}); err != nil {
			target := requireRequeue(t, err, Redirected).URL
			assert.Regexp(t, "^https?://", target)
			assert.NotEqual(t, "http://a.test/", target)
		}
	})
}
