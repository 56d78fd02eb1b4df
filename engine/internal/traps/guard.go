// Package traps lets a crawl that follows every link come to an end. It skips the copies of a page that session IDs and
// tracking parameters make, cuts off path loops, calendars and filters, and keeps away from log-out links.
//
// Losing a real page is worse than crawling a trap for a while. So a URL's looks only raise a suspicion, and the
// pages' content decides. What is learnt is held in caches of a fixed size, and forgetting it only costs downloads.
//
// A job stores which pages it has had, so no copy gets through after a resume or on another worker. But each process
// counts for itself towards a cut-off. Pages over 4 MiB are not examined.
package traps

import (
	"fmt"
	"hash/maphash"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

// The reasons for a skip. A job stores them.
const (
	SkipTrap   = "trap: " // and the pattern
	SkipLogout = "log-out link"
	skipCopy   = "duplicate"
)

const (
	cacheSize  = 1 << 16
	maxReasons = 50 // that name a pattern or a parameter
)

// Options say what kind of crawl a [Guard] serves.
type Options struct {
	StartURLs    []string
	AlwaysFollow []string // regular expressions for the URLs to leave alone
	LoggedIn     bool
	DepthFirst   bool // so the guard has to lower the priority of suspects, or they would go first
}

// A Guard watches one crawl. It is safe for concurrent use.
type Guard struct {
	exempt     []*regexp.Regexp
	depthFirst bool
	loggedIn   atomic.Bool
	copies     *copies

	mu      sync.Mutex
	seen    cache[struct{}] // words, lines, links and active years, each under its pattern or host
	barren  cache[int]      // by pattern, the suspects in a row that showed nothing new
	reasons map[string]bool
}

// New checks the options.
func New(options Options) (*Guard, error) {
	g := &Guard{
		depthFirst: options.DepthFirst, copies: newCopies(options.StartURLs),
		seen: newCache[struct{}](4 * cacheSize), barren: newCache[int](cacheSize), reasons: map[string]bool{},
	}
	g.loggedIn.Store(options.LoggedIn)
	for _, pattern := range options.AlwaysFollow {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("always follow %q: %w", pattern, err)
		}
		g.exempt = append(g.exempt, compiled)
	}
	return g, nil
}

// exempts reports whether the user has asked for the request: as a start request, by a pattern, or by its options.
func (g *Guard) exempts(req *spider.Request) bool {
	return req.Trail.Depth == 0 || req.AllowDuplicate || req.Key != "" ||
		slices.ContainsFunc(g.exempt, func(pattern *regexp.Regexp) bool { return weburl.Matches(pattern, req.URL) })
}

// Check returns the reason, if any, not to download a request. A queued one is checked again when its turn comes,
// since most of a trap is queued before it is known.
func (g *Guard) Check(req *spider.Request) (skip string) {
	if req.Method == http.MethodPost { // as a log-in form is
		g.loggedIn.Store(true)
	}
	if g.loggedIn.Load() && isLogoutURL(req.URL) {
		skip = SkipLogout
	} else if trap := req.Trail.Trap; trap != "" && g.isSpent(trap) {
		skip = g.reason(SkipTrap+trap, SkipTrap+"others")
	} else if names := g.copies.foresee(req); names != nil {
		skip = g.copyReason(names)
	}
	if skip != "" && g.exempts(req) {
		return ""
	}
	return skip
}

// A Claim gives a key to the first request of the job that asks, and reports whether that is the present one.
type Claim func(key string) (bool, error)

// Admit returns the reason, if any, why a response is not to go to its callback.
func (g *Guard) Admit(res *spider.Response, claim Claim) (skip string, err error) {
	if !isPage(res) {
		return "", nil
	}
	isCopy, names, err := g.copies.judge(&page{res: res}, claim)
	if !isCopy || g.exempts(res.Request) {
		return "", err
	}
	return g.copyReason(names), nil
}

// Links skips the links of a page that lead further into a trap, and marks those that may.
func (g *Guard) Links(
	res *spider.Response, outputs iter.Seq2[spider.Output, error], claim Claim,
) iter.Seq2[spider.Output, error] {
	if res.Body == nil || len(res.Body) > maxBody || !res.IsHTML() || isOutsize(res.URL) {
		return outputs
	}
	return func(yield func(spider.Output, error) bool) {
		p := g.open(res)
		wasWatched := g.copies.watches(p.host)
		for out, err := range outputs {
			if out.Request != nil && out.Skip == "" && !isOutsize(out.Request.URL) {
				out.Skip = g.screen(p, out.Request)
			}
			if !yield(out, err) {
				return
			}
		}
		if !wasWatched && isPage(res) && g.copies.watches(p.host) { // its own links are the first with a session ID
			if _, _, err := g.copies.judge(p, claim); err != nil {
				yield(spider.Output{}, err)
			}
		}
	}
}

// open takes note of whether a page of a suspect pattern shows anything new, whichever of its links are followed.
func (g *Guard) open(res *spider.Response) *page {
	p := &page{res: res, host: weburl.Host(res.URL)}
	p.path, p.query = splitTarget(res.URL)
	g.openCalendar(p)
	if trap := res.Request.Trail.Trap; trap != "" && g.isBarren(p, trap) {
		g.mu.Lock()
		defer g.mu.Unlock()
		n, _ := g.barren.Get(keyOf(trap))
		g.barren.Add(keyOf(trap), n+1)
	}
	return p
}

func (g *Guard) screen(p *page, req *spider.Request) (skip string) {
	g.copies.observe(req)
	if g.loggedIn.Load() && p.labelsAsLogout(req.URL) && !g.exempts(req) {
		return SkipLogout
	}
	if link := weburl.Split(req.URL); req.Method == "" && link.Host == p.host {
		if trap := g.suspect(p, req, link.Target); trap != "" && !g.exempts(req) {
			return g.reason(SkipTrap+trap, SkipTrap+"others")
		}
	}
	return g.Check(req)
}

// suspect marks a link that may continue a trap. It returns the pattern if the link is to be cut off at once.
func (g *Guard) suspect(p *page, req *spider.Request, target string) (trap string) {
	if trap := g.beyondCalendar(p, req); trap != "" {
		return trap
	}
	path, query, _ := strings.Cut(target, "?")
	if queryLoops(p.query, query) {
		return kindLoop + p.host + shape(path) + "?*"
	}
	trap, steps := g.pathTrap(p, path)
	if trap == "" {
		trap, steps = g.filterTrap(p, path, query)
	}
	if trap != "" && g.isBarren(p, trap) {
		req.Trail.Trap = trap
		g.postpone(req, steps)
	}
	return ""
}

func (g *Guard) postpone(req *spider.Request, steps int) {
	if g.depthFirst {
		req.Priority -= steps
	}
}

// The kinds of trap, which begin their patterns.
const (
	kindLoop     = "path loop "
	kindFilters  = "filters "
	kindCalendar = "calendar "
)

// How many suspects in a row may show nothing new. Among filters, a rare combination may still hold a new product.
const (
	loopPatience   = 50
	filterPatience = 500
)

func (g *Guard) isSpent(trap string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	n, _ := g.barren.Get(keyOf(trap))
	return n >= filterPatience || n >= loopPatience && strings.HasPrefix(trap, kindLoop)
}

// isBarren reports whether all of a page's content was on earlier pages of a pattern, and it is not the end of a tree.
func (g *Guard) isBarren(p *page, trap string) bool {
	barren, known := p.barren[trap]
	if known {
		return barren
	}
	if barren = !g.learn(trap, p.content(g.knows(trap, addsUp))) && !p.endsTree(); !barren {
		g.mu.Lock()
		g.barren.Remove(keyOf(trap))
		g.mu.Unlock()
	}
	if p.barren == nil {
		p.barren = map[string]bool{}
	}
	p.barren[trap] = barren
	return barren
}

// learn remembers texts under a topic, and reports whether any was new.
func (g *Guard) learn(topic string, texts []string) (news bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, text := range texts {
		key := keyOf(topic, text)
		if _, known := g.seen.Get(key); !known {
			g.seen.Add(key, struct{}{})
			news = true
		}
	}
	return news
}

func (g *Guard) knows(topic, text string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, known := g.seen.Get(keyOf(topic, text))
	return known
}

func (g *Guard) copyReason(names []string) string {
	if names == nil {
		return skipCopy
	}
	return g.reason(skipCopy+" but for ?"+strings.Join(names, "&"), skipCopy)
}

// reason keeps the number of a job's counters small.
func (g *Guard) reason(detailed, plain string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.reasons[detailed] && len(g.reasons) >= maxReasons {
		return plain
	}
	g.reasons[detailed] = true
	return detailed
}

// A cache holds values under the hashes of their keys, and drops the least recently used.
type cache[V any] = *simplelru.LRU[uint64, V]

func newCache[V any](size int) cache[V] {
	c, _ := simplelru.NewLRU[uint64, V](size, nil) // fails only for a size below 1
	return c
}

var seed = maphash.MakeSeed()

func keyOf(parts ...string) (key uint64) {
	for _, part := range parts {
		key = 31*key + maphash.String(seed, part)
	}
	return key
}
