// Package cache keeps responses in a folder and answers requests from there: to work on a spider without asking the
// site again, or to download on a later crawl only what has changed.
//
// It stands inside the redirect and cookie middleware, so each hop is an entry, and its cookies are set again when
// it is replayed. Each download of a request is a copy of its own, which answers later runs only. Several
// crawls may share a folder at once.
//
// A request that was downloaded several times is replayed in that order. A stored robots.txt that is over 24 hours
// old holds only for stored pages. Files are private to their owner and appear whole or not at all. Of a request only
// a hash is stored, and Set-Cookie is encrypted with a key that comes from the request.
package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// A Mode says when the cache answers.
type Mode int

const (
	// Replay answers whatever it has that has not expired, and downloads the rest.
	Replay Mode = iota
	// Offline is Replay without downloads: the rest fails as "not cached".
	Offline
	// Revalidate asks the server about every page, by ETag and Last-Modified, and answers if it has not changed.
	Revalidate
)

// Config sets up a [Cache]. Only Dir is needed.
type Config struct {
	Dir  string
	Mode Mode
	// Expiry, if set, is the age from which a copy is revalidated as under Revalidate, and counts as missing offline.
	Expiry time.Duration

	// UserAgent is the crawl's. Unless offline, a copy that was downloaded under another is not used. Trawl's own are
	// all alike, whatever their version.
	UserAgent string
	// Buffer reads a stored body, under the limits of a download. The default is middleware.Buffer(0, nil).
	Buffer middleware.Download
	// Logger hears, once, that a response could not be stored. The crawl goes on.
	Logger *slog.Logger
}

// A Cache is one run's use of a folder of responses. It holds nothing open, and is safe for concurrent use.
type Cache struct {
	config Config
	folder folder
	warned sync.Once
	run    uint64 // tells its copies from those of other runs

	replayed atomic.Int64 // when it last answered, in Unix nanoseconds

	mu      sync.Mutex
	used    map[[16]byte]usage // by request
	issuers map[uint64]issuer  // by the digest of a cookie
	traffic map[target]*traffic
}

// Open makes the folder if it is missing, unless the mode is Offline.
func Open(config Config) (*Cache, error) {
	if config.Dir == "" {
		return nil, errors.New("the cache needs a folder; name one with --cache or cache.Config.Dir")
	}
	if config.Buffer == nil {
		config.Buffer = middleware.Buffer(0, nil)
	}
	if strings.HasPrefix(config.UserAgent, "Trawl/") {
		config.UserAgent = ""
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	c := &Cache{
		config: config, folder: folder(config.Dir), run: rand.Uint64() | 1,
		used: map[[16]byte]usage{}, issuers: map[uint64]issuer{}, traffic: map[target]*traffic{},
	}
	prepare := c.folder.create
	if config.Mode == Offline {
		prepare = c.folder.check
	}
	if err := prepare(); err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	return c, nil
}

// Middleware answers from the cache, and stores what next downloads.
func (c *Cache) Middleware(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		q := c.queryOf(ctx, req)
		// A further try may be that of a callback which did not like the stored page.
		var stored *entry
		if c.config.Mode == Offline || req.Trail.Tries == 0 && !q.Fresh {
			stored = c.find(q)
			defer stored.close()
		}
		expired := stored != nil && c.config.Expiry > 0 && time.Since(stored.downloaded()) > c.config.Expiry
		switch {
		case expired && c.config.Mode == Offline:
			err := fmt.Errorf("its copy in %s is over %v old; crawl once without --offline", c.config.Dir, c.config.Expiry)
			return nil, &spider.DownloadError{Cause: "not cached", Err: err, Unsent: true}
		case stored != nil && !expired && c.config.Mode != Revalidate:
			c.noteReplay(q, stored)
			return c.replay(ctx, req, stored)
		case q.awaitsForm && time.Since(time.Unix(0, c.replayed.Load())) < time.Second:
			again := req.Clone() // other pages are still being replayed, and the form may be among them
			again.NotBefore = time.Now().Add(100 * time.Millisecond)
			return nil, &middleware.Requeue{Request: again, Reason: middleware.Held}
		case c.config.Mode == Offline || q.Only:
			err := fmt.Errorf("%s does not have it; crawl once without --offline", c.config.Dir)
			return nil, &spider.DownloadError{Cause: "not cached", Err: err, Unsent: true}
		}
		defer c.beginDownload(q)()
		header := conditional(q, stored)
		if header == nil {
			res, err := next(ctx, req)
			return c.keep(q, res, err)
		}
		res, err := next.WithHeader(ctx, req, header)
		if err == nil && res.Status == http.StatusNotModified {
			return c.confirm(ctx, q, stored, res)
		}
		return c.keep(q, res, err)
	}
}

func (c *Cache) replay(ctx context.Context, req *spider.Request, stored *entry) (*spider.Response, error) {
	if stored.Skipped != "" {
		return nil, spider.Skip(stored.Skipped)
	}
	return c.config.Buffer(func(context.Context, *spider.Request) (*spider.Response, error) {
		return stored.response(req), nil
	})(ctx, req)
}

// conditional returns the header that asks whether a copy is still good, or nil if that cannot be asked.
func conditional(q *query, stored *entry) http.Header {
	if stored == nil || q.req.Method != "" || stored.Status != http.StatusOK ||
		q.req.Header.Get("If-None-Match")+q.req.Header.Get("If-Modified-Since") != "" {
		return nil
	}
	header := http.Header{}
	if tag := stored.header.Get("Etag"); tag != "" {
		header.Set("If-None-Match", tag)
	}
	// A date does not tell one visitor's page from another's.
	personal := q.visitor.Form != 0 || stored.Session.Form != 0 ||
		strings.Contains(strings.ToLower(strings.Join(stored.header["Vary"], ",")), "cookie")
	// Nor does it tell two edits within a second apart, if the download came between them (RFC 9110, 8.8.2.2).
	date := stored.header.Get("Last-Modified")
	modified, _ := http.ParseTime(date)
	sent, err := http.ParseTime(stored.header.Get("Date"))
	if date != "" && !personal && (err != nil || modified.Before(sent)) {
		header.Set("If-Modified-Since", date)
	}
	if len(header) == 0 {
		return nil
	}
	maps.Copy(header, q.req.Header)
	return header
}

// confirm replays an entry with the news of a 304 response.
func (c *Cache) confirm(
	ctx context.Context, q *query, stored *entry, answer *spider.Response,
) (*spider.Response, error) {
	if answer.Stream != nil {
		_ = answer.Stream.Close()
	}
	stored.header.Del("Set-Cookie") // the session is live, and those of an earlier one would replace it
	for name, values := range answer.Header {
		if name != "Content-Length" && name != "Content-Encoding" && name != "Content-Type" {
			stored.header[name] = values
		}
	}
	res, err := c.replay(ctx, q.req, stored)
	if err != nil {
		return nil, err
	}
	res.Unchanged, res.Address = true, answer.Address
	if stored.Sealed != nil || len(q.visitor.Issued) > 0 || answer.Header["Set-Cookie"] != nil || c.config.Expiry > 0 {
		return c.keep(q, res, nil) // under this run's cookies and time, as the pages that did change are
	}
	return res, nil
}

// keep stores the outcome of a download, unless that is a failure, and passes it on.
func (c *Cache) keep(q *query, res *spider.Response, err error) (*spider.Response, error) {
	var trouble error
	if skip, ok := errors.AsType[*spider.SkipError](err); ok && q.req.HTMLOnly {
		trouble = c.write(q, &entry{summary: summary{Skipped: skip.Reason, Wanted: q.req.AlsoTypes}})
	} else if err == nil && !isFailure(q.req, res.Status) {
		trouble = c.store(q, res)
	}
	if trouble != nil {
		c.warned.Do(func() { c.config.Logger.Warn("the cache cannot store some pages", "error", trouble) })
	}
	return res, err
}

func (c *Cache) store(q *query, res *spider.Response) error {
	e := entryOf(q.req, res)
	if res.Stream == nil {
		return c.write(q, e)
	}
	file, ok := res.Stream.(io.ReaderAt)
	if !ok {
		return errors.New("a stream cannot be read twice; put the cache outside middleware.Buffer")
	}
	e.body = io.NewSectionReader(file, 0, math.MaxInt64)
	return c.write(q, e)
}

// isFailure is false for a missing page, which is as much a part of a site as any other.
func isFailure(req *spider.Request, status int) bool {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return !req.Accepts(status)
	case http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	}
	return status >= http.StatusInternalServerError
}
