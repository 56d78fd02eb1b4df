package cache

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// A query is the state of one request's look-up and download.
type query struct {
	hint.Cache
	req     *spider.Request
	visitor *hint.Visitor
	key     key
	form    bool

	before   traffic // as it was when the download began
	replaces int     // the copy that find has taken, or -1

	awaitsForm bool // offline, there is a copy from after a form that this run has not yet sent
}

func (c *Cache) queryOf(ctx context.Context, req *spider.Request) *query {
	q := &query{Cache: hint.CacheOf(ctx), req: req, visitor: hint.VisitorOf(ctx), replaces: -1}
	if q.visitor == nil {
		q.visitor = &hint.Visitor{Own: req.Header["Cookie"]}
	}
	q.key = keyOf(req, q.visitor.Own, q.visitor.Given)
	q.form = q.LogIn || !slices.Contains([]string{"", http.MethodGet, http.MethodHead, http.MethodOptions}, req.Method)
	if _, inBrowser := hint.PageRequestOf(ctx); inBrowser {
		// What scripts post, such as beacons, differs in each run.
		q.form = q.form && strings.HasPrefix(req.Header.Get("Accept"), "text/html")
	} else if req.AllowDuplicate || req.Trail.Kind == "" { // the latter is spider.Fetch
		q.Next = true // the spider asks again because it expects another answer
	}
	return q
}

func (q *query) target() target { return target{q.req.Session, strings.Clone(weburl.Host(q.req.URL))} }

// A usage is which copies of a request this run has replayed or stored.
type usage struct {
	taken []bool
	last  int
}

func (c *Cache) usageOf(k key) usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return usage{slices.Clone(c.used[k.id()].taken), c.used[k.id()].last}
}

func (u usage) has(n int) bool { return n < len(u.taken) && u.taken[n] }

// take reports whether a copy was still free.
func (c *Cache) take(k key, n int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	u := c.used[k.id()]
	if u.has(n) {
		return false
	}
	u.taken = append(u.taken, make([]bool, max(n+1-len(u.taken), 0))...)
	u.taken[n], u.last = true, n
	c.used[k.id()] = u
	return true
}

// find returns the copy to answer with, or nil.
func (c *Cache) find(q *query) *entry {
	fits := func(e *entry) bool { return c.fits(q, e) }
	if c.config.Mode == Revalidate { // the server will judge
		return c.first(q, func(*entry) bool { return true })
	}
	e := c.first(q, fits)
	if e == nil {
		e = c.findVersion1(q)
	}
	if e == nil && c.config.Mode == Offline {
		e = c.first(q, func(e *entry) bool { return c.fitsInAnotherOrder(q, e) })
	}
	return e
}

// first takes the first acceptable copy that this run has not used. How often a page is reached by a redirect or
// loaded by a browser is chance, so such a request makes do with the last copy again.
func (c *Cache) first(q *query, acceptable func(*entry) bool) *entry {
	usable := func(e *entry) bool {
		return e != nil && e.Run != c.run && e.answers(q.req) && acceptable(e)
	}
	used := c.usageOf(q.key)
	for n := 0; ; n++ {
		if used.has(n) {
			continue
		}
		e := c.folder.read(q.key, q.key.name(n))
		if e == nil {
			break
		}
		if usable(e) && c.take(q.key, n) {
			q.replaces = n
			return e
		}
		e.close()
	}
	if used = c.usageOf(q.key); q.Next || used.taken == nil {
		return nil
	}
	e := c.folder.read(q.key, q.key.name(used.last))
	if !usable(e) {
		e.close()
		return nil
	}
	return e
}

// write stores e as a further copy. A revalidated copy is replaced, and so is the one that a retry did not like.
func (c *Cache) write(q *query, e *entry) error {
	e.Run, e.Session = c.run, c.sessionOf(q, e.header)
	c.noteCookies(e)
	used := c.usageOf(q.key)
	if q.req.Trail.Tries > 0 {
		old := c.folder.read(q.key, q.key.name(used.last))
		if old.close(); old != nil && c.fits(q, old) {
			c.take(q.key, used.last)
			q.replaces = used.last
		}
	}
	for n := 0; q.replaces < 0; n++ {
		if used.has(n) {
			continue
		}
		old := c.folder.read(q.key, q.key.name(n))
		if old.close(); old == nil && c.take(q.key, n) {
			q.replaces = n
		}
	}
	return c.folder.write(q.key, q.key.name(q.replaces), e)
}

// noteReplay updates the session's cookies and form as the download of e did.
func (c *Cache) noteReplay(q *query, e *entry) {
	c.noteCookies(e)
	c.replayed.Store(time.Now().UnixNano())
	if q.form && e.Run == 0 {
		q.visitor.NewForm = accountOf(q.req.Body)
	} else if q.form {
		q.visitor.NewForm = e.Run
	}
	if q.Stored == nil || c.config.Mode == Offline {
		return
	}
	if date := e.downloaded(); date.Before(*q.Stored) {
		*q.Stored = date
	}
}
