package spider

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"weak"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider/internal/page"
	"github.com/trawl/trawl/spider/internal/unwind"
)

// A Recipe is a spider of any item type, as the command and the service hold it. A [*Spider] is one.
type Recipe interface {
	Name() string
	// Params describes the arguments that Build takes.
	Params() []Param
	// Build checks the arguments and the spider, for one crawl.
	Build(args Args) (*Program, error)
}

// Args are a spider's arguments as text, by name. A name may be given several times.
type Args map[string][]string

// A Param describes one argument of a spider.
type Param struct {
	Name, Type, Help, Default string
	Required                  bool
	// Env, if set, makes it a secret: the command takes it from this environment variable and never stores it.
	Env string
}

// A Program is not for authors: it is the engine's view of a checked spider, with its item type erased. It is exported
// only because [Recipe] returns it, and its fields and methods may change in any release.
type Program struct {
	Name      string
	Args      any      // the struct of [WithArgs], or nil
	StartURLs []string // those given to StartAt, as absolute URLs
	Kinds     []string // the callbacks' names, in the order listed
	Fields    []string // the names that the items' fields can have; nil if they are not known
	ItemType  reflect.Type
	Scope     Scope
	Login     *Login

	// Request makes a start request for a listed callback, or for the first if that is nil.
	Request func(req Request, callback any) (*Request, error)

	Start   func(ctx context.Context) iter.Seq2[Output, error]
	Check   func(req *Request) error // fits a stored request to the callbacks as they are now
	Parse   func(ctx context.Context, res *Response) iter.Seq2[Output, error]
	Fail    func(ctx context.Context, failure *Failure, from *Response) iter.Seq2[Output, error]
	Process func(ctx context.Context, item any) (any, error) // the pipeline
	Open    func(ctx context.Context) error
	Close   func(ctx context.Context) error
	Checks  []func(counts map[string]int64) error

	state crawlState
}

// Saturated reports whether so many pages wait to be parsed that more downloads would only hold memory.
func (p *Program) Saturated() bool { return p.state.pages.Saturated() }

// Params returns nothing: a plain spider takes no arguments.
func (s *Spider[T]) Params() []Param { return nil }

// Build checks the spider and erases its item type.
func (s *Spider[T]) Build(args Args) (*Program, error) {
	if len(args) > 0 {
		return nil, fmt.Errorf("spider %s takes no arguments, but got %s", s.name, slices.Sorted(maps.Keys(args))[0])
	}
	ks, err := newKinds(s.callbacks)
	if err == nil {
		err = ks.addOldNames(s.oldNames)
	}
	if err = errors.Join(s.mistake, err); err != nil {
		return nil, fmt.Errorf("spider %s: %w", s.name, err)
	}
	p := &Program{Name: s.name, Kinds: ks.names, Scope: s.scope, Login: s.login}
	pages := page.NewCrawl()
	p.ItemType, p.state = reflect.TypeFor[T](), crawlState{pages, weak.Make(pages)}
	p.Fields = slices.Concat(fieldNames(p.ItemType), s.fields)
	for _, typed := range s.startURLs {
		url, err := weburl.Typed(typed)
		if err != nil {
			return nil, fmt.Errorf("start URL %q: %w", weburl.Redact(typed), err)
		}
		p.StartURLs = append(p.StartURLs, url)
	}
	e := erased[T]{spider: *s, kinds: ks, pages: pages}
	e.spider.startURLs = p.StartURLs
	p.Start, p.Check, p.Parse, p.Fail = e.start, e.restore, e.parse, e.fail
	p.Request = e.request
	p.Process, p.Open, p.Close, p.Checks = e.process, e.open, e.close, s.checks
	return p, nil
}

// erased holds the only methods that know both the item type and the engine's untyped view of it.
type erased[T any] struct {
	spider Spider[T]
	kinds  *kinds[T]
	pages  *page.Crawl
}

func (e erased[T]) request(req Request, given any) (_ *Request, err error) {
	callback, ok := given.(Callback[T])
	if given == nil {
		callback = e.kinds.first
	} else if !ok {
		return nil, fmt.Errorf("%T is no callback of spider %s; give one that is listed in spider.New", given, e.spider.name)
	}
	req.Trail = Trail{}
	if req.Trail.Kind, req.Trail.Data, err = e.kinds.encode(callback); err != nil {
		return nil, err
	}
	if err := req.prepare(nil); err != nil {
		return nil, err
	}
	return &req, nil
}

func (e erased[T]) start(ctx context.Context) iter.Seq2[Output, error] {
	return outputs(e.kinds, nil, func(out *Out[T]) error {
		ctx, scope := e.pages.Enter(ctx, nil)
		defer scope.Close()
		for _, url := range e.spider.startURLs {
			url = weburl.Redact(url) // the engine binds the credentials to the host, and so keeps them out of the job
			if e.spider.startBy != nil {
				e.spider.startBy(url, out)
			} else {
				out.Follow(url, e.spider.callbacks[0])
			}
		}
		for _, start := range e.spider.starts {
			if err := start(ctx, out); err != nil {
				return err
			}
		}
		return nil
	})
}

// restore also makes a bare URL, as "crawl push" stores it, the request that it would be as a start URL. Of several that
// is the first for its origin, whose download slot it holds.
func (e erased[T]) restore(req *Request) error {
	if req.Trail.Kind != "" || e.spider.startBy == nil {
		return e.kinds.restore(req)
	}
	for out, err := range outputs(e.kinds, nil, func(out *Out[T]) error {
		e.spider.startBy(req.URL, out)
		return nil
	}) {
		if err != nil {
			return err
		} else if made := out.Request; made != nil && weburl.Origin(made.URL) == weburl.Origin(req.URL) {
			req.Trail.Kind, req.Trail.Data = made.Trail.Kind, made.Trail.Data
			made.Trail = req.Trail
			*req = *made
			break
		}
	}
	return nil
}

func (e erased[T]) parse(ctx context.Context, res *Response) iter.Seq2[Output, error] {
	return outputs(e.kinds, res, func(out *Out[T]) error {
		ctx, scope := e.enter(ctx, res)
		defer scope.Close()
		callback, err := e.kinds.decode(res.Request.Trail)
		if err != nil {
			return err
		}
		return callback.Parse(ctx, res, out)
	})
}

// fail resolves the errback's links against from: the failure's response, or a stand-in if none arrived.
func (e erased[T]) fail(ctx context.Context, failure *Failure, from *Response) iter.Seq2[Output, error] {
	return outputs(e.kinds, from, func(out *Out[T]) error {
		callback, _ := e.kinds.decode(failure.Request.Trail) // with no callback, there is no errback either
		if errback, ok := callback.(Errback[T]); ok {
			ctx, scope := e.enter(ctx, from)
			defer scope.Close()
			return errback.Fail(ctx, failure, out)
		}
		return nil
	})
}

func (e erased[T]) enter(ctx context.Context, res *Response) (context.Context, *page.Scope) {
	own := res.page()
	ctx, res.scope = e.pages.Enter(ctx, own)
	own.SetScope(res.scope)
	return ctx, res.scope
}

func (e erased[T]) process(ctx context.Context, value any) (any, error) {
	var incomplete error
	if own, ok := value.(running.Item); ok {
		settled, err := own.Settle(running.Only{})
		if _, isIncomplete := errors.AsType[*IncompleteError](err); isIncomplete {
			value, incomplete = settled, err
		} else if err != nil {
			return nil, err
		}
	}
	item, ok := value.(T)
	if !ok {
		return nil, fmt.Errorf("%T is not an item of spider %s", value, e.spider.name)
	}
	if len(e.spider.stages) == 0 {
		return value, incomplete
	}
	ctx, scope := e.pages.Enter(ctx, nil)
	defer scope.Close()
	for _, stage := range e.spider.stages {
		err := unwind.Catch(func() (err error) {
			item, err = stage(ctx, item)
			return err
		})
		if err == nil {
			continue
		}
		if _, ok := errors.AsType[*IncompleteError](err); !ok {
			return nil, err
		}
		incomplete = err
	}
	return item, incomplete
}

func (e erased[T]) open(ctx context.Context) error {
	ctx, scope := e.pages.Enter(ctx, nil)
	defer scope.Close()
	for _, open := range e.spider.opens {
		if err := unwind.Catch(func() error { return open(ctx) }); err != nil {
			return err
		}
	}
	return nil
}

func (e erased[T]) close(ctx context.Context) (err error) {
	for _, closing := range slices.Backward(e.spider.closes) {
		err = errors.Join(err, closing(ctx))
	}
	return err
}
