package engine

import (
	"context"
	"iter"
	"log/slog"
	"sync/atomic"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// The prefixes of what a spider saves. A frontier keeps the first kind from run to run of a job. The second is a start
// function's cursor, which a new run must not inherit.
const (
	jobState = frontier.PersistentPrefix
	runState = "start/"
)

// services are the parts of a crawl that a spider's code reaches through its context.
type services struct {
	fetcher  *fetcher
	chains   *chains
	frontier frontier.Frontier
	limits   *limits
	log      *slog.Logger
	job      *frontier.Job
}

func (s *services) Resumed() bool { return s.job.Resumed && len(s.job.Tally) > 0 }

func (s *services) Log() *slog.Logger { return s.log }

func (s *services) Jar(session string) spider.Jar { return s.chains.jars.Jar(session) }

func (s *services) PageRoom() (int, error) {
	if room := s.limits.pageRoom(); room > 0 {
		return room, nil
	}
	return 0, errLimit
}

// Filter holds the links of a page that a start function has fetched to the limits of any other.
func (s *services) Filter(
	ctx context.Context, page *spider.Response, outputs iter.Seq2[spider.Output, error],
) iter.Seq2[spider.Output, error] {
	req := page.Request.Clone()
	req.AllowOffsite = false // Fetch has set it, but the site of such a page is one that the crawl starts on
	from := &spider.Response{Request: req, URL: page.URL, Status: page.Status, Header: page.Header, Body: page.Body}
	return s.chains.filter(ctx, from, outputs)
}

// A runtime serves the spider's code for one lease, and counts what it does.
type runtime struct {
	*services
	lease    frontier.Lease
	admitted atomic.Int64 // pages that count against the limit
	counter
}

func (r *runtime) Admit(ctx context.Context, key string) error {
	return r.admit(ctx, func() string { return key }, false)
}

func (r *runtime) admit(ctx context.Context, key func() string, leased bool) error {
	err := r.limits.admitPage(ctx, r.lease, key, leased)
	if err == nil {
		r.admitted.Add(1)
	}
	return err
}

// A pageRuntime serves a page's callback, its errback, its items' stages and its browser tab.
type pageRuntime struct {
	runtime
	home string // the origin of the start request that led here
	// page is set before the callback runs. A stopped timer can keep a context alive for long, so it is cleared after.
	page atomic.Pointer[spider.Response]
}

func (r *pageRuntime) Page() *spider.Response { return r.page.Load() }

func (r *pageRuntime) Log() *slog.Logger {
	return r.log.With("request", loggedRequest{r.lease.Request})
}

func (r *pageRuntime) Saved(ctx context.Context, key string) ([]byte, error) {
	return r.frontier.Load(ctx, jobState+key)
}

func (r *pageRuntime) Fetch(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	req.Trail.StartOrigin = r.home
	res, err := r.fetcher.await(ctx, req)
	if err == nil {
		r.fetcher.collector.add(frontier.Tally{{Name: countForPages}: 1})
	}
	return res, err
}

// A startRuntime serves the start functions, and the open and close steps.
type startRuntime struct {
	runtime
	firstHome atomic.Pointer[string] // the origin of the first page fetched
}

func (r *startRuntime) Page() *spider.Response { return nil }

func (r *startRuntime) Saved(ctx context.Context, key string) ([]byte, error) {
	if value, err := r.frontier.Load(ctx, runState+key); value != nil || err != nil {
		return value, err
	}
	return r.frontier.Load(ctx, jobState+key)
}

// home returns the Trail.StartOrigin for a request to url. A start function's URLs are its user's own, until it has read a
// page: from then on they may be a stranger's.
func (r *startRuntime) home(url string) string {
	if first := r.firstHome.Load(); first != nil {
		return *first
	}
	return weburl.Origin(url)
}

func (r *startRuntime) Fetch(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	home := r.home(req.URL)
	req.Trail.StartOrigin = home
	res, err := r.fetcher.await(ctx, req)
	if res != nil {
		r.firstHome.CompareAndSwap(nil, &home)
	}
	return res, err
}
