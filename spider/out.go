package spider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// An Output is one thing that a callback emitted, as middleware sees it: a request, a saved value or else an item.
type Output struct {
	Item    any
	Request *Request
	Saved   *Entry

	// Skip, if set, is the reason why Request is not to be queued. Middleware sets it rather than swallow the
	// request, so that every request is counted.
	Skip string
}

// An Entry is a value that a spider keeps with its job.
type Entry struct {
	Key  string
	JSON []byte
}

// Out takes a callback's output. Its methods wait while the crawl has no room, and when the crawl stops they unwind
// the callback, running its defers. Call them on the callback's own goroutine, before it returns: the unwinding is a
// panic, which nothing recovers on a goroutine that the callback has started.
type Out[T any] struct {
	kinds *kinds[T]
	from  *Response // nil in a start function

	mu    sync.Mutex // so that a callback that emits from several goroutines all the same loses nothing
	yield func(Output, error) bool
}

// Item emits an item. The crawl reads it later, so do not change what it points to.
func (o *Out[T]) Item(item T) { o.emit(Output{Item: item}) }

// Follow asks for a link, which may be relative to the page, and names the callback for it. The callback's data is
// copied now. An invalid link is skipped and counted, and an empty one ends the callback with an error.
func (o *Out[T]) Follow(link string, callback Callback[T]) { o.Request(Request{URL: link}, callback) }

// Request is [Out.Follow] with a method, body, headers or other options.
func (o *Out[T]) Request(req Request, callback Callback[T]) {
	kind, data, err := o.kinds.encode(callback)
	if err != nil {
		unwind.Raise(fmt.Errorf("follow %s: %w", &req, err))
	}
	req.Trail = Trail{Kind: kind, Data: data}
	output := Output{Request: &req}
	if err := req.prepare(o.from); errors.Is(err, errEmptyLink) {
		unwind.Raise(fmt.Errorf("follow a link for %s: %w", kind, err))
	} else if err != nil {
		output.Skip = "invalid URL"
	}
	o.emit(output)
}

// Save keeps a value with the job, as JSON, for [Saved]. It is committed together with the items emitted before it.
//
// What a callback saves lasts for all runs of the job. What a start function saves is its position: it lasts for one
// run, and the function is trusted to go on from there when that run is resumed.
func (o *Out[T]) Save(key string, value any) {
	data, err := json.Marshal(value)
	if err != nil {
		unwind.Raise(fmt.Errorf("save %s: %w", key, err))
	}
	o.emit(Output{Saved: &Entry{Key: key, JSON: data}})
}

// For lets a start function emit as the callback of a page that it got by [Fetch]. The requests that produce emits are
// then that page's links, and so subject to the scope and the depth limit, which start requests are not.
func (o *Out[T]) For(ctx context.Context, page *Response, produce func(*Out[T])) {
	r, err := runtimeOf(ctx)
	if err != nil {
		unwind.Raise(err)
	}
	produced := outputs(o.kinds, page, func(out *Out[T]) error {
		produce(out)
		return nil
	})
	var output Output
	for output, err = range r.Filter(ctx, page, produced) {
		if err != nil || !o.send(output) {
			break // to unwind from inside the loop would end only produce
		}
	}
	if err != nil || o.yield == nil {
		unwind.Raise(err)
	}
}

func (o *Out[T]) emit(output Output) {
	if !o.send(output) {
		unwind.Raise(nil)
	}
}

// send reports whether the crawl is still listening.
func (o *Out[T]) send(output Output) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.yield != nil && !o.yield(output, nil) {
		o.yield = nil
	}
	return o.yield != nil
}

// errEmptyLink is what a selector that has found nothing leads to. To a browser it would be the page itself.
var errEmptyLink = errors.New("the link is empty; test for that first, or give res.URL for the page itself")

// prepare makes r independent of its author's variables, resolves its URL and lets it inherit from the page that
// led to it, if any.
func (r *Request) prepare(from *Response) error {
	if strings.TrimSpace(r.URL) == "" {
		return errEmptyLink
	}
	r.Header, r.Body = r.Header.Clone(), slices.Clone(r.Body)
	if r.Method = strings.ToUpper(r.Method); r.Method == http.MethodGet {
		r.Method = ""
	}
	resolve := weburl.Typed
	if from != nil {
		resolve = from.resolve // a page that cannot be parsed ends the callback, and makes no link invalid
		r.Trail.Depth, r.Trail.StartOrigin = from.Request.Trail.Depth+1, from.Request.Trail.StartOrigin
		// In a pool a link takes any session, but a form or an awaited page may need the cookies of this page.
		takesAny := r.Method == "" && r.Trail.Kind != "" && running.IsPooled(from.Request.Session)
		if r.Session == "" && !takesAny || r.Session == from.Request.Session {
			r.Session, r.Trail.FirstSession = from.Request.Session, from.Request.Trail.FirstSession
		}
	}
	if r.Trail.FirstSession == nil && running.IsPooled(r.Session) {
		r.Trail.FirstSession = new("")
	}
	url, err := resolve(r.URL)
	if err == nil {
		r.URL = url
	}
	return err
}

// outputs adapts a function that emits to an Out to an iterator. The function's error comes last.
func outputs[T any](k *kinds[T], from *Response, produce func(*Out[T]) error) iter.Seq2[Output, error] {
	return func(yield func(Output, error) bool) {
		out := &Out[T]{kinds: k, from: from, yield: yield}
		err := unwind.Catch(func() error { return produce(out) })
		listening := out.yield != nil
		out.yield = nil
		if err != nil && listening {
			yield(Output{}, err)
		}
	}
}
