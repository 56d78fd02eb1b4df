// Package cookies keeps a jar for each session, by RFC 6265bis, and has the middleware that uses them.
//
// Unlike [net/http/cookiejar] it sends back every value byte for byte, is bounded, and can be stored with a job.
// SameSite is ignored: each request counts as one that a person typed.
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
	shelves *simplelru.LRU[shelf, []*cookie]
	changed map[identity]*cookie
}

// New returns empty jars.
func New() *Jars {
	shelves, _ := simplelru.NewLRU[shelf, []*cookie](math.MaxInt, nil) // fails only for a size below 1
	return &Jars{shelves: shelves}
}

// Middleware sends each request the cookies of its session, and stores those of the response. Cookies in the
// request's own header are sent too, in place of any by the same name.
func (j *Jars) Middleware(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (res *spider.Response, err error) {
		sent, visitor := j.matching(req.Session, req.URL)
		if len(sent) > 0 {
			visitor.Own = req.Header["Cookie"]
			header := make(http.Header, len(req.Header)+1)
			maps.Copy(header, req.Header)
			header["Cookie"] = []string{headerValue(visitor.Own, sent)}
			res, err = next.WithHeader(hint.WithVisitor(ctx, visitor), req, header)
		} else {
			res, err = next(ctx, req)
		}
		if res == nil {
			return nil, err
		}
		j.receive(ctx, req, res)
		if len(sent) > 0 {
			j.answered(sent)
		}
		if account := accountOf(req.Body); account != 0 {
			j.loggedIn(req.Session, req.URL, login{account, hint.Fresh(ctx)})
		}
		return res, err
	}
}

func (j *Jars) receive(ctx context.Context, req *spider.Request, res *spider.Response) {
	lines := res.Header["Set-Cookie"]
	if len(lines) == 0 {
		return
	}
	from, age := placeOf(req.URL), time.Duration(0)
	if res.Cached { // its cookies last as long again as they did then
		if date, err := http.ParseTime(res.Header.Get("Date")); err == nil {
			age = time.Since(date)
		}
	}
	for _, line := range lines {
		if c, ok := parse(line, time.Now(), age); ok {
			c.source = sourceOf(ctx, req, res, c)
			_ = j.set(req.Session, c, from) // a browser, too, ignores what it may not keep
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

// Cookies gives a Domain only to those that go to subdomains too, so that SetCookies takes them back unchanged.
func (j jar) Cookies(url string) (cookies []*http.Cookie) {
	url, err := weburl.Typed(url)
	if err != nil {
		return nil
	}
	found, _ := j.jars.matching(j.session, url)
	for _, c := range found {
		out := &http.Cookie{
			Name: c.name, Value: c.value, Path: c.path, Expires: c.expires, Secure: c.secure, HttpOnly: c.httpOnly,
		}
		if !c.hostOnly {
			out.Domain = c.domain
		}
		cookies = append(cookies, out)
	}
	return cookies
}

func (j jar) SetCookies(url string, cookies ...*http.Cookie) error {
	return j.setAll(fromUser, url, cookies)
}

// SetByScript is SetCookies for package render.
func (j jar) SetByScript(url string, cookies ...*http.Cookie) error {
	return j.setAll(routine, url, cookies)
}

func (j jar) setAll(from source, url string, cookies []*http.Cookie) error {
	url, err := weburl.Typed(url)
	if err != nil {
		return fmt.Errorf("set cookies: %w", err)
	}
	var failures []error
	for _, given := range cookies {
		c, err := convert(given, time.Now())
		if err == nil {
			c.source = from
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
	c.created, c.changed = now, now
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
