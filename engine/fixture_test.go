package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	out      = spider.Out[string]
	response = spider.Response
)

// script is a callback whose behaviour a test gives as functions.
type script struct {
	OnParse func(ctx context.Context, res *response, out *out) error           `json:"-"`
	OnFail  func(ctx context.Context, failure *spider.Failure, out *out) error `json:"-"`
}

func (s script) Parse(ctx context.Context, res *response, out *out) error {
	return s.OnParse(ctx, res, out)
}

func (s script) Fail(ctx context.Context, failure *spider.Failure, out *out) error {
	if s.OnFail == nil {
		return nil
	}
	return s.OnFail(ctx, failure, out)
}

func scripted(parse func(ctx context.Context, res *response, out *out) error, urls ...string) *spider.Spider[string] {
	return spider.New("test", script{OnParse: parse}).StartAt(urls...)
}

// walk emits each page's path and follows its links.
func walk(_ context.Context, res *response, out *out) error {
	out.Item(pathOf(res))
	for link := range res.Links("") {
		out.Follow(link, script{})
	}
	return nil
}

func pathOf(res *response) string { return "/" + strings.SplitN(res.URL, "/", 4)[3] }

// tree serves the pages /1 to /size. Page n links to 2n and 2n+1, and back to the first.
func tree(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/%d", &n); err != nil {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, `<html><a href="/1">top</a>`)
		for child := 2 * n; child <= min(2*n+1, size); child++ {
			fmt.Fprintf(w, `<a href="/%d">down</a>`, child)
		}
	}
}

func paths(n int) (all []string) {
	for i := 1; i <= n; i++ {
		all = append(all, fmt.Sprint("/", i))
	}
	return all
}

func urls(origin string, n int) (all []string) {
	for _, path := range paths(n) {
		all = append(all, origin+path)
	}
	return all
}

// A fakeWeb answers for every host without a socket, so that a test can run on a simulated clock.
type fakeWeb struct {
	handler http.HandlerFunc // an empty page if nil
	latency func(*http.Request) time.Duration

	all    gauge
	mu     sync.Mutex
	byHost map[string]*gauge
	served []string
}

func fixed(d time.Duration) func(*http.Request) time.Duration {
	return func(*http.Request) time.Duration { return d }
}

func (f *fakeWeb) RoundTrip(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	if f.byHost == nil {
		f.byHost = map[string]*gauge{}
	}
	if f.byHost[r.URL.Host] == nil {
		f.byHost[r.URL.Host] = new(gauge)
	}
	host := f.byHost[r.URL.Host]
	f.served = append(f.served, r.URL.Path)
	f.mu.Unlock()

	defer f.all.enter()()
	defer host.enter()()
	if f.latency != nil {
		select {
		case <-time.After(f.latency(r)):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	w := httptest.NewRecorder()
	if f.handler != nil {
		f.handler(w, r)
	}
	return w.Result(), nil
}

func (f *fakeWeb) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.served)
}

func (f *fakeWeb) config(config engine.Config) engine.Config {
	config.IgnoreRobots, config.AllowPrivate = true, true
	config.HTTP = download.Config{RoundTripper: f}
	return config
}

// A gauge notes the most that were inside at once.
type gauge struct {
	mu        sync.Mutex
	now, peak int
}

func (g *gauge) enter() (leave func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now++
	g.peak = max(g.peak, g.now)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.now--
	}
}

func newEngine(t *testing.T, s *spider.Spider[string], config engine.Config) *engine.Engine[string] {
	t.Helper()
	eng, err := engine.New(s, config)
	require.NoError(t, err)
	return eng
}

// A crawled is what a crawl gave.
type crawled struct {
	items []string
	engine.Stats
	err error
}

func drain(t *testing.T, eng *engine.Engine[string]) (c crawled) {
	ids := map[scraper.ItemID]bool{}
	c.err = eng.Run(t.Context(), scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
		for _, item := range items {
			assert.False(t, ids[item.ID], "an item's ID is its own")
			ids[item.ID] = true
			c.items = append(c.items, item.Value.(string))
		}
		return nil
	}))
	c.Stats = eng.Stats()
	return c
}

func crawl(t *testing.T, s *spider.Spider[string], config engine.Config) crawled {
	t.Helper()
	return drain(t, newEngine(t, s, config))
}
