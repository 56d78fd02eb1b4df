package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/trawl/trawl/engine/internal/transport"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/cache"
	"github.com/trawl/trawl/middleware/cookies"
	"github.com/trawl/trawl/middleware/proxy"
	"github.com/trawl/trawl/middleware/session"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

// chains is a crawl's middleware, put in order.
type chains struct {
	fetch middleware.Fetch
	parse middleware.Parse

	filters   []middleware.Spider // the part of parse that sees to the requests emitted
	hosts     *throttle.Hosts
	jars      *cookies.Jars
	transport *transport.Transport
}

func newChains(c *crawl) (*chains, error) {
	scope := middleware.NewScope(c.program.Scope, c.program.StartURLs)
	ch := &chains{hosts: c.config.Hosts.paces, jars: cookies.New()}
	c.services.log = c.log

	if c.config.MaxDepth != 0 {
		ch.filters = append(ch.filters, middleware.Depth(max(c.config.MaxDepth, 0)))
	}
	ch.filters = append(ch.filters, middleware.URLLength(middleware.DefaultURLLength), scope.Links, middleware.Referer)
	browser := newRenderer(c)
	around := slices.Concat(c.config.Spider, []middleware.Spider{browser.compare}, ch.filters)
	around = append(around, middleware.Status)
	ch.parse = middleware.Chain(middleware.Parse(c.program.Parse), around...)

	return ch, ch.buildFetch(c, scope, browser)
}

// buildFetch puts the download middleware in order, the outermost first.
func (ch *chains) buildFetch(c *crawl, scope *middleware.Scope, browser *renderer) error {
	config := &c.config
	buffer := middleware.Buffer(config.MaxSize, c.budget)
	sessions, err := ch.sessions(c, scope)
	if err != nil {
		return err
	}
	pool, err := proxyPool(c)
	if err != nil {
		return err
	}
	if c.fetcher.sessions, err = newSessionPool(c, ch.jars); err != nil {
		return err
	} else if c.fetcher.sessions != nil {
		pool = slices.Insert(pool, 0, session.Rotate(config.retries(), config.Pool.IsBan))
	}
	retry, err := retrying(config)
	if err != nil {
		return err
	}
	wire := config.HTTP
	wire.AllowPrivate = wire.AllowPrivate || config.AllowPrivate
	if config.AllowStartHosts && wire.Exempt == nil {
		wire.Exempt = scope.IsStartOrigin
	}
	if ch.transport, err = transport.New(wire, config.Downloader); err != nil {
		return err
	}
	cached, err := httpCache(c, buffer) // last, since it makes its folder
	if err != nil {
		return err
	}

	around := append(slices.Clone(config.Download), browser.middleware, scope.Hops)
	if !config.IgnoreRobots {
		around = append(around, middleware.Robots(ch.hosts, config.RobotsToken))
	}
	around = append(slices.Concat(around, retry), middleware.Redirect(middleware.DefaultRedirects))
	around = slices.Concat(around, sessions, cached)
	around = append(around, c.fetcher.withinLimits, ch.hosts.Middleware(config.retries()))
	around = slices.Concat(around, pool, []middleware.Download{middleware.Blocks}, config.Wire)
	around = append(around, buffer, middleware.Decompress)
	ch.fetch = middleware.Chain(middleware.Fetch(ch.transport.Fetch), around...)
	return nil
}

func retrying(config *Config) ([]middleware.Download, error) {
	retry := middleware.Retry(config.retries())
	if len(config.RetryStatus)+len(config.NoRetryStatus) == 0 {
		return []middleware.Download{retry}, nil
	}
	statuses, err := middleware.RetryStatus(config.RetryStatus, config.NoRetryStatus)
	return []middleware.Download{retry, statuses}, err
}

// sessions returns the middleware that says who is asking: log-in, headers and cookies.
func (ch *chains) sessions(c *crawl, scope *middleware.Scope) (around []middleware.Download, err error) {
	config := &c.config
	if login := c.program.Login; login != nil {
		if login.LoggedOut == nil || login.LogIn == nil {
			return nil, errors.New("StayLoggedIn needs both LoggedOut and LogIn")
		}
		around, config.Pool.LoggedOut = append(around, middleware.Login(*login)), login.LoggedOut
		open := c.program.Open
		c.program.Open = func(ctx context.Context) error { return open(middleware.Opening(ctx)) }
	}
	credentials := slices.Clone(config.Credentials)
	for _, url := range c.program.StartURLs {
		if typed, ok := middleware.CredentialOf(url); ok { // as in a browser, it holds for the whole site
			credentials = append(credentials, typed)
		}
	}
	headers, err := middleware.Headers(middleware.HeaderConfig{
		UserAgent: config.UserAgent, Header: config.Header, Credentials: credentials,
		Home:       func(req *spider.Request) bool { return scope.IsStartOrigin(req) || isUpgrade(req) },
		OnWithheld: c.warnOfWithheldHeaders(),
	})
	if config.NoCookies {
		if config.CookieFile != "" {
			err = errors.New("cookies are turned off, but a file of them is given; drop one of the two")
		}
		return append(around, headers), err
	}
	if err == nil && config.CookieFile != "" {
		err = ch.jars.Load("", config.CookieFile)
	}
	return append(around, headers, ch.jars.Middleware), err
}

// isUpgrade reports whether req goes over https to the host where its crawl started over http.
func isUpgrade(req *spider.Request) bool {
	host, plain := strings.CutPrefix(req.Trail.StartOrigin, "http://")
	return plain && host == weburl.Host(req.URL)
}

func proxyPool(c *crawl) ([]middleware.Download, error) {
	config := c.config.Pool
	if len(config.Proxies) == 0 && config.Banned != nil {
		return []middleware.Download{config.Bans}, nil
	} else if len(config.Proxies) == 0 {
		return nil, nil
	}
	config.Logger = cmp.Or(config.Logger, c.log)
	config.PinDefault = config.PinDefault || c.program.Login != nil || c.config.CookieFile != ""
	pool, err := proxy.NewPool(config)
	if err != nil {
		return nil, err
	}
	return []middleware.Download{pool.Middleware}, nil
}

func httpCache(c *crawl, buffer middleware.Download) ([]middleware.Download, error) {
	config := c.config.Cache
	if config.Dir == "" && config.Mode == cache.Replay {
		return nil, nil
	}
	config.Logger = cmp.Or(config.Logger, c.log)
	if config.Buffer == nil {
		config.Buffer = buffer
	}
	config.UserAgent = cmp.Or(config.UserAgent, c.config.Header.Get("User-Agent"), c.config.UserAgent)
	folder, err := cache.Open(config)
	if err != nil {
		return nil, err
	}
	if pool := c.config.Pool; pool.Banned != nil {
		return []middleware.Download{pool.CachedBans, middleware.CachedBlocks, folder.Middleware}, nil
	}
	return []middleware.Download{middleware.CachedBlocks, folder.Middleware}, nil
}

// filter holds what an errback or a start function emits for a page to the same depth, scope and referer as a
// callback's output.
func (ch *chains) filter(
	ctx context.Context, from *spider.Response, outputs iter.Seq2[spider.Output, error],
) iter.Seq2[spider.Output, error] {
	emit := func(context.Context, *spider.Response) iter.Seq2[spider.Output, error] { return outputs }
	return middleware.Chain(middleware.Parse(emit), ch.filters...)(ctx, from)
}

func (ch *chains) close() { ch.transport.Close() }
