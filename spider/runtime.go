package spider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"weak"

	"golang.org/x/sync/errgroup"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/spider/internal/page"
)

// A crawlRuntime is what the engine offers a spider's code through its context.
type crawlRuntime interface {
	running.Crawl
	// Page returns the response whose callback or items the context belongs to, or nil.
	Page() *Response
	Fetch(ctx context.Context, req *Request) (*Response, error)
	// Filter holds what is emitted for an awaited page to the crawl's scope and depth, and gives it a Referer.
	Filter(ctx context.Context, page *Response, outputs iter.Seq2[Output, error]) iter.Seq2[Output, error]
	Saved(ctx context.Context, key string) ([]byte, error)
	Jar(session string) Jar
	RetireSession(name string) error
	Count(name string)
	Log() *slog.Logger
}

// A Jar holds the cookies of one session. It is safe for concurrent use.
type Jar interface {
	// Cookies returns those that would be sent to url.
	Cookies(url string) []*http.Cookie
	// SetCookies stores cookies as if url had set them.
	SetCookies(url string, cookies ...*http.Cookie) error
}

// crawlState is what this package keeps for one crawl.
type crawlState struct {
	pages *page.Crawl
	key   weak.Pointer[page.Crawl] // for [PerCrawl]; made once, as weak.Make takes a lock of the runtime's
}

// A callContext is the crawl behind the context of a spider's code.
type callContext struct {
	crawlRuntime
	crawlState
}

// Context returns the context to run the program's functions with.
func (p *Program) Context(ctx context.Context, runtime crawlRuntime) context.Context {
	return running.With(ctx, callContext{runtime, p.state})
}

func runtimeOf(ctx context.Context) (callContext, error) {
	crawl, err := running.Of(ctx)
	r, _ := crawl.(callContext)
	return r, err
}

// Fetch downloads a page and waits for it, in a callback, a start function, a pipeline stage or an open step. It
// goes through the download middleware, obeys its host's limits and goes first there, but is neither filtered as a
// duplicate nor stored. The URL may be relative to the callback's page. A status that the request does not accept
// gives the response together with a [*StatusError].
func Fetch(ctx context.Context, req Request) (*Response, error) {
	r, err := runtimeOf(ctx)
	if err == nil {
		req.Trail = Trail{}
		err = r.prepare(&req)
	}
	var res *Response
	if err == nil {
		res, err = r.Fetch(ctx, &req)
	}
	if res != nil {
		res.scope = r.pages.ScopeOf(ctx)
	}
	if err != nil {
		return res, fmt.Errorf("fetch %s: %w", &req, err)
	}
	return res, nil
}

// FetchAll is [Fetch] for several pages at once. The responses are in the requests' order. The first error cancels
// the rest.
func FetchAll(ctx context.Context, reqs ...Request) ([]*Response, error) {
	responses := make([]*Response, len(reqs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(64)
	for i, req := range reqs {
		group.Go(func() (err error) {
			responses[i], err = Fetch(ctx, req)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return responses, nil
}

// Saved returns the last committed value that [Out.Save] kept under key, or else the zero value.
func Saved[V any](ctx context.Context, key string) (value V, err error) {
	r, err := runtimeOf(ctx)
	var data []byte
	if err == nil {
		data, err = r.Saved(ctx, key)
	}
	if err == nil && data != nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		return value, fmt.Errorf("saved value %s: %w", key, err)
	}
	return value, nil
}

// Count adds one to a counter of the spider's own, which shows in the crawl's stats. A page's counts are committed with
// its outcome, so they hold for a whole job. Outside a crawl it does nothing.
//
// A counter whose name begins with an underscore is only for [Spider.Expect], and is not shown.
func Count(ctx context.Context, name string) {
	if r, err := runtimeOf(ctx); err == nil {
		r.Count(name)
	}
}

// Log returns the crawl's logger, with the spider's name and the request that the context belongs to. Outside a crawl
// it is [slog.Default].
func Log(ctx context.Context) *slog.Logger {
	if r, err := runtimeOf(ctx); err == nil {
		return r.Log()
	}
	return slog.Default()
}

// Cookies returns the jar of a session. The default session's name is empty.
func Cookies(ctx context.Context, session string) (Jar, error) {
	r, err := runtimeOf(ctx)
	if err != nil {
		return nil, err
	}
	return r.Jar(session), nil
}

// RetireSession takes the session of a request out of the crawl's pool, at once. It returns the error of [RetryAfter]:
// return that to have the page again in a new session, or drop it to keep the page.
func RetireSession(ctx context.Context, req *Request, cause error) error {
	r, err := runtimeOf(ctx)
	if err == nil {
		err = r.RetireSession(req.Session)
	}
	if err != nil {
		return errors.Join(cause, err)
	}
	return RetryAfter(0, cause)
}
