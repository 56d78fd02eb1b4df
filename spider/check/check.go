// Package check is the spider of "crawl check": it crawls sites, and gives a row for each page and broken target.
//
// A page's links are judged when their targets have answered, so it keeps every target and its anchors in memory. A
// check is therefore one run of one process, with the default frontier.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// Options say what to check.
type Options struct {
	URLs []string
	// All adds rows for the good links and the redirects.
	All bool
	// Internal sends no request to a site other than those of the URLs.
	Internal bool
	// Allow, if set, has regular expressions for the only pages whose links are checked, beside the start pages. A
	// target that matches one of Deny is left alone. A ^ also matches at the start of a URL's path.
	Allow, Deny []string
}

// A Row is what became of a page's links to one target.
type Row struct {
	Source string `json:"source"` // the page or style sheet; empty for a start URL
	Target string `json:"target"` // with its fragment
	Status *int   `json:"status"` // nil if there was no answer
	// Problem is empty for a good link. Otherwise it is [Broken], [NotChecked] or [Redirect], a colon and the cause.
	Problem string `json:"problem"`
	Text    string `json:"text"` // of the first such link, or an image's alt
}

// The kinds of problem.
const (
	Broken     = "broken"
	NotChecked = "not checked"
	Redirect   = "redirect"
)

// Kind returns the start of the row's problem.
func (r Row) Kind() string {
	kind, _, _ := strings.Cut(r.Problem, ":")
	return kind
}

// Totals count pages and links. A page's links to one target count once.
type Totals struct {
	Pages, Links       int64
	Broken, NotChecked int64
	LeftAlone          int64 // by Internal or Deny
	Unreached          int64 // the crawl has ended, or cut off a trap, before their targets
}

// A Checker is one check.
type Checker struct {
	options     Options
	allow, deny []*regexp.Regexp
	maxDepth    int

	mu       sync.Mutex
	sites    map[string]bool
	refusals map[string]int // by other hosts
	targets  map[frontier.ID]*target
	totals   Totals
}

// New checks the options.
func New(options Options) (c *Checker, err error) {
	if len(options.URLs) == 0 {
		return nil, errors.New("no start URL; give at least one")
	}
	c = &Checker{options: options, sites: map[string]bool{}, refusals: map[string]int{}, targets: map[frontier.ID]*target{}}
	for _, typed := range options.URLs {
		if url, err := weburl.Typed(typed); err == nil { // The engine refuses the others.
			c.sites[siteOf(url)] = true
		}
	}
	if c.allow, err = compile("allow", options.Allow); err != nil {
		return nil, err
	}
	c.deny, err = compile("deny", options.Deny)
	return c, err
}

func compile(option string, patterns []string) (compiled []*regexp.Regexp, err error) {
	for _, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", option, pattern, err)
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}

// Spider returns the spider, to be run once with config, to which it adds its middleware. The links on the pages at
// config's MaxDepth are checked too. A broken link is no error of the crawl; a check that can read no page is.
func (c *Checker) Spider(config *engine.Config) *spider.Spider[Row] {
	if c.maxDepth = max(cmp.Or(config.MaxDepth, math.MaxInt), 0); config.MaxDepth != 0 {
		config.MaxDepth = math.MaxInt32 // which keeps the order that finds a page by its shortest way
	}
	config.BreadthFirst = true
	config.Download = append([]middleware.Download{c.answer}, config.Download...)
	config.Wire = append(slices.Clip(config.Wire), c.spare)

	s := spider.New("check", visit{c}).StartAt(c.options.URLs...).AvoidTraps()
	s.StartBy(func(url string, out *spider.Out[Row]) {
		c.emit(out, func(o *output) { c.follow(link{target: c.targetAt(url, 0), written: url}, o) })
	})
	return s.Expect(func(map[string]int64) error {
		if c.Totals().Pages == 0 {
			return errors.New("no start URL gave a page whose links could be checked")
		}
		return nil
	})
}

// Totals returns the counts so far.
func (c *Checker) Totals() Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.totals
}

// visit is the callback for every target.
type visit struct {
	Checker *Checker `json:"-"`
}

func (v visit) Parse(_ context.Context, res *spider.Response, out *spider.Out[Row]) error {
	c := v.Checker
	page := readPage(res)
	c.emit(out, func(o *output) { c.settle(c.targetOf(res.Request), page, o) })
	return nil
}

// An output is gathered under the lock and emitted after it, since emitting may wait.
type output struct {
	rows     []Row
	requests []spider.Request
}

func (c *Checker) emit(out *spider.Out[Row], produce func(*output)) {
	var o output
	c.locked(func() { produce(&o) })
	for _, row := range o.rows {
		out.Item(row)
	}
	for _, req := range o.requests {
		out.Request(req, visit{})
	}
}

func (c *Checker) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func siteOf(url string) string { return strings.TrimPrefix(weburl.Host(url), "www.") }

func (c *Checker) isOwn(url string) bool { return c.sites[siteOf(url)] }

func (c *Checker) leavesAlone(url string) bool {
	return c.options.Internal && !c.isOwn(url) || matchesAny(c.deny, url)
}

func matchesAny(patterns []*regexp.Regexp, url string) bool {
	return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return weburl.Matches(pattern, url) })
}
