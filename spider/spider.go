// Package spider is what a spider's author touches: a [Spider] and its callbacks, which read a [Response] and emit
// items and further requests to an [Out].
//
//	type Listing struct{}
//
//	func (Listing) Parse(ctx context.Context, res *spider.Response, out *spider.Out[Quote]) error {
//		for q := range res.CSS(".quote") {
//			out.Item(Quote{Text: q.Text(".text"), Author: q.Text(".author")})
//		}
//		for link := range res.Links("li.next a") {
//			out.Follow(link, Listing{})
//		}
//		return nil
//	}
//
//	quotes := spider.New("quotes", Listing{}).StartAt("https://quotes.toscrape.com/")
//
// Package cli runs a spider as a command, engine inside a program, and spidertest in a test.
//
// # Writing a spider
//
//   - Set it up with [New] and the methods of [Spider], or with [WithArgs] if it takes arguments.
//   - Read a page through [Response], [Selection] and [Matches]. Packages extract, form and article do more.
//   - Ask for more than a link with a [Request], [JSONRequest], [FormRequest] or [FromCurl].
//   - Wait for a page with [Fetch] or [FetchAll].
//   - Steer the crawl by returning [Skip], [Drop], [RetryAfter], [RetireSession] or [Stop], and hear of failures as an
//     [Errback].
//   - Report with [Log] and [Count].
//   - Remember things with [Out.Save] and [Saved], [PerCrawl] and [Cookies].
//
// # Building on it
//
// Most spiders need none of the rest. [Out.For] and [Spider.Refuse] are for ready-made spiders, [Output] and [Trail] for
// middleware, and [Program] for the engine.
package spider

import (
	"context"
	"errors"
)

// A Callback reads a response. It is a plain struct whose exported fields are the data that its request carries, so
// that any request can be stored as a type name and JSON. Fields tagged `json:"-"` are not stored but filled from the
// value listed in [New]. Callbacks of different responses run at the same time.
type Callback[T any] interface {
	Parse(ctx context.Context, res *Response, out *Out[T]) error
}

// An Errback is a callback that also wants to hear, once, that its request failed: in the download, by an unwanted
// status or in Parse. The request counts as failed whatever Fail does.
type Errback[T any] interface {
	Fail(ctx context.Context, failure *Failure, out *Out[T]) error
}

// A Spider describes a crawl that gives items of type T; for several item types, T is an interface. Its methods set
// it up and return it, to be chained. Mistakes in the set-up are reported when an engine is made from it.
type Spider[T any] struct {
	name      string
	callbacks []Callback[T]
	oldNames  map[string]Callback[T]
	startURLs []string
	startBy   func(string, *Out[T])
	starts    []func(context.Context, *Out[T]) error
	scope     Scope
	stages    []func(context.Context, T) (T, error)
	opens     []func(context.Context) error
	closes    []func(context.Context) error
	checks    []func(map[string]int64) error
	login     *Login
	fields    []string
	mistake   error
}

// New returns a spider whose start URLs go to the first callback. Every other callback that it uses must be listed.
func New[T any](name string, first Callback[T], others ...Callback[T]) *Spider[T] {
	return &Spider[T]{name: name, callbacks: append([]Callback[T]{first}, others...)}
}

// Refuse records a mistake in the spider's set-up, unless err is nil, to be reported when an engine is made from it.
// It is for functions that build a spider and return no error.
func (s *Spider[T]) Refuse(err error) *Spider[T] {
	s.mistake = errors.Join(s.mistake, err)
	return s
}

// Name returns the name given to [New].
func (s *Spider[T]) Name() string { return s.name }

// StartAt adds start URLs. The scheme may be left out.
func (s *Spider[T]) StartAt(urls ...string) *Spider[T] {
	s.startURLs = append(s.startURLs, urls...)
	return s
}

// StartBy sets what is emitted for each start URL, which it gets in absolute form. By default that is a plain request
// for the first callback. A URL that is pushed to a job in Redis becomes the first such request.
func (s *Spider[T]) StartBy(emit func(url string, out *Out[T])) *Spider[T] {
	s.startBy = emit
	return s
}

// StartWith adds a function that emits start requests. It is held at each one while the queue is long, so it may be
// endless. A resumed job calls it again unless it had returned; see [Out.Save].
func (s *Spider[T]) StartWith(start func(ctx context.Context, out *Out[T]) error) *Spider[T] {
	s.starts = append(s.starts, start)
	return s
}

// A Scope is where links may lead, and which of them lead to the same page. The zero value is everywhere.
type Scope struct {
	Domains    []string // these and their subdomains
	StartHosts bool     // the start requests' hosts, with or without www., and wherever those redirect
	AvoidTraps bool     // see [Spider.AvoidTraps]
	LoggedIn   bool     // the spider has an open step or stays logged in, which makes a log-out link a trap

	Key func(req *Request) string // see [Spider.KeyBy]
}

// Within keeps the crawl to these domains and their subdomains, and to the hosts of its start requests.
func (s *Spider[T]) Within(domains ...string) *Spider[T] {
	s.scope.Domains = append(s.scope.Domains, domains...)
	s.scope.StartHosts = true
	return s
}

// AvoidTraps is for a spider that follows whatever links it finds, as a rule spider does. A page that differs from an
// earlier one only by a session ID or a tracking parameter, of whatever name, is skipped. Path loops, endless calendars
// and filters are cut off once they show nothing new, and a crawl that is logged in follows no log-out link.
//
// Start requests, and those with a Key or AllowDuplicate, are exempt. A crawl counts as logged in if it has a cookies
// file, a credential or a header that may be one, an open step or a log-in, or has sent a POST.
func (s *Spider[T]) AvoidTraps() *Spider[T] {
	s.scope.AvoidTraps = true
	return s
}

// KeyBy gives a [Request.Key] to each request that has none. The request's URL is absolute by then, and the empty key
// leaves it to the default. Key is called from many goroutines.
func (s *Spider[T]) KeyBy(key func(req *Request) string) *Spider[T] {
	s.scope.Key = key
	return s
}

// Pipe adds stages that each item passes in order. Many items are in the pipeline at once. A stage returns [Drop] to
// discard an item; any other error, or a panic, costs that item and is counted.
func (s *Spider[T]) Pipe(stages ...func(ctx context.Context, item T) (T, error)) *Spider[T] {
	s.stages = append(s.stages, stages...)
	return s
}

// OnOpen adds a step, such as a log-in, that finishes before the crawl starts. It may call [Fetch]. If it fails, the
// crawl does not start.
func (s *Spider[T]) OnOpen(open func(ctx context.Context) error) *Spider[T] {
	s.opens, s.scope.LoggedIn = append(s.opens, open), true
	return s
}

// OnClose adds a step that runs after the last item, however the crawl ends. The last one added runs first.
func (s *Spider[T]) OnClose(closing func(ctx context.Context) error) *Spider[T] {
	s.closes = append(s.closes, closing)
	return s
}

// Expect adds a check of the spider's [Count] counters over the whole job, made when it finishes or reaches a
// limit. Its error fails the crawl, and the outputs that were to be replaced stay. An incremental run that has skipped
// pages is not checked.
func (s *Spider[T]) Expect(check func(counts map[string]int64) error) *Spider[T] {
	s.checks = append(s.checks, check)
	return s
}

// A Login keeps cookie sessions logged in.
type Login struct {
	// LoggedOut sees each response before any redirect is followed.
	LoggedOut func(res *Response) bool
	// LogIn is called once when a session is found logged out, while its other requests are held. Its calls of
	// [Fetch] use that session.
	LogIn func(ctx context.Context, session string) error
}

// StayLoggedIn logs in again whenever a response shows the need, and repeats the requests that were affected.
//
// The repeats cost no try. If LoggedOut tests for the log-in page and not for the redirect to it, a GET is still
// repeated from its first URL, but a POST is not. LogIn may return [Stop] to end the crawl. After 3 log-ins in a row
// that fail, or 9 that help no page, none is tried for 10 minutes. Of a rendered page's own requests, only those that
// answer 401 are judged.
func (s *Spider[T]) StayLoggedIn(login Login) *Spider[T] {
	s.login, s.scope.LoggedIn = &login, true
	return s
}
