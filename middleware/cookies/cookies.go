// Package cookies keeps a jar for each session, by RFC 6265bis, and has the middleware that uses them.
//
// Unlike [net/http/cookiejar] it sends back every value byte for byte, is bounded, and can be stored with a job.
// SameSite is only kept for browsers: each request of the crawl counts as one that a person typed.
//
// A site keeps 180 cookies in each session. All jars together hold 64 MiB, beyond which the longest unused site loses
// its own.
package cookies

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// Jars holds the cookies of all sessions. It is safe for concurrent use.
type Jars struct {
	bytes   atomic.Int64
	mu      sync.Mutex
	buckets *simplelru.LRU[bucket, []*cookie]
	changed map[identity]*cookie

	unmerged *lru.Cache[uint64, struct{}] // digests of the cookies that responses gave to a browser
}

// New returns empty jars.
func New() *Jars {
	j := new(Jars)
	// These fail only for a size below 1.
	j.buckets, _ = simplelru.NewLRU[bucket, []*cookie](math.MaxInt, nil)
	j.unmerged, _ = lru.New[uint64, struct{}](maxUnmerged)
	return j
}

// Middleware sends each request the cookies of its session, and stores those of the response. Cookies in the
// request's own header are sent too, in place of any by the same name.
func (j *Jars) Middleware(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (res *spider.Response, err error) {
		sent, visitor := j.choose(ctx, req)
		if visitor != nil {
			visitor.Own = req.Header["Cookie"]
			ctx = hint.WithVisitor(ctx, visitor)
		}
		if len(sent) > 0 {
			header := make(http.Header, len(req.Header)+1)
			maps.Copy(header, req.Header)
			header["Cookie"] = []string{headerValue(visitor.Own, sent)}
			res, err = next.WithHeader(ctx, req, header)
		} else {
			res, err = next(ctx, req)
		}
		if res != nil {
			j.receive(ctx, req, res)
		}
		if visitor != nil && visitor.NewForm != 0 {
			j.noteForm(req.Session, req.URL, visitor.NewForm)
		}
		return res, err
	}
}

// choose returns a request's cookies and their origins. Most requests of most crawls have neither, and are no form.
func (j *Jars) choose(ctx context.Context, req *spider.Request) ([]*cookie, *hint.Visitor) {
	page, inBrowser := hint.PageRequestOf(ctx)
	if j.bytes.Load() == 0 && !inBrowser && req.Method == "" && !hint.CacheOf(ctx).LogIn {
		return nil, nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	cookies := j.matching(req.Session, req.URL)
	if inBrowser {
		cookies = j.ofBrowser(page.Cookie, cookies)
	}
	return cookies, visitorOf(cookies)
}

func (j *Jars) receive(ctx context.Context, req *spider.Request, res *spider.Response) {
	lines := res.Header["Set-Cookie"]
	if len(lines) == 0 {
		return
	}
	// A server's clock may be wrong, and a replayed cookie is to last as long again as it did. A lag within
	// the rounding of Date is none, or each repeat of a cookie would be a change to store.
	var lag time.Duration
	if date, err := http.ParseTime(res.Header.Get("Date")); err == nil && time.Since(date).Abs() > 2*time.Second {
		lag = time.Since(date)
	}
	by := fromResponse
	if res.Status >= http.StatusBadRequest || hint.CacheOf(ctx).LogIn {
		by = unrecorded
	}
	from := placeOf(req.URL)
	_, inBrowser := hint.PageRequestOf(ctx)
	for _, line := range lines {
		switch c, ok := parse(line, time.Now(), lag); {
		case ok && !inBrowser:
			c.source = by
			_ = j.set(req.Session, c, from) // a browser, too, ignores what it may not keep
		case ok && by == fromResponse:
			j.unmerged.Add(hint.Digest(c.name, c.value), struct{}{})
		}
	}
}

func headerValue(own []string, cookies []*cookie) string {
	var line strings.Builder
	line.WriteString(strings.TrimRight(strings.Join(own, "; "), "; "))
	var taken []string
	if line.Len() > 0 {
		for pair := range strings.SplitSeq(line.String(), ";") {
			name, _, _ := strings.Cut(pair, "=")
			taken = append(taken, trim(name))
		}
	}
	for _, c := range cookies {
		if slices.Contains(taken, c.name) {
			continue
		}
		if line.Len() > 0 {
			line.WriteString("; ")
		}
		if c.name != "" {
			line.WriteString(c.name)
			line.WriteByte('=')
		}
		line.WriteString(c.value)
	}
	return line.String()
}

// Jar returns the jar of a session. The default session's name is empty.
func (j *Jars) Jar(session string) spider.Jar { return jar{j, session} }

type jar struct {
	jars    *Jars
	session string
}

func (j jar) Cookies(url string) (cookies []*http.Cookie) {
	url, err := weburl.Typed(url)
	if err != nil {
		return nil
	}
	j.jars.mu.Lock()
	defer j.jars.mu.Unlock()
	for _, c := range j.jars.matching(j.session, url) {
		cookies = append(cookies, c.export())
	}
	return cookies
}

func (j jar) SetCookies(url string, cookies ...*http.Cookie) error {
	return j.setAll(url, cookies, func(*cookie) source { return fromUser })
}

func (j jar) setAll(url string, cookies []*http.Cookie, sourceOf func(*cookie) source) error {
	url, err := weburl.Typed(url)
	if err != nil {
		return fmt.Errorf("set cookies: %w", err)
	}
	var failures []error
	for _, given := range cookies {
		c, err := convert(given, time.Now())
		if err == nil {
			c.source = sourceOf(c)
			err = j.jars.set(j.session, c, placeOf(url))
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("cookie %q: %w", given.Name, err))
		}
	}
	return errors.Join(failures...)
}

func convert(given *http.Cookie, now time.Time) (*cookie, error) {
	c := &cookie{value: given.Value, secure: given.Secure, httpOnly: given.HttpOnly, expires: given.Expires}
	c.created, c.changed, c.sameSite = now, now, given.SameSite
	c.name, c.path, c.domain = given.Name, given.Path, strings.ToLower(strings.TrimPrefix(given.Domain, "."))
	if given.Quoted {
		c.value = `"` + c.value + `"`
	}
	if given.MaxAge != 0 {
		c.expires = now.Add(time.Duration(max(-1, min(given.MaxAge, int(maxAge/time.Second)))) * time.Second)
	}
	switch pair := c.name + c.value; {
	case hasControl(pair) || strings.Contains(pair, ";") || strings.Contains(c.name, "="):
		return nil, errors.New("it has a semicolon, a control character or = in its name; encode it as the site does")
	case pair == "" || len(pair) > maxPair:
		return nil, fmt.Errorf("its name and value must have 1 to %d bytes", maxPair)
	}
	return c, nil
}
