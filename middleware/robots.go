package middleware

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/trawl/trawl/internal/robots"
	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/internal/failure"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// DefaultRobotsToken is the name under which a crawl looks for its rules in robots.txt.
const DefaultRobotsToken = "trawl"

const (
	robotsKept        = 24 * time.Hour
	robotsFailureKept = time.Minute
	robotsPoll        = 50 * time.Millisecond // the rest of a host whose file another request is fetching
	robotsRedirects   = 5
	robotsMaxSize     = 16 << 20
)

// A pacer is what robots.txt needs of the throttle's Hosts.
type pacer interface {
	AwaitRobots()
	ReadingRobots(host string)
	SetCrawlDelay(host string, delay time.Duration)
	Rest(host string, wait time.Duration)
}

// Robots skips the requests that robots.txt forbids to the crawler named token, and hands its Crawl-delay to hosts.
//
// An origin's first request fetches the file with its own slot and is then held, as are those that come meanwhile.
// A cached copy that is over 24 hours old holds for cached pages only. A 4xx allows everything.
// After a 5xx or no answer the host rests between tries, and then its requests fail.
//
// The rules in a file's first MiB are obeyed. A file that is more than 5 redirects away, or missing from an offline
// cache, allows everything. A Crawl-delay of over 10 minutes fails the host's requests.
func Robots(hosts pacer, token string) Download {
	hosts.AwaitRobots()
	return func(next Fetch) Fetch {
		r := &robotsFiles{next: next, hosts: hosts, token: token, files: map[string]robotsFile{}}
		return r.fetch
	}
}

// isRobotsFetch reports whether req is one that [Robots] made. Nothing else of its origin can be fetched until it
// has ended, so it must not wait for a log-in.
func isRobotsFetch(req *spider.Request) bool { return req.Trail.Kind == failure.RobotsKind }

type robotsFiles struct {
	next  Fetch
	hosts pacer
	token string

	mu    sync.Mutex
	files map[string]robotsFile // by origin
	swept time.Time

	outdated sync.Map // by origin, the robots.Rules of the first copy in the cache that was too old
}

// A robotsFile is what is known of one origin's file. Until it expires, it has rules or an error.
type robotsFile struct {
	rules   robots.Rules
	err     error
	expires time.Time

	fetching bool
	retry    *spider.Request // the next try, after one that failed
}

func (r *robotsFiles) fetch(ctx context.Context, req *spider.Request) (*spider.Response, error) {
	url := weburl.Split(req.URL)
	origin := weburl.Origin(req.URL)
	old, _ := r.outdated.Load(origin)
	if rules, ok := old.(robots.Rules); ok {
		if !rules.Allows(url.Target) {
			return nil, spider.Skip("robots.txt")
		}
		use := hint.CacheOf(ctx)
		use.Only = true
		res, err := r.next(hint.WithCache(ctx, use), req)
		if download, ok := errors.AsType[*spider.DownloadError](err); !ok || download.Cause != "not cached" {
			return res, err
		}
	}
	file, known := r.claim(origin)
	switch {
	case known:
		r.hosts.SetCrawlDelay(url.Host, file.rules.Delay)
		if file.err != nil {
			return nil, file.err
		}
		if !file.rules.Allows(url.Target) {
			return nil, spider.Skip("robots.txt")
		}
		return r.next(ctx, req)
	case file.fetching:
		r.hosts.Rest(url.Host, robotsPoll)
	default:
		if err := r.load(ctx, req, file.retry); err != nil {
			return nil, err
		}
	}
	return nil, &Requeue{Request: req, Reason: Held}
}

// claim returns an origin's file. If that is neither known nor being fetched, the caller must load it.
func (r *robotsFiles) claim(origin string) (file robotsFile, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if file = r.files[origin]; now.Before(file.expires) {
		return file, true
	}
	if now.Sub(r.swept) > time.Hour {
		r.swept = now
		maps.DeleteFunc(r.files, func(_ string, f robotsFile) bool { return !f.fetching && now.After(f.expires) })
	}
	r.files[strings.Clone(origin)] = robotsFile{fetching: true}
	return file, false
}

// load makes one try at the file for trigger's origin, and returns the error that trigger is to fail with, if any.
func (r *robotsFiles) load(ctx context.Context, trigger, req *spider.Request) error {
	origin, host := strings.Clone(weburl.Origin(trigger.URL)), weburl.Host(trigger.URL)
	var file robotsFile
	defer func() { // also after a panic, or the origin would be held for ever
		r.mu.Lock()
		defer r.mu.Unlock()
		r.files[origin] = file
	}()
	if req == nil {
		req = &spider.Request{
			URL:     strings.TrimSuffix(trigger.URL, weburl.Split(trigger.URL).Target) + robots.Path,
			Session: running.Unpooled(trigger.Session), // its tries must outlast a session of a pool
			MaxSize: robotsMaxSize,
			Trail:   spider.Trail{Kind: failure.RobotsKind, StartOrigin: trigger.Trail.StartOrigin},
		}
	}
	r.hosts.ReadingRobots(host)
	_, again := r.outdated.Load(origin)
	stored := time.Now()
	own := hint.WithCache(hint.WithoutPageRequest(ctx), hint.Cache{Next: again, Stored: &stored})
	body, err := r.download(own, req)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, stop := errors.AsType[*spider.StopError](err); stop {
		return err
	}
	if requeue, ok := errors.AsType[*Requeue](err); ok {
		file.retry = requeue.Request
		r.hosts.Rest(host, max(time.Until(file.retry.NotBefore), robotsPoll))
		return nil
	}
	if file = r.read(origin, body, err, stored); err == nil && time.Now().After(file.expires) {
		r.outdated.LoadOrStore(origin, file.rules)
		file = robotsFile{}
	}
	r.hosts.SetCrawlDelay(host, file.rules.Delay)
	return file.err
}

// download follows redirects, and returns no body if there is no file.
func (r *robotsFiles) download(ctx context.Context, req *spider.Request) ([]byte, error) {
	for len(req.Trail.Redirects) <= robotsRedirects {
		res, err := r.next(ctx, req)
		if requeue, ok := errors.AsType[*Requeue](err); ok && requeue.Reason == Redirected {
			req = requeue.Request
			continue
		}
		download, failed := errors.AsType[*spider.DownloadError](err)
		switch {
		case failed && (download.Cause == "not cached" || res != nil && res.Status < 400):
			return nil, nil // an offline run, or a redirect that leads nowhere
		case failed && download.Cause == failure.Blocked && res != nil && res.Status == http.StatusForbidden:
			return nil, nil // as for any 403
		case err != nil:
			return nil, err
		case res.Status >= 500:
			return nil, &spider.StatusError{Status: res.Status}
		case res.Status >= 300:
			return nil, nil
		}
		return res.Body, nil
	}
	return nil, nil
}

// read turns the end of a download into what is kept.
func (r *robotsFiles) read(origin string, body []byte, err error, stored time.Time) robotsFile {
	if err != nil {
		final := failure.Final(fmt.Errorf("%s%s could not be read: %w", origin, robots.Path, err))
		if final.Cause == "private address" {
			return robotsFile{err: final} // not kept, as the next request may be exempt from the guard
		}
		if final.Status >= 500 {
			final.Err = fmt.Errorf("%w; to crawl without it, use --ignore-robots or Config.IgnoreRobots", final.Err)
		}
		return robotsFile{err: final, expires: time.Now().Add(robotsFailureKept)}
	}
	file := robotsFile{rules: robots.Parse(body, r.token), expires: stored.Add(robotsKept)}
	if delay := file.rules.Delay; delay > failure.MaxWait {
		err = fmt.Errorf("%s%s asks for %v between pages, and a crawl waits at most %v",
			origin, robots.Path, delay, failure.MaxWait)
		file.rules, file.err = robots.Rules{}, &spider.DownloadError{Cause: "crawl delay too long", Err: err}
	}
	return file
}
