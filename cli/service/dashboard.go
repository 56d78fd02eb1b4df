package service

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/version"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/fill"
)

// singleID is the ID under which a [Dashboard] shows its crawl.
const singleID = "crawl"

// A Crawl is what a [Dashboard] shows.
type Crawl struct {
	Spider string
	Engine *engine.Engine[any]
	// Fill, if set, is a meter among the engine's sinks.
	Fill *fill.Meter

	log *crawlLog
}

// Watch changes the settings that the engine is to be made with, so that the dashboard learns of each failed request
// and of the crawl's error. Set their Frontier and Hooks first.
func (c *Crawl) Watch(config *engine.Config) { c.log = watchCrawl(config) }

// A Dashboard is an [http.Handler] that shows and steers one crawl. It is also a [scraper.Sink]: give it to the
// engine's Run, so that it sees the items.
type Dashboard struct {
	crawl   Crawl
	created time.Time
	monitor *monitor
	router  *router
	closed  chan struct{}
	close   func()
}

// NewDashboard begins to watch a crawl, for those who have the token. The caller must Close the dashboard.
func NewDashboard(crawl Crawl, token string) (*Dashboard, error) {
	if err := checkToken(token); err != nil {
		return nil, &ConfigError{err}
	}
	if crawl.Fill == nil {
		crawl.Fill = fill.New(fill.Options{})
	}
	if crawl.log == nil {
		crawl.log = &crawlLog{}
	}
	d := &Dashboard{
		crawl: crawl, created: time.Now().UTC(), monitor: newMonitor(crawl.Fill, report{}), router: newRouter(token),
		closed: make(chan struct{}),
	}
	d.monitor.engine = crawl.Engine
	sample := func() { d.monitor.sample(crawl.Engine.Stats()) }
	sampler := startTicker(sample)
	d.close = sync.OnceFunc(func() {
		sampler.stop()
		sample()
		close(d.closed)
	})

	const path = " /api/jobs/" + singleID
	answer := func(pattern string, value func() any) {
		d.router.handle(pattern, func(w http.ResponseWriter, _ *http.Request) error {
			return reply(w, http.StatusOK, value())
		})
	}
	answer("GET /api/server", func() any { return about{Version: version.Number, Single: true, MaxRunning: 1} })
	d.router.handle("GET /api/jobs", func(w http.ResponseWriter, r *http.Request) error {
		l, err := listingOf(r)
		if err != nil {
			return err
		}
		picked, total := l.pick([]*job{{outcome: d.job().Summary}})
		setTotal(w, total)
		return reply(w, http.StatusOK, picked)
	}, "state", "offset", "limit")
	answer("GET"+path, func() any { return d.job() })
	answer("GET"+path+"/view", func() any { return view{d.job(), d.monitor.report()} })
	d.router.handle("GET"+path+"/watch", d.watch, "failed", "wait")
	answer("POST"+path+"/pause", func() any { crawl.Engine.Pause(); return d.job() })
	answer("POST"+path+"/resume", func() any { crawl.Engine.Resume(); return d.job() })
	answer("POST"+path+"/stop", func() any { crawl.Engine.Stop(); return d.job() })
	return d, nil
}

// endWait is how long a call waits for the crawl's end. It is less than the time-outs of servers and proxies.
const endWait = 25 * time.Second

// watch answers with the view, and with the failures after those that the page has. With wait, it first waits for the
// end: the process exits then, so only a call that is already open can learn how the crawl ended.
func (d *Dashboard) watch(w http.ResponseWriter, r *http.Request) error {
	known, err := strconv.ParseUint(cmp.Or(r.URL.Query().Get("failed"), "0"), 10, 31)
	if err != nil {
		return refuse(http.StatusBadRequest, "failed must be a whole number of 0 or more")
	}
	if r.URL.Query().Has("wait") {
		select {
		case <-d.closed:
		case <-r.Context().Done():
		case <-time.After(endWait):
		}
	}
	var final bool
	select {
	case <-d.closed:
		final = true
	default:
	}
	return reply(w, http.StatusOK, struct {
		view
		Failed []Failure `json:"failed"`
		Final  bool      `json:"final"`
	}{view{d.job(), d.monitor.report()}, d.crawl.log.failuresFrom(int(known)), final})
}

func (d *Dashboard) job() Job {
	job := Job{Summary: Summary{ID: singleID, Spider: d.crawl.Spider, Created: d.created, Started: d.created}}
	job.setStats(d.crawl.Engine.Stats())
	ended, err := d.crawl.log.outcome()
	if job.Ended = ended; err != nil {
		job.Error = weburl.HideSecrets(err.Error())
	}
	switch reason := job.Stats.Reason; {
	case err != nil && !isOnlyLoss(err) && reason != engine.Cancelled, reason == engine.Broken:
		job.State = Failed
	case reason == "" && job.Stats.Paused:
		job.State = Paused
	case reason == "":
		job.State = Running
	case reason == engine.Stopped, reason == engine.Cancelled:
		job.State = Stopped
	default:
		job.State = Finished
	}
	return job.shown()
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) { d.router.ServeHTTP(w, r) }

// Write keeps the latest items.
func (d *Dashboard) Write(ctx context.Context, items []scraper.Item) error {
	return d.monitor.Write(ctx, items)
}

// Close tells the open pages how the crawl has ended. Call it after the engine's Run, and before the server's Shutdown.
func (d *Dashboard) Close() { d.close() }
