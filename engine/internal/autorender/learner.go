// Package autorender learns, for each kind of URL, which pages can do without a browser.
//
// A page is static if its callback gives the same output with and without one. Once a few pages of a kind have proved
// static, another goes unrendered if it looks like them: it has no script and no empty element that none of them had,
// and lacks no element that all of them had. Some are rendered all the same, as spot checks.
package autorender

import (
	"maps"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
)

const (
	proofs    = 3  // static pages before a kind's others are taken on trust
	spotCheck = 25 // one in so many of those is rendered

	// The bounds on memory. What is forgotten only costs renderings.
	maxKinds   = 512
	maxSigns   = 1 << 14 // in each set of a kind
	maxDynamic = 16
)

// A Learner is safe for concurrent use.
type Learner struct {
	mu    sync.Mutex
	kinds *lru.Cache[string, *kind]
}

// A kind is what is known of the pages of one kind of URL.
type kind struct {
	static   int // pages that have proved so
	harmless set // the suspects of any of them
	usual    set // the elements of all of them
	links    set // given by its rendered pages

	dynamic []shape // the latest pages that needed the browser
	settled bool    // one of those looks static, so every page is rendered
	trusted int     // pages that looked static
}

// New returns a learner that knows nothing.
func New() *Learner {
	kinds, _ := lru.New[string, *kind](maxKinds) // fails only for a size below 1
	return &Learner{kinds: kinds}
}

// Skips reports whether a downloaded page is to go without the browser.
func (l *Learner) Skips(req *spider.Request, res *spider.Response, how spider.Render) bool {
	if l.IsSettled(req) {
		return false
	}
	page := shapeOf(res.Source())
	if !page.isActive && len(how.Steps) == 0 {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	k := l.kindOf(req)
	if k.static < proofs || !k.looksStatic(page) {
		return false
	}
	k.trusted++
	return k.trusted%spotCheck != 0
}

// IsSettled reports whether every page of req's kind is rendered, so that there is nothing left to learn.
func (l *Learner) IsSettled(req *spider.Request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.kindOf(req).settled
}

// Learn takes the results of a page with and without the browser. It reports whether they show that pages of its kind
// may have gone without by mistake.
func (l *Learner) Learn(plain *spider.Response, with, without Result) (misjudged bool) {
	page := shapeOf(plain.Source())
	l.mu.Lock()
	defer l.mu.Unlock()
	k := l.kindOf(plain.Request)
	if k.settled {
		return false
	}
	isStatic := with.equals(without, k.links)
	switch {
	case isStatic:
		k.addStatic(page)
	case len(k.links) == 0 && slices.Equal(with.items, without.items): // the next will show if every page gains those links
	default:
		k.dynamic = append(k.dynamic[max(len(k.dynamic)-maxDynamic+1, 0):], page)
	}
	k.links.add(with.links)
	k.settled = slices.ContainsFunc(k.dynamic, k.looksStatic)
	return k.settled && k.trusted > 0 && !isStatic
}

func (k *kind) addStatic(page shape) {
	if k.static++; k.static == 1 {
		k.usual = page.elements
	}
	maps.DeleteFunc(k.usual, func(s sign, _ struct{}) bool { return !page.elements.has(s) })
	k.harmless.add(page.suspects)
}

func (k *kind) looksStatic(page shape) bool {
	return k.static > 0 && k.harmless.hasAll(page.suspects) && page.elements.hasAll(k.usual)
}

func (l *Learner) kindOf(req *spider.Request) *kind {
	name := kindName(req)
	k, ok := l.kinds.Get(name)
	if !ok {
		k = &kind{harmless: set{}, links: set{}}
		l.kinds.Add(name, k)
	}
	return k
}

// kindName is the same for requests with one callback and host, and paths of one depth in one top folder.
func kindName(req *spider.Request) string {
	path, _, _ := strings.Cut(weburl.Split(req.URL).Target, "?")
	folder, rest, isFolder := strings.Cut(strings.Trim(path, "/"), "/")
	if !isFolder {
		folder = ""
	}
	depth := strings.Repeat("/", strings.Count(rest, "/"))
	return req.Trail.Kind + " " + weburl.Host(req.URL) + "/" + withoutDigits(folder) + depth
}
