package proxy

import (
	"context"
	"errors"
	"net/http"

	"github.com/trawl/trawl/internal/robots"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/failure"
	"github.com/trawl/trawl/spider"
)

// Bans fails a request as "banned" if the config's Banned is true of its response. It takes the place of a [Pool] in
// a crawl with one proxy or none.
func (c PoolConfig) Bans(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		res, err := next(ctx, req)
		if err == nil && c.banned(req, res) {
			err = banError(req, res)
		}
		return res, err
	}
}

// CachedBans goes outside a cache, and asks again for a page whose stored copy is a ban.
func (c PoolConfig) CachedBans(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		res, err := next(ctx, req)
		if err == nil && res.Cached && c.banned(req, res) {
			err = &spider.DownloadError{Cause: "banned", Err: errBanned, Transient: true, Unsent: true}
		}
		return res, err
	}
}

// IsBan reports whether a download has ended in a ban or a block, as seen from outside a [Pool] or [PoolConfig.Bans].
func (c PoolConfig) IsBan(req *spider.Request, res *spider.Response, err error) bool {
	download, _ := errors.AsType[*spider.DownloadError](err)
	return err == nil && c.banned(req, res) || isBlock(req, download) || errors.Is(err, errBanned)
}

var errBanned = errors.New("the host refuses this address; crawl more slowly, or through other proxies")

func (c PoolConfig) banned(req *spider.Request, res *spider.Response) bool {
	if weburl.Split(req.URL).Target == robots.Path { // many a host forbids it to everyone
		return false
	}
	if c.Banned != nil {
		return c.Banned(res)
	}
	return (res.Status == http.StatusForbidden || res.Status == http.StatusTooManyRequests) && !req.Accepts(res.Status) &&
		(c.LoggedOut == nil || res.Status != http.StatusForbidden || !c.LoggedOut(res))
}

// isBlock reports whether a protection service has turned a request away, which is a ban whatever Banned says.
func isBlock(req *spider.Request, err *spider.DownloadError) bool {
	return err != nil && err.Cause == failure.Blocked && weburl.Split(req.URL).Target != robots.Path
}

// banError is nil for a status that is slowed down for or retried, and fails in the end without it. Any other ban
// would pass for the page, for a redirect to it or for its absence.
func banError(req *spider.Request, res *spider.Response) error {
	if (res.Status == http.StatusTooManyRequests || res.Status == http.StatusForbidden ||
		res.Status >= http.StatusInternalServerError) && !req.Accepts(res.Status) {
		return nil
	}
	return &spider.DownloadError{Cause: "banned", Err: errBanned}
}
