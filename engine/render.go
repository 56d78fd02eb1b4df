package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/trawl/trawl/engine/internal/autorender"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// Rendering is how a crawl loads pages in a browser.
type Rendering struct {
	// Browser comes from package middleware/render. Engines may share one, and whoever made it closes it.
	Browser middleware.Renderer
	// All, if set, stands in for the Render of every request that has none.
	All *spider.Render
	// Auto holds All to the pages that need a browser. To learn which those are, the callback of a rendered page runs
	// again on the page as it was downloaded, and that output is only compared.
	Auto bool
}

// inBrowser marks the context of the requests that a page makes, which are not pages to render.
type inBrowser struct{}

// A renderer hands finished pages to the browser.
type renderer struct {
	Rendering
	program  *spider.Program
	services *services
	budget   *budget
	retries  int
	learner  *autorender.Learner // nil unless Auto is set
}

func newRenderer(c *crawl) *renderer {
	r := &renderer{
		Rendering: c.config.Render, program: c.program, budget: c.budget, retries: c.config.retries(), services: c.services,
	}
	if r.Auto {
		r.All, r.learner = cmp.Or(r.All, &spider.Render{}), autorender.New()
		c.program.Checks = append(slices.Clip(c.program.Checks), checkAutoRender)
	}
	return r
}

// middleware stands above robots.txt, retries and redirects, so a page gets to the browser as it would to a callback.
func (r *renderer) middleware(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		how := req.Render
		if how == nil && r.All != nil && ctx.Value(inBrowser{}) == nil {
			how = r.All
		}
		if how == nil || req.Stream {
			return next(ctx, req)
		}
		if r.Browser == nil {
			err := errors.New("the request has Render; set Config.Render.Browser to one from render.New")
			return nil, &spider.DownloadError{Cause: "no browser", Err: err, Unsent: true}
		}
		res, err := next(ctx, req)
		if err != nil || !req.Accepts(res.Status) || !isWebPage(res) {
			return res, err
		}
		if r.isLearning(req) && r.learner.Skips(req, res, *how) {
			return res, nil
		}
		render := func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
			return r.render(ctx, req, res, *how)
		}
		// A crash is retried, and a script that leaves the page has redirected it.
		retry, redirect := middleware.Retry(r.retries), middleware.Redirect(middleware.DefaultRedirects)
		return retry(redirect(middleware.Blocks(render)))(ctx, req)
	}
}

func isWebPage(res *spider.Response) bool {
	return len(res.Body) > 0 && res.Status/100 != 3 && res.IsHTML()
}

func (r *renderer) render(
	ctx context.Context, req *spider.Request, res *spider.Response, how spider.Render,
) (*spider.Response, error) {
	// Two pages for each tab spend the budget, so that downloads do not pile up behind the browser.
	share := r.budget.size / int64(2*r.Browser.Tabs())
	r.budget.charge(share)
	defer r.budget.refund(share)
	releaseSlot(ctx) // the pages that are in the tabs now may need it
	res.Request, res.URL = req, req.URL
	// What the page asks for is a stranger's choice, even if a start function has fetched the page itself.
	page := &pageRuntime{home: req.Trail.StartOrigin}
	page.services = r.services
	page.page.Store(res)
	ctx = r.program.Context(context.WithValue(ctx, inBrowser{}, true), page)
	return r.Browser.Render(ctx, res, how)
}
