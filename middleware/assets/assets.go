// Package assets is spider middleware that fetches what a browser needs to show each page: its images, styles and
// scripts, and what the styles refer to. It keeps nothing, and is for an archive that sees the downloads.
package assets

import (
	"context"
	"crypto/sha256"
	"errors"
	"iter"
	"net/http"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/trawl/trawl/internal/refs"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/failure"
	"github.com/trawl/trawl/spider"
)

// The counters in the crawl's stats.
const (
	CountFetched = "assets"
	CountMissing = "assets missing or off limits"
	CountLost    = "assets lost" // They may well exist, but could not be had.
)

const (
	atOnce     = 8 // for one page
	maxImports = 8 // styles within styles, which a server could make up without end
)

// New returns the middleware for one crawl. It fetches a URL once, from whatever host, before the page's callback
// runs. So a page that is committed has its assets, unless it shares them with a page that a resume will do again.
func New() middleware.Spider {
	f := &fetcher{seen: map[[16]byte]bool{}}
	return func(next middleware.Parse) middleware.Parse {
		return func(ctx context.Context, res *spider.Response) iter.Seq2[spider.Output, error] {
			return func(yield func(spider.Output, error) bool) {
				if res.Request.Accepts(res.Status) && res.Stream == nil && res.IsHTML() {
					if err := f.fetchAll(ctx, refs.HTML(res.URL, res.Source(), res.Encoding())); err != nil {
						yield(spider.Output{}, err)
						return
					}
				}
				next(ctx, res)(yield)
			}
		}
	}
}

type fetcher struct {
	mu   sync.Mutex
	seen map[[16]byte]bool
}

func (f *fetcher) isNew(url string) bool {
	sum := sha256.Sum256([]byte(url))
	f.mu.Lock()
	defer f.mu.Unlock()
	had := f.seen[[16]byte(sum[:])]
	f.seen[[16]byte(sum[:])] = true
	return !had
}

// fetchAll goes level by level. Its error is that of a crawl which is stopping.
func (f *fetcher) fetchAll(ctx context.Context, page *refs.Document) error {
	docs := []*refs.Document{page}
	for level := 0; len(docs) > 0; level++ {
		var group errgroup.Group
		var styles []*refs.Document
		var mu sync.Mutex
		group.SetLimit(atOnce)
		for _, doc := range docs {
			for _, ref := range doc.Refs {
				url, err := doc.Resolve(ref.Href)
				if ref.Kind == refs.Link || err != nil || level > maxImports || !f.isNew(url) {
					continue
				}
				group.Go(func() error {
					style, err := fetch(ctx, url, ref.Kind == refs.Style)
					if style != nil {
						mu.Lock()
						defer mu.Unlock()
						styles = append(styles, style)
					}
					return err
				})
			}
		}
		if err := group.Wait(); err != nil {
			return err
		}
		docs = styles
	}
	return nil
}

// fetch returns a style sheet's references.
func fetch(ctx context.Context, url string, isStyle bool) (*refs.Document, error) {
	res, err := spider.Fetch(ctx, spider.Request{URL: url, Header: http.Header{"Accept": {"*/*"}}, Stream: !isStyle})
	failure.Discard(res)
	status, answered := errors.AsType[*spider.StatusError](err)
	switch {
	case err != nil && ctx.Err() != nil, errors.As(err, new(*spider.StopError)):
		return nil, err
	case err == nil:
		if spider.Count(ctx, CountFetched); isStyle {
			return refs.CSS(res.URL, string(res.Body)), nil
		}
	case answered && status.Status < 500 && !failure.Transient(status.Status), errors.As(err, new(*spider.SkipError)):
		spider.Count(ctx, CountMissing)
		spider.Log(ctx).Debug("asset missing", "error", weburl.HideSecrets(err.Error()))
	default:
		spider.Count(ctx, CountLost)
		spider.Log(ctx).Warn("asset lost", "error", weburl.HideSecrets(err.Error()))
	}
	return nil, nil
}
