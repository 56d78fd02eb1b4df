package cookies

import (
	"bytes"
	"context"
	"hash/fnv"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/middleware/internal/hint"
	"github.com/trawl/trawl/spider"
)

// A meaning is what a cookie counts as in the key of the HTTP cache. Its plain value would not do: that of a session
// or tracking cookie depends on the order of the pages. A cookie hands its meaning on to its replacement.
type meaning struct {
	// These are digests, or 0.
	file       uint64 // of the whole cookies.txt, which stays the same as its cookies expire
	given      uint64 // of the value from the spider's code
	form, page uint64 // of the last value from a form, and of a choice in a URL since then

	login   login
	changes int // by pages, in a row
}

// restless is the number of changes from which on it means nothing that a page changes a cookie.
const restless = 3

func (m *meaning) leftAlone() {
	if m.changes < restless {
		m.changes = 0
	}
}

// A login is the last form with a password that was sent to a cookie's site, which may well keep the same cookie.
type login struct {
	account uint64
	// An automatic log-in comes earlier or later in each run, so an offline run cannot insist on it.
	automatic bool
}

// A source is what has set a cookie.
type source int

const (
	routine source = iota // a script, an error page or an automatic log-in, whose values are new in each run
	fromPage
	fromChoice // a page whose URL asks for it
	fromForm
	fromUser
	fromStore // a file, an earlier run or another worker, which gives the meaning too
)

func sourceOf(ctx context.Context, req *spider.Request, res *spider.Response, c *cookie) source {
	switch {
	case hint.Fresh(ctx) || res.Status >= http.StatusBadRequest:
		return routine
	case req.Method != "" && req.Method != http.MethodGet && req.Method != http.MethodHead:
		return fromForm
	case asksFor(req.URL, res.Status/100 == 3, c.value):
		return fromChoice
	}
	return fromPage
}

// asksFor reports whether a URL names a visitor, or spells a cookie's value or a word of it: in its query, as in
// /?currency=EUR, or at the end of a path that redirects, as in /language/de.
func asksFor(address string, redirects bool, value string) bool {
	route, query, _ := strings.Cut(strings.ToLower(weburl.Split(address).Target), "?")
	if query == "" && !redirects {
		return false
	}
	value = strings.ToLower(unescaped(strings.Trim(value, `"`)))
	words := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	spells := func(text string) bool {
		text = strings.ToLower(unescaped(text))
		// Small numbers turn up in many an ID.
		return text != "" && text == value ||
			strings.ContainsFunc(text, unicode.IsLetter) && slices.Contains(words, text)
	}
	for parameter := range strings.SplitSeq(query, "&") {
		name, text, _ := strings.Cut(parameter, "=")
		if spells(text) || slices.Contains([]string{"user", "username", "login", "ticket"}, name) {
			return true
		}
	}
	return redirects && spells(path.Base(route))
}

func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// inherit sets the meaning of c, which replaces old if that is not nil.
func (c *cookie) inherit(old *cookie) {
	if c.source == fromStore {
		return
	}
	if old != nil {
		if c.meaning = old.meaning; old.value == c.value {
			c.meaning.leftAlone()
			return
		}
	}
	switch m, value := &c.meaning, digest(c.name, c.value); c.source {
	case fromUser:
		*m = meaning{given: value}
	case fromForm:
		m.form, m.page = value, 0
	case fromPage, fromChoice:
		if m.changes, m.page = min(m.changes+1, restless), 0; c.source == fromChoice && m.changes < restless {
			m.page = value
		}
	default:
	}
}

// visitorOf does not depend on the order of the cookies. The lock is held.
func visitorOf(cookies []*cookie) *hint.Visitor {
	var v hint.Visitor
	var last login
	var file uint64
	for _, c := range cookies {
		file = max(file, c.meaning.file)
		v.Account += c.meaning.given
		v.State += c.meaning.form + c.meaning.page
		if c.meaning.login.account > last.account {
			last = c.meaning.login
		}
	}
	if v.Account += file; last.automatic {
		v.State += last.account
	} else {
		v.Account += last.account
	}
	return &v
}

// answered is called once the response has replaced whichever of the sent cookies it wants to.
func (j *Jars) answered(sent []*cookie) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, c := range sent {
		c.meaning.leftAlone()
	}
}

func (j *Jars) loggedIn(session, address string, l login) {
	j.mu.Lock()
	defer j.mu.Unlock()
	cookies, _ := j.shelves.Peek(shelf{session, siteOf(placeOf(address).host)})
	for _, c := range cookies {
		c.meaning.login = l
		j.note(c.identity, c)
	}
}

var (
	passwordField = regexp.MustCompile(`(passw(or)?d|passphrase|(\b|_|%5b)(pass|pwd))(%5d|])?(=.|"\s*:\s*"[^"])`)
	oneTimeField  = regexp.MustCompile(`token|[cx]srf|nonce|captcha|form_key|__view|__event`)
)

// accountOf digests a form or JSON body that has a password, without the fields that are new each time. For any other
// body it returns 0.
func accountOf(body []byte) uint64 {
	var fields []string
	hasPassword := false
	if lower := bytes.ToLower(body); bytes.Contains(lower, []byte("pass")) || bytes.Contains(lower, []byte("pwd")) {
		for field := range bytes.FieldsFuncSeq(lower, func(r rune) bool { return r == '&' || r == ',' }) {
			start := field[:min(len(field), 100)]
			if hasPassword = hasPassword || passwordField.Match(start); !oneTimeField.Match(start) {
				fields = append(fields, string(field))
			}
		}
	}
	if !hasPassword {
		return 0
	}
	return digest(fields...)
}

func digest(parts ...string) uint64 {
	sum := fnv.New64a()
	for _, part := range parts {
		_, _ = io.WriteString(sum, part)
		_, _ = sum.Write([]byte{0})
	}
	return sum.Sum64()
}
