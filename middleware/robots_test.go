package middleware_test

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

const forbidOne = "User-agent: *\nDisallow: /1\n"

func TestRobotsFile(t *testing.T) {
	tests := map[string]struct {
		file         []reply // the last is repeated
		fetches      int
		parsed       int64
		cause, error string
	}{
		"rules":               {file: []reply{{body: "\uFEFF" + forbidOne}}, fetches: 1, parsed: 2},
		"404 that has rules":  {file: []reply{{status: 404, body: forbidOne}}, fetches: 1, parsed: 3},
		"401":                 {file: []reply{{status: 401}}, fetches: 1, parsed: 3},
		"503, then rules":     {file: []reply{{status: 503}, {status: 503}, {body: forbidOne}}, fetches: 3, parsed: 2},
		"429, then rules":     {file: []reply{comeBack("3"), {body: forbidOne}}, fetches: 2, parsed: 2},
		"redirect loop":       {file: []reply{{status: 302, location: "/robots.txt"}}, fetches: 6, parsed: 3},
		"redirect to nowhere": {file: []reply{{status: 302, location: "ftp://x/"}}, fetches: 1, parsed: 3},
		"on another host":     {file: []reply{{status: 301, location: "http://cdn.test/rules"}}, fetches: 1, parsed: 2},
		"500":                 {[]reply{{status: 500}}, 4, 0, "status 500", "a.test/robots.txt could not be read"},
		"501":                 {[]reply{{status: 501}}, 1, 0, "status 501", "a.test/robots.txt could not be read"},
		"bad certificate":     {[]reply{{err: x509.UnknownAuthorityError{}}}, 1, 0, "certificate", "unknown authority"},
		"absurd delay": {
			[]reply{{body: "User-agent: *\nCrawl-delay: 86400"}}, 1, 0, "crawl delay too long", "asks for 24h",
		},
	}
	for name, tt := range tests {
		simulate(t, name, func(t *testing.T) {
			s := newSite(func(v visit) reply {
				if v.isRobots() {
					return tt.file[min(v.before, len(tt.file)-1)]
				} else if v.path == "/rules" {
					return reply{body: forbidOne, latency: time.Second}
				}
				return reply{}
			})
			stats := s.crawl(t, engine.Config{}, pages("a.test", 3)...)
			assert.Equal(t, tt.fetches, s.count(visit.isRobots))
			assert.Equal(t, tt.parsed, stats.Parsed)
			assert.EqualValues(t, tt.parsed, s.count(func(v visit) bool { return v.page() >= 0 }))
			assert.Less(t, stats.Elapsed, 16*time.Second)
			if tt.cause == "" {
				assert.Equal(t, 3-tt.parsed, stats.Skipped["robots.txt"])
			} else {
				assert.Equal(t, engine.Causes{tt.cause: 3}, stats.Failed)
				assert.Contains(t, stats.Examples[tt.cause], tt.error)
			}
		})
	}
}

func TestIgnoreRobots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(when(visit.isRobots, reply{body: forbidOne}))
		s.crawl(t, engine.Config{IgnoreRobots: true}, pages("a.test", 2)...)
		assert.ElementsMatch(t, []string{"/0", "/1"}, s.paths())
		assert.Equal(t, 2, s.busiest(always))
	})
}

func TestRobotsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := "User-agent: trawl\nDisallow: /0\nUser-agent: bot\nDisallow: /1"
		s := newSite(when(visit.isRobots, reply{body: file}))
		s.crawl(t, engine.Config{RobotsToken: "Bot"}, pages("a.test", 2)...)
		assert.Equal(t, []string{"/robots.txt", "/0"}, s.paths())
	})
}

func TestCrawlDelayHoldsFromTheSecondRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(when(visit.isRobots, reply{body: forbidOne + "Crawl-delay: 2"}))
		s.crawl(t, engine.Config{}, pages("a.test", 20)...)
		require.Len(t, s.visits, 10)
		for i, v := range s.visits[1:] {
			assert.InDelta(t, 2.2, (v.at - s.visits[i].at).Seconds(), 0.2001, "a forbidden page costs no delay")
		}
	})
}

func TestEachHopPassesScopeAndRobots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replies := map[string]reply{
			"a.test/":               {status: 301, location: "http://www.b.test/"},
			"www.b.test/robots.txt": {body: forbidOne},
			"www.b.test/":           {body: `<a href=/in><a href=/out><a href=/x><a href=/y><a href=/loop>`},
			"www.b.test/in":         {status: 302, location: "/1"},
			"www.b.test/out":        {status: 302, location: "http://c.test/"},
			"www.b.test/x":          {status: 308, location: "http://b.test/z"},
			"www.b.test/y":          {body: `<meta http-equiv=refresh content="0;url=http://b.test/z">`},
			"www.b.test/loop":       {status: 302, location: "/loop"},
		}
		s := newSite(func(v visit) reply { return replies[v.host+v.path] })
		stats := s.crawl(t, engine.Config{}, "http://a.test/")
		assert.EqualValues(t, 2, stats.Parsed)
		assert.Equal(t, engine.Causes{"robots.txt": 1, "offsite": 1, "duplicate": 1}, stats.Skipped)
		assert.Equal(t, engine.Causes{"too many redirects": 1}, stats.Failed)
		assert.Zero(t, s.count(func(v visit) bool { return v.host == "c.test" || v.path == "/1" }))
		assert.Equal(t, 21, s.count(func(v visit) bool { return v.path == "/loop" }))
	})
}

func TestRobotsFileIsKeptForADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(when(func(v visit) bool { return v.isRobots() && v.before > 0 }, reply{body: forbidOne}))
		hourly := spider.New("later", links{}).StartWith(func(_ context.Context, out *spider.Out[string]) error {
			for _, hour := range []int{0, 23, 25} {
				later := time.Now().Add(time.Duration(hour) * time.Hour)
				out.Request(spider.Request{URL: fmt.Sprint("http://a.test/1/", hour), NotBefore: later}, links{})
			}
			return nil
		})
		s.run(t, hourly, engine.Config{})
		assert.Equal(t, []string{"/robots.txt", "/1/0", "/1/23", "/robots.txt"}, s.paths())
	})
}

func TestAwaitedFetchesShareOneRobotsFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(when(visit.isRobots, reply{status: 301, location: "/rules"}))
		s.run(t, spider.New("awaiting", links{}).OnOpen(func(ctx context.Context) error {
			var reqs []spider.Request
			for _, url := range pages("a.test", 20) {
				reqs = append(reqs, spider.Request{URL: url})
			}
			_, err := spider.FetchAll(ctx, reqs...)
			return err
		}).StartAt("http://a.test/"), engine.Config{Concurrency: 2})
		require.Len(t, s.visits, 23)
		assert.Equal(t, []string{"/robots.txt", "/rules"}, s.paths()[:2])
	})
}

func TestRefusedRequestsDoNotStallALevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(func(v visit) reply {
			if v.path == "/a" && v.before < 3 {
				return comeBack("1")
			}
			return reply{body: fmt.Sprintf(`<a href=%[1]sa></a><a href=%[1]sb></a>`, v.path)}
		})
		assert.EqualValues(t, 15, s.crawl(t, engine.Config{MaxDepth: 3, PerHost: 1}, "http://a.test/").Parsed)
	})
}

// TestOddRedirectsOnTheWire is for what an in-memory transport would hide: the bytes of a real exchange.
func TestOddRedirectsOnTheWire(t *testing.T) {
	var (
		mu     sync.Mutex
		served []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		location := map[string]string{"/latin": "/caf\xe9", "/space": "/s?q=a b"}[r.URL.Path]
		if _, err := r.Cookie("seen"); r.URL.Path == "/self" && err != nil {
			w.Header().Set("Set-Cookie", "seen=1")
			location = "/self"
		}
		if location != "" {
			w.Header().Set("Location", location)
			w.WriteHeader(http.StatusFound)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		served = append(served, r.RequestURI)
	}))
	defer server.Close()

	crawler := spider.New("links", links{}).StartAt(server.URL+"/latin", server.URL+"/space", server.URL+"/self")
	eng, err := engine.New(crawler, engine.Config{AllowStartHosts: true})
	require.NoError(t, err)
	require.NoError(t, eng.Run(t.Context()))
	assert.EqualValues(t, 3, eng.Stats().Parsed)
	assert.ElementsMatch(t, []string{"/robots.txt", "/caf%E9", "/s?q=a%20b", "/self"}, served)
}

func TestGuardRefusalOfRobotsComesByName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("reached") }))
	defer server.Close()
	eng, err := engine.New(spider.New("links", links{}).StartAt(server.URL), engine.Config{})
	require.NoError(t, err)
	assert.ErrorContains(t, eng.Run(t.Context()), "--allow-private")
	assert.Equal(t, engine.Causes{"private address": 1}, eng.Stats().Failed)
	assert.Empty(t, eng.Stats().Requeued)
}
