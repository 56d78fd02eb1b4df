// Package cache keeps responses in a folder and answers requests from there: to work on a spider without asking the
// site again, or to download on a later crawl only what has changed.
//
// It stands inside the redirect and cookie middleware, so each hop is an entry, and its cookies are set again when
// it is replayed. Several crawls may share a folder at once.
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
	"net/http"
	"sync"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// A Mode says when the cache answers.
type Mode int

const (
	// Replay answers whatever it has, however old, and downloads the rest.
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

	// Buffer reads a stored body, under the limits of a download. The default is middleware.Buffer(0, nil).
	Buffer middleware.Download
	// Logger hears, once, that a response could not be stored. The crawl goes on.
	Logger *slog.Logger
}

// A Cache is a folder of responses. It holds nothing open, and is safe for concurrent use.
type Cache struct {
	config Config
	folder folder
	warned sync.Once
}

// Open makes the folder if it is missing, unless the mode is Offline.
func Open(config Config) (*Cache, error) {
	if config.Dir == "" {
		return nil, errors.New("the cache needs a folder; name one with --cache or cache.Config.Dir")
	}
	if config.Buffer == nil {
		config.Buffer = middleware.Buffer(0, nil)
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	c := &Cache{config: config, folder: folder(config.Dir)}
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
		at, stored := c.find(keyOf(ctx, req))
		if stored != nil {
			defer stored.close()
		}
		// A further try may be that of a callback which did not like the stored page.
		wanted := c.config.Mode == Offline || req.Trail.Tries == 0 && !hint.Fresh(ctx)
		usable := wanted && stored != nil && (stored.Skipped == "" || req.HTMLOnly)
		switch {
		case usable && c.config.Mode != Revalidate:
			return c.replay(ctx, req, stored)
		case c.config.Mode == Offline:
			err := fmt.Errorf("%s does not have it; crawl once without --offline", c.config.Dir)
			return nil, &spider.DownloadError{Cause: "not cached", Err: err, Unsent: true}
		case usable && canRevalidate(req, stored):
			res, err := next.WithHeader(ctx, req, conditional(req.Header, stored.header))
			if err == nil && res.Status == http.StatusNotModified {
				return c.confirm(ctx, req, stored, res)
			}
			return c.keep(at, req, res, err)
		}
		res, err := next(ctx, req)
		return c.keep(at, req, res, err)
	}
}

// A place is where the response to a request belongs.
type place struct {
	name  string
	state uint64
}

// find also returns the entry to answer with, if any. A request's first entry is named after it alone. That one will
// do for other cookies of the site's if the server is to confirm it, or if no server can be asked.
func (c *Cache) find(k key) (place, *entry) {
	first := c.folder.read(k.request)
	if first == nil || first.State == k.state || c.config.Mode == Revalidate {
		return place{k.request, k.state}, first
	}
	at := place{fmt.Sprintf("%s-%x", k.request, k.state), k.state}
	own := c.folder.read(at.name)
	if own == nil && c.config.Mode == Offline {
		return at, first
	}
	first.close()
	return at, own
}

func (c *Cache) replay(ctx context.Context, req *spider.Request, stored *entry) (*spider.Response, error) {
	if stored.Skipped != "" {
		return nil, spider.Skip(stored.Skipped)
	}
	return c.config.Buffer(func(context.Context, *spider.Request) (*spider.Response, error) {
		return stored.response(req), nil
	})(ctx, req)
}

func canRevalidate(req *spider.Request, stored *entry) bool {
	return req.Method == "" && stored.Status == http.StatusOK &&
		req.Header.Get("If-None-Match")+req.Header.Get("If-Modified-Since") == "" &&
		stored.header.Get("Etag")+stored.header.Get("Last-Modified") != ""
}

func conditional(request, stored http.Header) http.Header {
	header := http.Header{}
	maps.Copy(header, request)
	if tag := stored.Get("Etag"); tag != "" {
		header.Set("If-None-Match", tag)
	}
	if date := stored.Get("Last-Modified"); date != "" {
		header.Set("If-Modified-Since", date)
	}
	return header
}

// confirm replays an entry with the news of a 304 response.
func (c *Cache) confirm(
	ctx context.Context, req *spider.Request, stored *entry, answer *spider.Response,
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
	res, err := c.replay(ctx, req, stored)
	if err == nil {
		res.Unchanged, res.Address = true, answer.Address
	}
	return res, err
}

// keep stores the outcome of a download, unless that is a failure, and passes it on.
func (c *Cache) keep(at place, req *spider.Request, res *spider.Response, err error) (*spider.Response, error) {
	var trouble error
	if skip, ok := errors.AsType[*spider.SkipError](err); ok && req.HTMLOnly {
		trouble = c.folder.write(at.name, &entry{summary: summary{State: at.state, Skipped: skip.Reason}})
	} else if err == nil && !isFailure(req, res.Status) {
		trouble = c.store(at, req, res)
	}
	if trouble != nil {
		c.warned.Do(func() { c.config.Logger.Warn("the cache cannot store some pages", "error", trouble) })
	}
	return res, err
}

func (c *Cache) store(at place, req *spider.Request, res *spider.Response) error {
	e := entryOf(req, res)
	e.State = at.state
	if res.Stream == nil {
		return c.folder.write(at.name, e)
	}
	file, ok := res.Stream.(io.ReaderAt)
	if !ok {
		return errors.New("a stream cannot be read twice; put the cache outside middleware.Buffer")
	}
	e.body = io.NewSectionReader(file, 0, math.MaxInt64)
	return c.folder.write(at.name, e)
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
