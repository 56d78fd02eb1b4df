package cache

import (
	"iter"
	"net/http"
	"strings"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/middleware/internal/hint"
)

// A session is the state in which a copy was downloaded. The copy answers a request in the same state. What concurrent
// downloads did to the state has no order, so any of its outcomes counts as the same.
type session struct {
	Cookies   map[string]cookie `json:"cookies,omitempty"` // that the site had given, or gave with this copy
	UserAgent string            `json:"userAgent,omitempty"`

	// Form is the run that downloaded the session's last form for the site. After a form that is downloaded, and so
	// may be another log-in, no earlier run's copy fits.
	Form uint64 `json:"form,omitempty"`
	// DuringForm says that a form was under way, so that the copy may as well have come after it.
	DuringForm bool `json:"duringForm,omitempty"`
	// Raced says that the copy set a cookie while another download from its host was under way.
	Raced bool `json:"raced,omitempty"`
}

// A cookie is the values of one name that fit a copy.
type cookie struct {
	Sent     uint64 `json:"sent,omitempty"`     // this digest of name and value, or no value if 0
	Replaced bool   `json:"replaced,omitempty"` // any, since the copy replaces it
	AnyOf    uint64 `json:"anyOf,omitempty"`    // any that this run was given in a race
	Optional bool   `json:"optional,omitempty"` // none, since several requests raced to be given the first
}

// An issuer is the run that was given a cookie's value. anyOf is the same if that was in a race.
type issuer struct{ run, anyOf uint64 }

// traffic counts one session's downloads from one host, to tell which of them overlap.
type (
	traffic struct {
		begun, ended, formsBegun, formsEnded int
		firsts                               map[string]int // by a cookie's name, the racing requests that lacked it and got it
	}
	target struct{ session, host string }
)

func (c *Cache) beginDownload(q *query) (end func()) {
	forms := 0
	if q.form {
		forms, q.visitor.NewForm = 1, c.run
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.traffic[q.target()]
	if t == nil {
		t = &traffic{firsts: map[string]int{}}
		c.traffic[q.target()] = t
	}
	q.before = *t
	t.begun, t.formsBegun = t.begun+1, t.formsBegun+forms
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		t.ended, t.formsEnded = t.ended+1, t.formsEnded+forms
	}
}

// setCookies yields the name and digest of each cookie that a response sets.
func setCookies(header http.Header) iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		for _, line := range header["Set-Cookie"] {
			pair, _, _ := strings.Cut(line, ";")
			name, value, _ := strings.Cut(pair, "=")
			if name = strings.Trim(name, " \t"); !yield(name, hint.Digest(name, strings.Trim(value, " \t"))) {
				return
			}
		}
	}
}

func (c *Cache) noteCookies(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, digest := range setCookies(e.header) {
		switch was := e.Session.Cookies[name]; {
		case was.Sent == digest:
		case e.Session.Raced:
			c.issuers[digest] = issuer{e.Run, e.Run}
		default:
			c.issuers[digest] = issuer{run: e.Run}
		}
	}
}

// cookiesOf returns the cookies of the site's that a request carries, or nil. The lock is held.
func (c *Cache) cookiesOf(q *query) (cookies map[string]cookie) {
	if len(q.visitor.Issued) > 0 {
		cookies = make(map[string]cookie, len(q.visitor.Issued))
	}
	for _, sent := range q.visitor.Issued {
		digest := cookies[sent.Name].Sent + sent.Digest // several paths may have the name
		cookies[sent.Name] = cookie{Sent: digest, AnyOf: c.issuers[digest].anyOf}
	}
	return cookies
}

func (c *Cache) sessionOf(q *query, response http.Header) session {
	c.mu.Lock()
	defer c.mu.Unlock()
	cookies, now := c.cookiesOf(q), c.traffic[q.target()]
	raced := response["Set-Cookie"] != nil && now.begun > q.before.ended+1
	for name, sent := range cookies {
		sent.Optional = sent.AnyOf == c.run && now.firsts[name] > 1
		cookies[name] = sent
	}
	for name, digest := range setCookies(response) {
		if cookies == nil {
			cookies = map[string]cookie{}
		}
		if was := cookies[name]; was.Sent == 0 {
			if cookies[name] = (cookie{AnyOf: c.run}); raced {
				now.firsts[name]++
			}
		} else if was.Sent != digest {
			cookies[name] = cookie{Sent: was.Sent, Replaced: true}
		}
	}
	return session{
		Cookies: cookies, UserAgent: c.config.UserAgent, Form: q.visitor.Form,
		DuringForm: now.formsBegun > q.before.formsEnded, Raced: raced,
	}
}

// differing returns the digest of each cookie in which a request differs from that of e: 0 for one that it lacks.
func (c *Cache) differing(q *query, e *entry) (digests []uint64) {
	if running.IsPooled(q.req.Session) { // any of them may get any page
		return nil
	}
	c.mu.Lock()
	now := c.cookiesOf(q)
	c.mu.Unlock()
	for name, then := range e.Session.Cookies {
		sent := now[name]
		alike := sent.Sent == then.Sent || then.AnyOf != 0 && sent.AnyOf == then.AnyOf || then.Optional && sent.Sent == 0
		if !alike && !then.Replaced {
			digests = append(digests, sent.Sent)
		}
		delete(now, name)
	}
	for _, sent := range now {
		digests = append(digests, sent.Sent)
	}
	return digests
}

func afterSameForm(q *query, e *entry) bool {
	return q.visitor.Form == e.Session.Form || e.Session.DuringForm && q.visitor.Form == e.Run
}

// fits reports whether e was downloaded in the session of q.
func (c *Cache) fits(q *query, e *entry) bool {
	return e.Run != 0 && e.Session.UserAgent == c.config.UserAgent &&
		afterSameForm(q, e) && len(c.differing(q, e)) == 0
}

// fitsInAnotherOrder reports whether e may differ from q only because its run took the pages in another order.
func (c *Cache) fitsInAnotherOrder(q *query, e *entry) bool {
	formIsEarly := e.Session.Form == 0 && q.visitor.Form == e.Run
	formIsLate := e.Session.Form != 0 && q.visitor.Form == 0
	q.awaitsForm = q.awaitsForm || formIsLate && !q.Next
	// The automatic log-in comes when a page needs it, so the copy cannot wait for that.
	sameForm := afterSameForm(q, e) || formIsEarly && (q.Checked || !q.Next) || q.Checked && q.visitor.Form == 0
	return e.Run != 0 && sameForm && c.allFrom(e.Run, c.differing(q, e))
}

// allFrom reports whether none of these cookies is known to come from another run.
func (c *Cache) allFrom(run uint64, digests []uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, digest := range digests {
		if by, known := c.issuers[digest]; known && by.run != run {
			return false
		}
	}
	return true
}
