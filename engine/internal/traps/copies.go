package traps

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

const (
	// earlyPages are remembered in case their site turns out to decorate its links. Later ones are once it has.
	earlyPages = 32
	// A parameter is idle once it has made no difference to so many pages, and to ten for each that it has.
	idlePages = 10
	// A page is no longer downloaded for other values of idle parameters once it has come again so often.
	enoughCopies = 2
	// maxDoubts bounds the keys of one page.
	maxDoubts = 4
)

// copies finds the pages that differ only by a parameter which the site puts on links to several pages. It is the
// content-seen test of a crawler, held to one path, with rules for URLs learnt from it as in the DUST paper.
type copies struct {
	starts  map[string]bool // the start URLs, without queries
	judged  atomic.Int64
	anyIdle atomic.Bool

	mu        sync.Mutex
	params    cache[*param]    // by host and name
	hosts     cache[struct{}]  // that have a site-wide parameter
	originals cache[*original] // by content key
	variants  cache[int]       // how many different pages a URL has given, without one parameter
	tallies   cache[tally]     // by URL without the idle parameters
}

type param struct {
	target    uint64 // of the first link that had it
	siteWide  bool   // links to different pages have it
	decorates bool   // some page has it as a decoration, which a switch of language or order is not
	same, own int    // the pages to which it has made no difference, and those to which it has
}

func (p *param) isIdle() bool { return p.decorates && p.same >= idlePages*max(1, p.own) }

type original struct {
	url, asked string   // after and before any redirect
	claimed    bool     // the job knows its key; an ordinary site is spared that
	copied     []string // the parameters by which
}

type tally struct{ pages, copies int }

func newCopies(startURLs []string) *copies {
	starts := map[string]bool{}
	for _, url := range startURLs {
		address, _, _ := strings.Cut(weburl.Redact(url), "?")
		starts[address] = true
	}
	return &copies{
		starts: starts,
		params: newCache[*param](cacheSize), hosts: newCache[struct{}](cacheSize), variants: newCache[int](cacheSize),
		originals: newCache[*original](cacheSize), tallies: newCache[tally](cacheSize),
	}
}

// param needs the lock.
func (c *copies) param(host, name string) *param {
	p, ok := c.params.Get(keyOf(host, name))
	if !ok {
		p = &param{}
		c.params.Add(keyOf(host, name), p)
	}
	return p
}

func (c *copies) markSiteWide(host string, names ...string) {
	for _, name := range names {
		c.param(host, name).siteWide = true
		c.hosts.Add(keyOf(host), struct{}{})
	}
}

func (c *copies) watches(host string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, ok := c.hosts.Get(keyOf(host))
	return ok
}

// observe learns from a link which parameters are site-wide, and notes those in its trail.
func (c *copies) observe(req *spider.Request) {
	if !strings.Contains(req.URL, "?") {
		return
	}
	url, host := weburl.StripTracking(req.URL), weburl.Host(req.URL)
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range params(url) {
		p := c.param(host, name)
		if !p.siteWide {
			target := hashWithout(url, func(other, value string) bool { return other == name || isToken(value) })
			if p.target != 0 && p.target != target {
				c.markSiteWide(host, name)
			}
			p.target = target
		}
		if p.siteWide && p.own <= p.same {
			req.Trail.SiteParams = append(req.Trail.SiteParams, name)
		}
	}
}

// foresee returns the parameters by which a request is known to be a copy, or nil.
func (c *copies) foresee(req *spider.Request) []string {
	if !c.anyIdle.Load() || req.Method != "" || !strings.Contains(req.URL, "?") {
		return nil
	}
	url := weburl.StripTracking(req.URL)
	c.mu.Lock()
	defer c.mu.Unlock()
	idle := c.idle(url)
	if t, _ := c.tallies.Get(pageKey(req, stripNames(url, idle...))); t.pages <= 1 && t.copies >= enoughCopies {
		return idle
	}
	return nil
}

func (c *copies) idle(url string) (names []string) {
	for name := range params(url) {
		if c.param(weburl.Host(url), name).isIdle() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// pageKey keeps apart what different users see, and what goes to different callbacks.
func pageKey(req *spider.Request, url string) uint64 {
	return keyOf(running.Unpooled(req.Session), callbackOf(req), canonical(url))
}

func callbackOf(req *spider.Request) string { return req.Trail.Kind + string(req.Trail.Data) }

// judge reports whether a page is a copy of an earlier one and, if known, by which parameters.
func (c *copies) judge(p *page, claim Claim) (isCopy bool, names []string, err error) {
	req, url, host := p.res.Request, weburl.StripTracking(p.res.URL), weburl.Host(p.res.URL)
	if req.Trail.SiteParams == nil && !c.watches(host) && c.judged.Add(1) > earlyPages {
		return false, nil, nil
	}
	d := &decorations{}
	if req.Trail.Depth == 0 || strings.Contains(url, "?") || c.watches(host) { // else its links will soon tell
		d = p.decorations()
	}
	ignored := c.ignorable(url, d.all(), req.Trail.SiteParams)
	keys := contentKeys(url, p.res.Body, d, ignored)
	if address, _, _ := strings.Cut(url, "?"); !c.starts[address] { // a start page may have a callback of its own
		for i := range keys {
			keys[i] += callbackOf(req)
		}
	}
	page := original{url: url, asked: append(slices.Clip(req.Trail.Redirects), req.URL)[0], claimed: c.watches(host)}
	// In order, and no further than the first that is taken: of two copies, one then always gets all its keys.
	for _, key := range keys {
		first := c.original(keyOf(running.Unpooled(req.Session), key), page)
		isOwn := first.asked == page.asked
		if first.claimed {
			if isOwn, err = claim(key); err != nil {
				return false, nil, err
			}
		}
		if !isOwn && !d.onMost && p.isShell() {
			return false, nil, nil
		} else if !isOwn {
			return true, c.noteCopy(req, url, first), nil
		}
	}
	c.noteNew(req, url)
	return false, nil, nil
}

// contentKeys returns the keys that a page shares with its copies, the most exact first. There are several, since a copy
// may take fewer parameters for decorations, and a site-wide one may yet prove to choose the content.
func contentKeys(url string, body []byte, d *decorations, ignored []string) (keys []string) {
	var addresses []string
	for _, name := range ignored {
		if len(ignored) > 1 && len(ignored) <= maxDoubts && !slices.Contains(d.all(), name) {
			others := slices.DeleteFunc(slices.Clone(ignored), func(other string) bool { return other == name })
			addresses = append(addresses, stripNames(url, others...))
		}
	}
	addresses = append(addresses, stripNames(url, ignored...))
	add := func(kind string, content []byte, addresses ...string) {
		for _, address := range addresses {
			keys = append(keys, fmt.Sprintf("page %s %x %s", kind, xxhash.Sum64(content), canonical(address)))
		}
	}
	if body = stable(body); bytes.Contains(body, []byte(";jsessionid=")) {
		body = mask(body, "jsessionid")
	}
	add("", body, addresses...)
	if body = mask(body, d.tokens...); d.tokens != nil {
		add("", body, addresses...)
	}
	if body = mask(body, d.plain...); d.plain != nil {
		add("", body, addresses...)
	}
	if len(d.constants) > 0 { // /about?from=about looks as if it were handing on a setting, but has the links of /about
		names := slices.Collect(maps.Keys(d.constants))
		add(fmt.Sprint(d.constants), withoutCounters(mask(body, names...)), stripNames(url, append(names, d.uniform...)...))
	}
	if d.uniform != nil {
		add("loose", withoutCounters(body), stripNames(url, d.uniform...))
	}
	if d.sessions != nil {
		add("any", nil, stripNames(url, d.sessions...))
	}
	return keys
}

// ignorable returns the parameters of url that do not make its page new if the content is the same: those that the
// page decorates its own links with, and the site-wide ones that have not proved to choose the content.
func (c *copies) ignorable(url string, decorations, siteWide []string) (names []string) {
	host := weburl.Host(url)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range decorations {
		c.param(host, name).decorates = true
	}
	c.markSiteWide(host, decorations...)
	c.markSiteWide(host, siteWide...)
	for name := range params(url) {
		if p := c.param(host, name); slices.Contains(decorations, name) || p.siteWide && p.own <= p.same {
			names = append(names, name)
		}
	}
	return names
}

// original returns the first page that this process has seen with a key.
func (c *copies) original(key uint64, page original) *original {
	c.mu.Lock()
	defer c.mu.Unlock()
	first, ok := c.originals.Get(key)
	if !ok {
		first = &page
		c.originals.Add(key, first)
	}
	return first
}

func (c *copies) noteCopy(req *spider.Request, url string, first *original) []string {
	names := differences(url, first.url)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range names {
		if !slices.Contains(first.copied, name) {
			first.copied = append(first.copied, name)
			p := c.param(weburl.Host(url), name)
			if p.same++; p.isIdle() {
				c.anyIdle.Store(true)
			}
		}
	}
	key := pageKey(req, stripNames(url, append(c.idle(url), names...)...))
	t, _ := c.tallies.Get(key)
	c.tallies.Add(key, tally{t.pages, t.copies + 1})
	return names
}

func (c *copies) noteNew(req *spider.Request, url string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := pageKey(req, stripNames(url, c.idle(url)...))
	t, _ := c.tallies.Get(key)
	c.tallies.Add(key, tally{t.pages + 1, t.copies})
	for name, value := range params(url) {
		rest := url
		if !isToken(value) { // a session ID beside it would hide that the other parameters are the same
			rest = stripTokens(url)
		}
		key := pageKey(req, stripNames(rest, name)) + keyOf(name)
		n, _ := c.variants.Get(key)
		if c.variants.Add(key, n+1); n == 1 {
			c.param(weburl.Host(url), name).own++
		}
	}
}

// differences returns the sorted names of the parameters that two URLs do not share.
func differences(a, b string) (names []string) {
	for _, pair := range [][2]string{{a, b}, {b, a}} {
		for name, value := range params(pair[0]) {
			if stripped := weburl.StripParams(pair[1], func(n, v string) bool { return n == name && v == value }); stripped == pair[1] {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
