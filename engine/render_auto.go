package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/trawl/trawl/engine/internal/autorender"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// The counters of [Rendering.Auto], among the spider's own.
const (
	countRendered   = "rendered"
	countUnrendered = "not rendered"
	countMisjudged  = "misjudged by auto-render"
)

// isLearning reports whether the learner decides about a request. A fetched page has no callback to learn from.
func (r *renderer) isLearning(req *spider.Request) bool {
	return r.learner != nil && req.Render == nil && req.Trail.Kind != ""
}

// compare is spider middleware that tells the learner whether the browser has made a difference to a page's output.
func (r *renderer) compare(next middleware.Parse) middleware.Parse {
	if r.learner == nil {
		return next
	}
	return func(ctx context.Context, res *spider.Response) iter.Seq2[spider.Output, error] {
		if res.Unrendered == nil {
			if isWebPage(res) {
				spider.Count(ctx, countUnrendered)
			}
			return next(ctx, res)
		}
		spider.Count(ctx, countRendered)
		if !r.isLearning(res.Request) || r.learner.IsSettled(res.Request) {
			return next(ctx, res)
		}
		return func(yield func(spider.Output, error) bool) {
			var rendered autorender.Result
			for output, err := range next(ctx, res) {
				rendered.Add(output, err)
				if !yield(output, err) {
					return
				}
			}
			was := res.Unrendered // the committer may be reading it
			plain := &spider.Response{Request: res.Request, URL: was.URL, Status: was.Status, Header: was.Header, Body: was.Body}
			dry := &dryRuntime{}
			dry.services = r.services
			dry.page.Store(plain)
			dryOutput := rendered.Repeat(next(r.program.Context(ctx, dry), plain))
			if ctx.Err() == nil && r.learner.Learn(plain, rendered, dryOutput) {
				spider.Count(ctx, countMisjudged)
			}
		}
	}
}

// A dryRuntime serves a callback whose output is only compared. It downloads nothing, and its counts are dropped.
type dryRuntime struct{ pageRuntime }

func (*dryRuntime) Fetch(context.Context, *spider.Request) (*spider.Response, error) {
	return nil, errors.New("nothing is fetched for a page that is only compared")
}

func checkAutoRender(counts map[string]int64) error {
	if n := counts[countMisjudged]; n > 0 {
		return fmt.Errorf("a spot check found a page that needs the browser, and nothing tells it from those that "+
			"went without (kinds of URL: %d); some may lack data, so render every page", n)
	}
	return nil
}
