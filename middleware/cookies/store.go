package cookies

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

const (
	maxPerSite = 180      // as in browsers
	maxBytes   = 64 << 20 // for all sessions together
)

// A bucket is where the cookies of one site in one session are kept, in the order in which they are sent.
type bucket struct{ session, site string }

func (c *cookie) bucket() bucket { return bucket{c.session, siteOf(c.domain)} }

// matching returns the cookies for a request to url. The lock is held.
func (j *Jars) matching(session, url string) []*cookie {
	p, now := placeOf(url), time.Now()
	cookies, _ := j.buckets.Get(bucket{session, siteOf(p.host)})
	found := make([]*cookie, 0, len(cookies))
	for _, c := range cookies {
		if c.goesTo(p) && !c.expired(now) {
			found = append(found, c)
		}
	}
	return found
}

// set stores a cookie that comes from p.
func (j *Jars) set(session string, c *cookie, p place) error {
	c.session = session
	if err := c.settle(p); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if cookies, _ := j.buckets.Peek(c.bucket()); !p.secure {
		now := time.Now()
		if slices.ContainsFunc(cookies, func(old *cookie) bool { return c.shadows(old) && !old.expired(now) }) {
			return errors.New("only an https URL may replace a secure cookie")
		}
	}
	if j.put(c) {
		j.note(c.identity, c)
	}
	return nil
}

// put stores c, or deletes its like if it has expired, and reports whether that changed anything. The lock is held.
func (j *Jars) put(c *cookie) bool {
	key, now := c.bucket(), time.Now()
	cookies, _ := j.buckets.Get(key)
	old := slices.IndexFunc(cookies, func(old *cookie) bool { return old.identity == c.identity })
	if old < 0 {
		c.inherit(nil)
	} else {
		c.inherit(cookies[old])
		if !cookies[old].expired(now) {
			c.created = cookies[old].created
		}
		if c.same(cookies[old]) && (c.source != fromStore || c.origin == cookies[old].origin) {
			return false
		}
		j.bytes.Add(-int64(cookies[old].size()))
		cookies = slices.Delete(cookies, old, old+1)
	}
	if !c.expired(now) {
		cookies = j.makeRoom(cookies, now)
		at := slices.IndexFunc(cookies, func(other *cookie) bool { return sendOrder(c, other) < 0 })
		if at < 0 {
			at = len(cookies)
		}
		cookies = slices.Insert(cookies, at, c)
		j.bytes.Add(int64(c.size()))
	}
	if len(cookies) == 0 {
		j.buckets.Remove(key)
		return old >= 0
	}
	j.buckets.Add(key, cookies)
	for j.bytes.Load() > maxBytes {
		_, unused, _ := j.buckets.RemoveOldest()
		for _, c := range unused {
			j.evict(c)
		}
	}
	return old >= 0 || !c.expired(now)
}

func sendOrder(a, b *cookie) int {
	return cmp.Or(len(b.path)-len(a.path), a.created.Compare(b.created))
}

// makeRoom on a full bucket spares the cookies that look like a log-in, however old they are.
func (j *Jars) makeRoom(cookies []*cookie, now time.Time) []*cookie {
	if len(cookies) < maxPerSite {
		return cookies
	}
	worth := func(c *cookie) int {
		switch {
		case c.expired(now):
			return 0
		case c.secure || c.httpOnly:
			return 2
		}
		return 1
	}
	least := slices.MinFunc(cookies, func(a, b *cookie) int {
		return cmp.Or(worth(a)-worth(b), a.created.Compare(b.created))
	})
	j.evict(least)
	return slices.DeleteFunc(cookies, func(c *cookie) bool { return c == least })
}

func (j *Jars) evict(c *cookie) {
	j.bytes.Add(-int64(c.size()))
	j.note(c.identity, nil)
}

// Template returns a function that gives a session the cookies that this one has now.
func (j *Jars) Template(session string) (fill func(other string)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var kept []cookie
	for _, cookies := range j.buckets.Values() {
		for _, c := range cookies {
			if c.session == session {
				kept = append(kept, *c)
			}
		}
	}
	return func(other string) {
		j.mu.Lock()
		defer j.mu.Unlock()
		for _, c := range kept {
			if c.session, c.source = other, fromStore; j.put(&c) {
				j.note(c.identity, &c)
			}
		}
	}
}
