package check_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/spider/check"
)

// A site serves pages by path. A page such as "301 /to" is that status and its Location, and any other path is 404.
type site struct {
	url   string
	pages map[string]string

	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, pages map[string]string) *site {
	s := &site{pages: pages}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/robots.txt" {
		s.mu.Lock()
		s.requests = append(s.requests, r.Method+" "+r.URL.RequestURI())
		s.mu.Unlock()
	}
	page, found := s.pages[r.Method+" "+r.URL.Path]
	if _, err := r.Cookie("seen"); !found && err == nil {
		page, found = s.pages["cookie "+r.URL.Path]
	}
	if !found {
		page, found = s.pages[r.URL.Path]
	}
	code, location, _ := strings.Cut(page, " ")
	status, err := strconv.Atoi(code)
	switch {
	case !found:
		http.NotFound(w, r)
	case err == nil:
		w.Header().Set("Location", location)
		w.Header().Set("Retry-After", location)
		w.Header().Set("Set-Cookie", "seen=1")
		w.WriteHeader(status)
	case page == "challenge":
		w.Header().Set("Cf-Mitigated", "challenge")
		w.WriteHeader(http.StatusForbidden)
	default:
		types := map[bool]string{true: "text/css", false: "text/html"}
		if w.Header().Set("Content-Type", types[strings.HasSuffix(r.URL.Path, ".css")]); strings.HasSuffix(r.URL.Path, ".png") {
			w.Header().Set("Content-Type", "image/png")
		}
		fmt.Fprint(w, page)
	}
}

// run checks a site from its root, and returns the rows in short.
func run(t *testing.T, home *site, options check.Options, config engine.Config, others ...*site) ([]string, check.Totals) {
	t.Helper()
	options.URLs, config.AllowStartHosts, config.Retries = []string{home.url}, true, engine.None
	checker, err := check.New(options)
	require.NoError(t, err)
	s := checker.Spider(&config)
	eng, err := engine.New(s, config)
	require.NoError(t, err)
	var rows []string
	for row, err := range eng.Items(t.Context()) {
		require.NoError(t, err)
		status := 0
		if row.Status != nil {
			status = *row.Status
		}
		line := fmt.Sprintf("%s %s %d [%s] %s", row.Source, row.Target, status, row.Text, row.Problem)
		for _, other := range others {
			line = strings.ReplaceAll(line, other.url, "OTHER")
		}
		rows = append(rows, strings.TrimSpace(strings.ReplaceAll(line, home.url, "")))
	}
	slices.Sort(rows)
	return rows, checker.Totals()
}

func TestBrokenLinksOfASite(t *testing.T) {
	t.Parallel()
	home := serve(t, map[string]string{
		"/": `<link rel=stylesheet href=s.css><script src=gone.js></script><img src=ok.png srcset="gone.png 2x" alt=Logo>
			<a href=gone>First <b>link</b></a><a href=gone>again</a><a href="a#here"></a><a href="a#nowhere">lost</a>
			<a href="#top"></a><a href="a#caf%C3%A9"></a><a href="a#/route"></a><a href="a#:~:text=x"></a><a href="ok.png#x"></a>
			<a href="old#here"></a><a href="old#not"></a><a href=moved></a><a href=loop></a><a href=fault></a><a href=private></a>
			<a href="mailto:a@b.test"></a><a href="javascript:go()"></a><a href="http://[bad"></a><a href="a?utm_source=x"></a>`,
		"/a":          `<h1 id=here></h1><a name=café></a><a href=/gone></a><a href=/></a>`,
		"/s.css":      `@import "t.css"; a { background: url(ok.png) }`,
		"/t.css":      `a { background: url('none.png') }`,
		"/ok.png":     "PNG",
		"/old":        "301 /a",
		"/moved":      "302 /gone",
		"/loop":       "302 /loop",
		"/fault":      "500",
		"/robots.txt": "User-agent: *\nDisallow: /private",
	})
	rows, totals := run(t, home, check.Options{}, engine.Config{})
	assert.Equal(t, []string{
		"/ /a#nowhere 200 [lost] broken: the page has no such fragment",
		"/ /fault 500 [] broken: status 500 Internal Server Error",
		"/ /gone 404 [First link] broken: status 404 Not Found",
		"/ /gone.js 404 [] broken: status 404 Not Found",
		"/ /gone.png 404 [Logo] broken: status 404 Not Found",
		"/ /loop 302 [] broken: too many redirects: still no page after 20 hops, the next to /loop",
		"/ /moved 404 [] broken: status 404 Not Found",
		"/ /old#not 200 [] broken: the page has no such fragment",
		"/ /private 0 [] not checked: robots.txt",
		"/ http://[bad 0 [] broken: invalid URL: its host is not a valid name or IP address",
		"/a /gone 404 [] broken: status 404 Not Found",
		"/t.css /none.png 404 [] broken: status 404 Not Found",
	}, rows)
	assert.Equal(t, check.Totals{Pages: 2, Links: 25, Broken: 11, NotChecked: 1}, totals)
	asked := slices.DeleteFunc(home.requests, func(request string) bool { return request == "GET /loop" })
	assert.Len(t, asked, 12, "each target once: %q", asked)
}

func TestAllAddsGoodLinksAndRedirects(t *testing.T) {
	t.Parallel()
	home := serve(t, map[string]string{
		"/":  `<a href=a>A</a><a href=old></a><a href=club></a>`,
		"/a": "<p>", "/old": "301 /a",
		"/club": "302 /door", "/door": "302 /club", "cookie /club": "<a href=a></a>",
	})
	rows, _ := run(t, home, check.Options{All: true}, engine.Config{})
	for _, want := range []string{"/ /a 200 [A]", "/ /old 301 [] redirect: to /a", "/club /a 200 []"} {
		assert.Contains(t, rows, want)
	}
	assert.Len(t, rows, 4)
	assert.NotContains(t, strings.Join(rows, "\n"), check.Broken)
}

func TestOtherSites(t *testing.T) {
	t.Parallel()
	other := serve(t, map[string]string{
		"/ok": `<a href=gone2></a>`, "HEAD /shy": "405", "/shy": "<p>", "HEAD /odd": "500", "/odd": "<p>", "/wall": "403",
		"/robots.txt": "User-agent: *\nDisallow: /private",
	})
	busy, guarded := serve(t, map[string]string{"/1": "429 3600", "/2": "429 3600"}), serve(t, map[string]string{"/": "challenge"})
	var links strings.Builder
	for _, path := range []string{"/ok#any", "/shy", "/odd", "/wall", "/gone", "/private"} {
		fmt.Fprintf(&links, "<a href=%s%s></a>", other.url, path)
	}
	fmt.Fprintf(&links, "<a href=%s/1></a><a href=%[1]s/2></a><a href=%s/></a><a href=out></a>", busy.url, guarded.url)
	home := serve(t, map[string]string{"/": links.String(), "/out": "302 " + other.url + "/ok"})

	rows, totals := run(t, home, check.Options{Internal: true}, engine.Config{AllowPrivate: true})
	assert.Empty(t, rows)
	assert.EqualValues(t, 10, totals.LeftAlone)
	_, totals = run(t, home, check.Options{}, engine.Config{})
	assert.Equal(t, check.Totals{Pages: 1, Links: 10, NotChecked: 10}, totals, "under the address guard")
	require.Empty(t, slices.Concat(other.requests, busy.requests, guarded.requests))

	rows, totals = run(t, home, check.Options{}, engine.Config{AllowPrivate: true, PerHost: 1}, other)
	assert.Subset(t, rows, []string{
		"/ OTHER/gone 404 [] broken: status 404 Not Found",
		"/ OTHER/private 0 [] not checked: robots.txt",
		"/ OTHER/wall 403 [] not checked: status 403 Forbidden",
	})
	assert.Equal(t, check.Totals{Pages: 1, Links: 10, Broken: 1, NotChecked: 5}, totals, rows)
	assert.ElementsMatch(t, []string{
		"HEAD /ok", "HEAD /shy", "GET /shy", "HEAD /odd", "GET /odd", "HEAD /wall", "GET /wall", "HEAD /gone", "GET /gone",
	}, other.requests)
	assert.Len(t, busy.requests, 1)
}

func TestASilentSiteIsNotAskedForEachLink(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/robots.txt" {
			asked.Add(1)
			<-r.Context().Done()
		}
	}))
	defer silent.Close()
	var links strings.Builder
	for i := range 10 {
		fmt.Fprintf(&links, "<a href=%s/%d></a>", silent.URL, i)
	}
	config := engine.Config{AllowPrivate: true, PerHost: 1, HTTP: download.Config{IdleTimeout: 500 * time.Millisecond}}
	_, totals := run(t, serve(t, map[string]string{"/": links.String()}), check.Options{}, config)
	assert.Equal(t, check.Totals{Pages: 1, Links: 10, NotChecked: 10}, totals)
	assert.LessOrEqual(t, asked.Load(), int64(3))
}

func TestInternalFollowsNoRedirectOfRobots(t *testing.T) {
	t.Parallel()
	other := serve(t, nil)
	home := serve(t, map[string]string{"/": "<p>", "/robots.txt": "302 " + other.url + "/rules"})
	_, totals := run(t, home, check.Options{Internal: true}, engine.Config{AllowPrivate: true})
	assert.EqualValues(t, 1, totals.Pages)
	assert.Empty(t, other.requests)
}

func TestTheLinksOfTheLastPagesAreCheckedToo(t *testing.T) {
	t.Parallel()
	pages := map[string]string{
		"/": "<a href=a></a>", "/a": `<a href="b#x"></a><a href=gone></a>`, "/b": "<a href=gone2></a>",
	}
	want := []string{"/a /b#x 200 [] broken: the page has no such fragment", "/a /gone 404 [] broken: status 404 Not Found"}
	rows, _ := run(t, serve(t, pages), check.Options{}, engine.Config{MaxDepth: 1})
	assert.Equal(t, want, rows)
	rows, _ = run(t, serve(t, pages), check.Options{Allow: []string{"^/a"}}, engine.Config{})
	assert.Equal(t, want, rows)
	rows, _ = run(t, serve(t, pages), check.Options{Deny: []string{"^/b"}}, engine.Config{})
	assert.Equal(t, want[1:], rows)
}
