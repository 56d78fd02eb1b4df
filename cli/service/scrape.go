package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

const (
	scrapeTime    = time.Minute
	scrapeExample = `{"url": "https://example.com/", "markdown": true}`
)

// A pageScraper runs a spider on one page, for a caller who waits. Each call has an engine of its own, which hands its
// download to one that lasts, so that calls share connections and what robots.txt said.
type pageScraper struct {
	config  *Config
	closing context.Context

	ready     chan struct{}
	downloads context.Context // for spider.Fetch, once ready; nil if there is none to share
	sessions  atomic.Int64
}

func newPageScraper(closing context.Context, config *Config) *pageScraper {
	return &pageScraper{config: config, closing: closing, ready: make(chan struct{})}
}

// settingsFor returns a job's settings for one page.
func (p *pageScraper) settingsFor(job *Job, recipe spider.Recipe) (engine.Config, error) {
	config, err := p.config.settingsFor(job, recipe)
	config.MaxDepth, config.MaxTime, config.Hooks, config.Frontier = engine.None, 0, engine.Hooks{}, nil
	config.Retries = min(config.WithDefaults().Retries, 1)
	config.Download = append(slices.Clip(config.Download), failingFast)
	return config, err
}

// failingFast ends a request at its second failure even if its host is to blame, for which a crawl would wait.
func failingFast(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		res, err := next(ctx, req)
		again, ok := errors.AsType[*middleware.Requeue](err)
		if ok && again.Err != nil && again.Reason != middleware.Redirected && req.Trail.Tries+req.Trail.Refusals > 0 {
			return nil, again.Err
		}
		return res, err
	}
}

// serve keeps the lasting engine until the service closes.
func (p *pageScraper) serve() {
	ready := sync.OnceFunc(func() { close(p.ready) })
	defer ready()
	config, err := p.settingsFor(&Job{Args: spider.Args{"url": nil}}, nil)
	// A cookie file is for the default session, a pool and a browser remember each session, and Auto wants the callback.
	if err != nil || config.CookieFile != "" || len(config.Pool.Proxies) > 0 || config.Render.All != nil {
		return
	}
	config.MaxPages = 0
	_ = withFetch(p.closing, config, func(ctx context.Context) error { // without it, each call downloads for itself
		p.downloads = ctx
		ready()
		<-ctx.Done()
		return nil
	})
}

// canShare reports whether a job needs nothing of its own in a download, such as a log-in or a password.
func (p *pageScraper) canShare(job *Job) bool {
	<-p.ready
	return p.downloads != nil && job.SpiderFile == "" && !slices.ContainsFunc(job.Args["url"], hasPassword) &&
		!p.config.hasOwnSettings(job)
}

// sharing returns the settings of an engine whose downloads are the lasting one's, in a cookie session of their own.
func (p *pageScraper) sharing(config engine.Config) engine.Config {
	session := strconv.FormatInt(p.sessions.Add(1), 36)
	var arrived atomic.Pointer[spider.Response] // by way of a redirect
	fetch := func(call context.Context, req *spider.Request) (*spider.Response, error) {
		if page := arrived.Swap(nil); page != nil && page.URL == req.URL {
			return page, nil
		}
		ctx, cancel := context.WithCancel(p.downloads)
		defer cancel()
		defer context.AfterFunc(call, cancel)()
		own := req.Clone()
		own.Session = session
		res, err := spider.Fetch(ctx, *own)
		if err != nil && (res == nil || !errors.As(err, new(*spider.StatusError))) {
			return nil, withoutRequest(err)
		}
		page := copyOf(res)
		if len(res.Request.Trail.Redirects) == 0 {
			return page, nil
		}
		arrived.Store(page) // the callback is to see the request that a crawl would have come to
		own.URL, own.Session = page.URL, req.Session
		return nil, &middleware.Requeue{Request: own, Reason: middleware.Redirected}
	}
	own := fetchingBy(fetch)
	own.MaxItems, own.Spider = config.MaxItems, config.Spider
	return own
}

// copyOf returns a response for another engine than the one that has downloaded it.
func copyOf(res *spider.Response) *spider.Response {
	return &spider.Response{URL: res.URL, Status: res.Status, Header: res.Header, Body: res.Body}
}

// fetchingBy returns the settings of an engine that reads its start page only, and gets it from fetch.
func fetchingBy(fetch middleware.Fetch) engine.Config {
	return engine.Config{
		MaxDepth: engine.None, IgnoreRobots: true,
		Download: []middleware.Download{func(middleware.Fetch) middleware.Fetch { return fetch }},
	}
}

// scraped is the answer to a call for one page.
type scraped struct {
	Items   []json.RawMessage `json:"items"`
	Warning string            `json:"warning,omitempty"`
}

func (s *scraped) Write(_ context.Context, items []scraper.Item) error {
	for _, item := range items {
		s.Items = append(s.Items, append(json.RawMessage(nil), item.JSON...))
	}
	return nil
}

// scrape runs a job's spider on its start page.
func (p *pageScraper) scrape(ctx context.Context, job *Job, recipe spider.Recipe) (*scraped, error) {
	config, err := p.settingsFor(job, recipe)
	if err != nil {
		return nil, err
	}
	if config.Render.All == nil && p.canShare(job) {
		config = p.sharing(config)
	}
	return p.run(ctx, job, recipe, config)
}

func (p *pageScraper) run(ctx context.Context, job *Job, recipe spider.Recipe, config engine.Config) (*scraped, error) {
	var outcome outcome
	config.Hooks = outcome.hooks()
	eng, err := engine.FromRecipe(recipe, job.Args, config)
	if err != nil {
		return nil, invalid(job.blame(err), "%w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeTime)
	defer cancel()
	defer context.AfterFunc(p.closing, cancel)()
	answer := &scraped{Items: []json.RawMessage{}}
	var warnings []string
	switch err := eng.Run(ctx, answer); {
	case p.closing.Err() != nil:
		return nil, errClosing()
	case ctx.Err() != nil:
		return nil, refuse(http.StatusGatewayTimeout, "the page did not come within %v", scrapeTime)
	case errors.As(err, new(*engine.CheckError)):
		warnings = append(warnings, err.Error())
	case err != nil && (!isOnlyLoss(err) || outcome.cause != nil):
		return nil, outcome.explain(err)
	}
	stats := eng.Stats()
	for _, cause := range slices.Sorted(maps.Keys(stats.LostItems)) {
		warnings = append(warnings, fmt.Sprintf("%s in %d of the items: %s", cause, stats.LostItems[cause], stats.Examples[cause]))
	}
	answer.Warning = weburl.HideSecrets(strings.Join(warnings, "; "))
	return answer, nil
}

// An outcome is why a page gave nothing.
type outcome struct {
	mu    sync.Mutex
	cause error
}

func (o *outcome) hooks() engine.Hooks {
	note := func(status int, format string, args ...any) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.cause = cmp.Or(o.cause, refuse(status, "%s", weburl.HideSecrets(fmt.Sprintf(format, args...))))
	}
	return engine.Hooks{
		OnFailed: func(failure *spider.Failure) {
			status := http.StatusBadGateway
			if isGuarded(failure.Err) {
				status = http.StatusForbidden
			}
			note(status, "%s: %v", failure.Request, failure.Err)
		},
		OnSkipped: func(req *spider.Request, reason string) {
			if req.Trail.Depth > 0 {
				return
			}
			status := http.StatusUnprocessableEntity
			if strings.Contains(reason, "robots.txt") {
				status = http.StatusForbidden
			}
			note(status, "%s was skipped: %s", req, reason)
		},
	}
}

// explain is called once the engine has returned.
func (o *outcome) explain(err error) error {
	return cmp.Or(o.cause, refuse(http.StatusBadGateway, "%s", weburl.HideSecrets(err.Error())))
}

func (s *Service) postScrape(w http.ResponseWriter, r *http.Request) error {
	args, err := readBody[arguments](w, r, scrapeExample)
	if err != nil {
		return err
	}
	job := &Job{Summary: Summary{Spider: siteSpider}, Args: spider.Args(args)}
	take := func(name string) string {
		defer delete(job.Args, name)
		return strings.Join(job.Args[name], " ")
	}
	if job.Render, err = strconv.ParseBool(cmp.Or(take("render"), "false")); err != nil {
		return invalid("render", "render must be true or false")
	}
	job.SpiderFile = take("spider_file")
	delete(job.Args, "sitemap") // which leads to other pages
	if len(job.Args["url"]) > 1 {
		return invalid("args.url", "this call takes one url; for more, make a job")
	}
	recipe, err := s.config.recipeFor(job)
	if err == nil {
		err = checkArguments(recipe, job.Args)
	}
	if err != nil {
		return err
	}
	if file, ok := recipe.(*fileRecipe); ok {
		file.keepFirstPage()
	}
	return s.answerPage(w, func() (any, error) { return s.scraper.scrape(r.Context(), job, recipe) })
}

// answerPage replies with what download gives, which Close and the server's write time-out both wait for.
func (s *Service) answerPage(w http.ResponseWriter, download func() (any, error)) error {
	if err := s.locked(func() error { s.runs.Add(1); return nil }); err != nil {
		return err
	}
	answer, err := func() (any, error) {
		defer s.runs.Done()
		return download()
	}()
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallTime)) // a wrapper may hide it
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, answer)
}
