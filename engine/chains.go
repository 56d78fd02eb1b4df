package engine

import (
	"context"
	"iter"
	"slices"

	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/cookies"
	"github.com/trawl/trawl/middleware/throttle"
	"github.com/trawl/trawl/spider"
)

// chains is a crawl's middleware, put in order.
type chains struct {
	fetch middleware.Fetch
	parse middleware.Parse

	filters    []middleware.Spider // the part of parse that sees to the requests emitted
	hosts      *throttle.Hosts
	jars       *cookies.Jars
	downloader *download.Downloader
}

func newChains(c *crawl) (*chains, error) {
	scope := middleware.NewScope(c.program.Scope, c.program.StartURLs)
	ch := &chains{hosts: c.config.Hosts.paces, jars: cookies.New()}

	if c.config.MaxDepth != 0 {
		ch.filters = append(ch.filters, middleware.Depth(max(c.config.MaxDepth, 0)))
	}
	ch.filters = append(ch.filters, middleware.URLLength(middleware.DefaultURLLength), scope.Links, middleware.Referer)
	around := slices.Concat(c.config.Spider, ch.filters, []middleware.Spider{middleware.Status})
	ch.parse = middleware.Chain(middleware.Parse(c.program.Parse), around...)

	return ch, ch.buildFetch(c, scope)
}

func (ch *chains) buildFetch(c *crawl, scope *middleware.Scope) error {
	config := &c.config
	headers, err := middleware.Headers(middleware.HeaderConfig{
		UserAgent: config.UserAgent, Header: config.Header, Home: scope.IsHome, Credentials: config.Credentials,
	})
	if err != nil {
		return err
	}
	wire := config.HTTP
	wire.AllowPrivate = wire.AllowPrivate || config.AllowPrivate
	if config.AllowStartHosts && wire.Exempt == nil {
		wire.Exempt = scope.IsHome
	}
	if ch.downloader, err = download.New(wire); err != nil {
		return err
	}

	around := append(slices.Clone(config.Download), scope.Hops)
	if !config.IgnoreRobots {
		around = append(around, middleware.Robots(ch.hosts, middleware.DefaultRobotsToken))
	}
	around = append(around, middleware.Retry(config.retries()), middleware.Redirect(middleware.DefaultRedirects))
	around = append(around, headers, ch.jars.Middleware, c.withinLimits, middleware.Throttle(ch.hosts))
	around = append(around, config.Wire...)
	around = append(around, middleware.Buffer(config.MaxSize, c.meter), middleware.Decompress)
	ch.fetch = middleware.Chain(middleware.Fetch(ch.downloader.Fetch), around...)
	return nil
}

// filter holds an errback's output to the same depth, scope and referer as a callback's.
func (ch *chains) filter(
	ctx context.Context, failure *spider.Failure, outputs iter.Seq2[spider.Output, error],
) iter.Seq2[spider.Output, error] {
	from := failure.Response
	if from == nil {
		from = &spider.Response{Request: failure.Request, URL: failure.Request.URL}
	}
	errback := func(context.Context, *spider.Response) iter.Seq2[spider.Output, error] { return outputs }
	return middleware.Chain(middleware.Parse(errback), ch.filters...)(ctx, from)
}

func (ch *chains) close() { ch.downloader.Close() }
