// Package sitemap crawls the pages that sitemaps list, as Scrapy's SitemapSpider does.
//
// It finds them by robots.txt, follows indexes, also to other hosts, and reads XML, plain text, RSS and Atom, gzipped
// or not, in constant memory.
//
// An entry is a further sitemap if it is in a sitemapindex, or is an .xml or .xml.gz file with "sitemap" in its URL.
// A file may unpack to 256 MiB, and indexes may nest 8 deep. An incremental job fetches a page whose lastmod cannot
// be read in every run.
package sitemap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/trawl/trawl/internal/robots"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

const (
	maxSize    = 256 << 20 // of one file, unpacked; the protocol allows 50 MB
	maxNesting = 8         // indexes above a sitemap; the protocol allows one
)

// Options say which pages to fetch, and for which callbacks.
type Options[T any] struct {
	// A page goes to the first rule that matches it, and is left out if none does.
	Rules []Rule[T]
	// Keep, if set, chooses among the pages, and among the sitemaps that an index lists.
	Keep func(Entry) bool

	Alternates bool // also fetch each page's translations
	HTMLOnly   bool // skip the pages of any other type, without reading them
	Optional   bool // a site that has no sitemap is counted as skipped, not as failed
}

// A Rule sends pages to a callback.
type Rule[T any] struct {
	Match    string // a regular expression, looked for in the URL; if empty, every page
	Callback spider.Callback[T]
	// Request, if set, makes the request for a page, as one with a header or a Render.
	Request func(url string) spider.Request
}

// New returns a spider whose start URLs are sitemaps, robots.txt files, or sites such as "example.com". Others are
// the callbacks that it uses besides those of the rules.
func New[T any](name string, options Options[T], others ...spider.Callback[T]) *spider.Spider[T] {
	reader, err := Callback(options)
	var listed []spider.Callback[T]
	for _, rule := range options.Rules {
		if rule.Callback != nil {
			listed = append(listed, rule.Callback)
		}
	}
	return spider.New(name, reader, append(listed, others...)...).StartBy(Start[T]).Refuse(err)
}

// Callback returns the callback that reads sitemaps, for a spider that has other work too. List it, and those of the
// rules, in [spider.New], and call [Start].
func Callback[T any](options Options[T]) (spider.Callback[T], error) {
	p := &plan[T]{Options: options}
	if len(options.Rules) == 0 {
		return file[T]{}, errors.New("the sitemap options have no rule; add one that names a callback")
	}
	for i, rule := range options.Rules {
		pattern, err := regexp.Compile(rule.Match)
		if rule.Callback == nil {
			err = errors.New("it has no callback")
		}
		if err != nil {
			return file[T]{}, fmt.Errorf("sitemap rule %d: %w", i+1, err)
		}
		p.patterns = append(p.patterns, pattern)
	}
	return file[T]{Plan: p}, nil
}

// Start asks for a sitemap. Given a site's root or its robots.txt, it asks for the sitemaps named there, or else for
// /sitemap.xml.
func Start[T any](url string, out *spider.Out[T]) {
	absolute, err := weburl.Typed(url)
	if target := weburl.Split(absolute).Target; err != nil || target != "/" && target != robots.Path {
		out.Request(request(url), file[T]{})
		return
	}
	absolute, _ = weburl.Resolve(absolute, robots.Path)
	out.Request(probe(spider.Request{URL: absolute, Revisit: true}), file[T]{Robots: true})
}

func request(url string) spider.Request {
	return spider.Request{URL: url, Stream: true, MaxSize: maxSize, Revisit: true}
}

// probe asks for a file that may not exist. Many sites redirect such a request to their home page, which must not
// count as seen for that.
func probe(req spider.Request) spider.Request {
	req.AllowDuplicate = true
	req.AcceptStatus = []int{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone,
	}
	return req
}

type plan[T any] struct {
	Options[T]
	patterns []*regexp.Regexp
}

// file is the callback for a robots.txt, an index or a sitemap.
type file[T any] struct {
	Robots  bool     `json:",omitempty"`
	Guessed bool     `json:",omitempty"` // nothing has said that it exists
	Listed  bool     `json:",omitempty"` // as a page, so it may be any XML
	Nesting int      `json:",omitempty"`
	Plan    *plan[T] `json:"-"`
}

func (f file[T]) Parse(_ context.Context, res *spider.Response, out *spider.Out[T]) error {
	if f.Robots {
		readRobots(res, out)
		return nil
	}
	var err error = &spider.StatusError{Status: res.Status}
	if res.Status/100 == 2 {
		err = f.read(res, out)
	}
	switch {
	case f.Listed && errors.Is(err, errNoSitemap):
		return spider.Skip("not HTML")
	case !f.Guessed || res.Status/100 == 2 && !errors.Is(err, errNoSitemap):
		return err
	case f.Plan.Optional:
		return spider.Skip("no sitemap")
	}
	return fmt.Errorf("robots.txt names no sitemap, and none is here (%s); start at the sitemap's own URL", err.Error())
}

func readRobots[T any](res *spider.Response, out *spider.Out[T]) {
	var named []string
	if res.Status/100 == 2 {
		named = robots.Sitemaps(res.Body)
	}
	for _, url := range named {
		descend(res, out, request(url), file[T]{})
	}
	if len(named) == 0 {
		asked := append(slices.Clip(res.Request.Trail.Redirects), res.URL)[0]
		url, _ := weburl.Resolve(asked, "/sitemap.xml")
		descend(res, out, probe(request(url)), file[T]{Guessed: true})
	}
}

// read goes on after a faulty entry, and then reports the first.
func (f file[T]) read(res *spider.Response, out *spider.Out[T]) (fault error) {
	for entry, err := range Entries(res) {
		// A crawl of HTML has no other use for an XML file than as a sitemap.
		listed := f.Plan.HTMLOnly && !entry.IsSitemap && isXMLFile(entry.URL)
		entry.IsSitemap = entry.IsSitemap || listed
		switch {
		case err != nil:
			fault = cmp.Or(fault, err)
		case f.Plan.Keep != nil && !f.Plan.Keep(entry):
		case entry.IsSitemap && f.Nesting == maxNesting:
			return fmt.Errorf("sitemap indexes are nested more than %d deep", maxNesting)
		case entry.IsSitemap:
			descend(res, out, request(entry.URL), file[T]{Listed: listed, Nesting: f.Nesting + 1})
		default:
			f.Plan.follow(entry.URL, entry, out)
			if f.Plan.Alternates {
				for _, url := range entry.Alternates {
					f.Plan.follow(url, entry, out)
				}
			}
		}
	}
	return fault
}

func (p *plan[T]) follow(url string, entry Entry, out *spider.Out[T]) {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(url) }
	if i := slices.IndexFunc(p.patterns, matches); i >= 0 {
		req := spider.Request{URL: url}
		if request := p.Rules[i].Request; request != nil {
			req = request(url)
		}
		req.Modified, req.HTMLOnly = entry.Modified, req.HTMLOnly || p.HTMLOnly
		req.Revisit = req.Revisit || entry.LastMod != "" && entry.Modified.IsZero() // it may have changed
		out.Request(req, p.Rules[i].Callback)
	}
}

// descend asks for a further sitemap, on any host and at the depth of the file that names it. A page is then one link
// from the start, however many indexes lie between.
func descend[T any](res *spider.Response, out *spider.Out[T], req spider.Request, next file[T]) {
	original, above := res.Request, *res.Request
	above.Trail.Depth--
	res.Request = &above
	defer func() { res.Request = original }()
	req.AllowOffsite = !next.Listed
	out.Request(req, next)
}
