// Package site is the spider of "crawl site": it follows the links within some sites, and takes fields from each
// page by selectors.
package site

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/trawl/trawl/spider"
)

// Options say what to crawl and what to take.
type Options struct {
	URLs []string

	// Fields are NAME=SELECTOR for the first match, or NAME[]=SELECTOR for all. With none, an item has the page's
	// status and title. Each item has its page's url.
	Fields []string
	// Each, if set, gives an item for each match, with the fields looked up inside it.
	Each string

	// A link is followed if it matches one of Allow, or there is none, and none of Deny. They are regular
	// expressions, tried on the absolute URL without its fragment.
	Allow, Deny []string
}

// New checks the options and returns the spider.
func New(options Options) (*spider.Spider[Item], error) {
	if len(options.URLs) == 0 {
		return nil, errors.New("no start URL; give at least one")
	}
	extract, err := newExtractor(options.Fields, options.Each)
	if err != nil {
		return nil, err
	}
	allow, err := compileAll("allow", options.Allow)
	if err != nil {
		return nil, err
	}
	deny, err := compileAll("deny", options.Deny)
	if err != nil {
		return nil, err
	}
	first := page{Plan: &plan{extract: extract, allow: allow, deny: deny}}
	return spider.New("site", first).StartAt(options.URLs...).Within(), nil
}

type plan struct {
	extract     *extractor
	allow, deny []*regexp.Regexp
}

func (p *plan) follows(link string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(link) }
	return (len(p.allow) == 0 || slices.ContainsFunc(p.allow, matches)) && !slices.ContainsFunc(p.deny, matches)
}

func compileAll(option string, patterns []string) ([]*regexp.Regexp, error) {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		var err error
		if compiled[i], err = regexp.Compile(pattern); err != nil {
			return nil, fmt.Errorf("%s %q: %w", option, pattern, err)
		}
	}
	return compiled, nil
}

// page is the callback for every page.
type page struct {
	Plan *plan `json:"-"`
}

func (p page) Parse(_ context.Context, res *spider.Response, out *spider.Out[Item]) error {
	if !res.IsHTML() {
		return spider.Skip("not HTML")
	}
	for item := range p.Plan.extract.items(res) {
		out.Item(item)
	}
	for link := range res.Links("") {
		if p.Plan.follows(link) {
			out.Request(spider.Request{URL: link, HTMLOnly: true}, page{})
		}
	}
	return nil
}
