// Package paged reads listings whose pages are numbered, such as an API's ?page=N, with several pages in flight.
//
// The pages are drawn from one counter by a [scraper.Pool], until a callback sees the last. Their output is emitted in
// page order, each page's together with the position after it, so that a job resumes with nothing lost or repeated.
package paged

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/internal/unwind"
)

const placeholder = "{page}"

// A Listing is one series of pages, numbered from 1. It needs Parse, and either URL or Request.
type Listing[T any] struct {
	// URL has {page} where the number goes.
	URL string
	// Request stands in for URL: for offsets, pages from 0, a POST or headers.
	Request func(page int) spider.Request

	// Parse reads a page, and calls [Page.Last] if there are no more. It runs for several pages at once, and may run
	// for some past the last. What it emits counts only if it returns nil, [spider.Skip] or [spider.Stop].
	Parse func(ctx context.Context, res *spider.Response, page *Page[T]) error

	// InFlight is how many pages are fetched at once, within the host's limits; 8.
	InFlight int
	// GoOn passes over a page that fails, where otherwise that ends the crawl's start. The page is queued as a request
	// of its own: it has its tries once more, out of order, and is then counted as lost. Ten failures in a row still
	// end the start.
	GoOn bool
}

// New returns a spider that reads the listings, one after the other. Others are the callbacks for the links that their
// pages follow.
//
// Pages past the last do not count against the page limit. Ten pages in a row that have the same body end the
// listings with an error. Of several workers, one reads the listings.
func New[T any](name string, listings []Listing[T], others ...spider.Callback[T]) *spider.Spider[T] {
	s := spider.New(name, straggler[T]{Listings: listings}, others...)
	for i, listing := range listings {
		if err := listing.check(); err != nil {
			s.Refuse(fmt.Errorf("listing %d: %w", i+1, err))
		}
		s.StartWith(func(ctx context.Context, out *spider.Out[T]) error {
			return (&walk[T]{Listing: listing, index: i, out: out}).run(ctx)
		})
	}
	return s
}

func (l *Listing[T]) check() error {
	switch {
	case l.Parse == nil:
		return errors.New("it has no Parse")
	case l.Request != nil && l.URL != "":
		return errors.New("it has both URL and Request; give one")
	case l.Request == nil && !strings.Contains(l.URL, placeholder):
		return errors.New("its URL has no " + placeholder + "; put that where the number goes")
	case l.InFlight < 0:
		return errors.New("InFlight is negative; leave it zero for the default")
	}
	return nil
}

func (l *Listing[T]) request(page int) spider.Request {
	req := spider.Request{URL: strings.ReplaceAll(l.URL, placeholder, strconv.Itoa(page))}
	if l.Request != nil {
		req = l.Request(page)
	}
	req.Revisit = true
	return req
}

// parse returns a page whose output is to be emitted, or an error.
func (l *Listing[T]) parse(ctx context.Context, number int, res *spider.Response) (*Page[T], error) {
	page := &Page[T]{Number: number, res: res}
	err := unwind.Catch(func() error { return l.Parse(ctx, res, page) }) // it may be on a worker's goroutine
	switch err.(type) {                                                  //nolint:errorlint // a wrapped one is an awaited fetch's
	case nil, *spider.SkipError:
	case *spider.StopError:
		page.stop = err
	default:
		return nil, err
	}
	return page, nil
}

// A Page is a [spider.Out] that holds a page's output until its turn.
type Page[T any] struct {
	Number int

	res     *spider.Response
	outputs []func(*spider.Out[T])
	last    bool
	stop    error
}

// Item emits an item.
func (p *Page[T]) Item(item T) {
	p.outputs = append(p.outputs, func(out *spider.Out[T]) { out.Item(item) })
}

// Follow asks for a link, which may be relative to the page.
func (p *Page[T]) Follow(link string, callback spider.Callback[T]) {
	p.Request(spider.Request{URL: link}, callback)
}

// Request is [Page.Follow] with a method, body, headers or other options.
func (p *Page[T]) Request(req spider.Request, callback spider.Callback[T]) {
	p.outputs = append(p.outputs, func(out *spider.Out[T]) { out.Request(req, callback) })
}

// Last says that this page ends the listing. Its output stands; that of later pages, and their errors, do not count.
// But if this page has no output and the next has some, the listing fails here, as it would at an error.
func (p *Page[T]) Last() { p.last = true }

func (p *Page[T]) emit(out *spider.Out[T]) {
	for _, output := range p.outputs {
		output(out)
	}
}

// straggler is the callback for a page that a listing has passed over.
type straggler[T any] struct {
	Listing, Page int
	Listings      []Listing[T] `json:"-"`
}

func (s straggler[T]) Parse(ctx context.Context, res *spider.Response, out *spider.Out[T]) error {
	if s.Page == 0 {
		return errors.New("a paged spider takes no start URLs; its listings say what to fetch")
	}
	if s.Listing >= len(s.Listings) {
		return fmt.Errorf("the request was stored for listing %d, which the spider no longer has", s.Listing+1)
	}
	page, err := s.Listings[s.Listing].parse(ctx, s.Page, res)
	if err != nil {
		return err
	}
	page.emit(out)
	return page.stop
}

// Fail makes a loss of a missing page, which elsewhere is only a dead link.
func (s straggler[T]) Fail(_ context.Context, failure *spider.Failure, _ *spider.Out[T]) error {
	if errors.As(failure.Err, new(*spider.StatusError)) {
		return fmt.Errorf("the listing lacks its page %d", s.Page)
	}
	return nil
}
