package site

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	dompage "github.com/trawl/trawl/spider/internal/page"
)

// A turn is what a listing's later page knows of those before it.
type turn struct {
	Number int
	Base   string `json:",omitempty"` // what a relative Paging.URL goes by
	Empty  int    `json:",omitempty"` // how many of them in a row gave nothing
	// Digests of what they gave. Past its end, many a site shows its last page again, or its first.
	First, Last uint64
}

// maxEmpty ends a listing whose site has a next page for ever.
const maxEmpty = 100

var errPastTheEnd = spider.Skip("past the last page")

// isTold reports whether the site says if there is a next page. Otherwise the pages must show where they end.
func (g *Paging) isTold() bool { return g.Cursor != "" || g.While != "" || g.Until != "" }

func (g *Paging) placeholder() string {
	if g.Cursor != "" {
		return "{cursor}"
	}
	return "{page}"
}

func (k *kind) checkPaging() {
	p, g, key := k.plan, k.Paging, k.key.at("paging")
	if g == nil {
		return
	}
	switch {
	case (g.Param == "") == (g.URL == ""):
		p.refuse(key, errors.New(`say where the number or the cursor goes, by param = "page" or by url = "/page/{page}"; `+
			"a link to the next page is for follow"))
	case g.URL != "" && !strings.Contains(g.URL, g.placeholder()):
		p.refuse(key.at("url"), fmt.Errorf("put %s where it goes", g.placeholder()))
	case g.Cursor != "" && (g.From != nil || g.To != nil || g.Step != 0):
		p.refuse(key.at("cursor"), errors.New("from, to and step are for numbered pages; leave them out"))
	case g.Step < 0:
		p.refuse(key.at("step"), errors.New("give 1 or more"))
	}
	k.pagingCounter = k.hope(countPaged, "paging led to no second page")
	for _, selector := range []Pair{{"cursor", g.Cursor}, {"while", g.While}, {"until", g.Until}} {
		p.checkSelector(key.at(selector.Key), selector.Value, k.isJSON && k.Capture == "")
	}
}

// turn reads a page of a listing, and asks for the next before it gives the records.
func (v visit) turn(r *reading, give func(record), out *spider.Out[Item]) error {
	var records []record
	if err := r.records(func(one record) { records = append(records, one) }); err != nil {
		return err
	}
	digest, isEmpty := r.digest(records)
	g, now := r.Paging, v.Turn
	var fault error
	switch {
	case now == nil:
		now = r.firstTurn()
		now.First = digest
	case r.sources() == nil && r.Capture == "" && len(r.res.Body) > 0:
		return errors.New("the answer is not JSON")
	case isEmpty && now.Empty == maxEmpty:
		return fmt.Errorf("%d pages in a row are empty; end the paging by while or until", maxEmpty)
	case isEmpty:
	case digest != now.Last && digest != now.First, g.isTold() && r.Each == "":
		if spider.Count(r.ctx, r.pagingCounter); now.Empty > 0 && !g.isTold() {
			fault = errors.New("the page before this one was empty, so its items may be missing")
		}
	case g.isTold():
		return fmt.Errorf("the page repeats an earlier one; does the site take %q?", cmp.Or(g.Param, g.URL))
	default:
		return errPastTheEnd
	}
	next := turn{Number: now.Number + cmp.Or(g.Step, 1), Base: now.Base, First: now.First, Last: digest}
	if isEmpty {
		next.Empty, next.Last = now.Empty+1, now.Last
	}
	if position := g.position(r.res, next); position != nil {
		req := r.at(r.res, next.Base, position)
		if v.Turn = &next; !g.isTold() {
			req.AcceptStatus = gone
		}
		if req.AllowOffsite = r.res.Request.AllowOffsite; g.Cursor != "" || r.res.Request.Key != "" {
			req.Key = fmt.Sprint(v.key(r.kind, req), digest) // some cursors stay the same while the pages go on
		}
		out.Request(req, r.callback(v))
	}
	for _, one := range records {
		give(one)
	}
	return fault
}

// position returns the number or the cursor of the next page, or nil if there is none. It looks past one empty page,
// since a site that is in trouble may answer with nothing.
func (g *Paging) position(res *spider.Response, next turn) any {
	switch {
	case g.To != nil && next.Number > *g.To, !g.isTold() && next.Empty > 1,
		g.While != "" && !isTrue(res, g.While), g.Until != "" && isTrue(res, g.Until):
		return nil
	case g.Cursor == "":
		return next.Number
	}
	switch match, found := firstTrue(res, g.Cursor); {
	case !found:
		return nil
	case dompage.Selection(match).IsNumber(): // which it stays in a JSON body
		return json.Number(match.String())
	default:
		return orNull(match.String())
	}
}

// digest stands for what a page gives.
func (r *reading) digest(records []record) (sum uint64, isEmpty bool) {
	hash, isEmpty := xxhash.New(), !r.any && r.Auto == "" && !r.wantsMarkdown()
	var text []byte
	for _, one := range records {
		for _, f := range one.fields {
			text, _ = appendJSON(text[:0], f.Value) // a page gives only what JSON can hold
			_, _ = hash.Write(text)
		}
		_, _ = hash.WriteString(one.link)
	}
	for _, f := range r.follows {
		if r.Each != "" || f.to == r.kind {
			continue
		}
		for link := range f.links(r.res) {
			if f.filter.keeps(link) {
				_, _ = hash.WriteString(link)
				isEmpty = false
			}
		}
	}
	return hash.Sum64(), isEmpty
}

func isTrue(res *spider.Response, selector string) bool {
	_, found := firstTrue(res, selector)
	return found
}

func firstTrue(res *spider.Response, selector string) (match spider.Selection, found bool) {
	if isPath(selector) && !looksLikeJSON(res) {
		return match, false
	}
	match, found = res.Find(selector).First()
	return match, found && (match.Node() != nil || match.String() != "false")
}

// firstTurn has the number that a listing's first page was asked for by, or else From.
func (r *reading) firstTurn() *turn {
	g, first, text := r.Paging, new(turn), ""
	switch {
	case g.URL != "":
		first.Base = weburl.Redact(r.res.URL)
		before, after, _ := strings.Cut(g.URL, g.placeholder())
		pattern := regexp.MustCompile(regexp.QuoteMeta(before) + `(\d+)` + regexp.QuoteMeta(after) + `/?$`)
		if found := pattern.FindStringSubmatch(first.Base); found != nil {
			first.Base, text = cmp.Or(strings.TrimSuffix(first.Base, found[0]), first.Base), found[1]
		}
	case r.JSON != nil:
		text = gjson.GetBytes(r.template.Body, g.Param).String()
	case r.Form != nil:
		text = valuesOf(r.Form).Get(g.Param)
	default:
		_, query, _ := strings.Cut(r.res.URL, "?")
		values, _ := url.ParseQuery(query) // it keeps those that it can read
		text = values.Get(g.Param)
	}
	var err error
	if first.Number, err = strconv.Atoi(text); err != nil {
		first.Number = *cmp.Or(g.From, new(1))
	}
	return first
}

// at returns the request for the page that has a number or a cursor.
func (k *kind) at(res *spider.Response, base string, value any) spider.Request {
	g, text, req := k.Paging, fmt.Sprint(value), k.request(res.URL, true)
	switch {
	case g.URL != "":
		req.URL = strings.ReplaceAll(g.URL, g.placeholder(), escape(text))
		if absolute, err := weburl.Resolve(base, req.URL); err == nil {
			req.URL = absolute
		}
	case k.JSON != nil:
		req.Body, _ = json.Marshal(withValue(k.JSON, g.Param, value)) // its template has passed
	case k.Form != nil:
		values := valuesOf(k.Form)
		values.Set(g.Param, text)
		req.Body = []byte(values.Encode())
	default:
		req.URL = weburl.StripParams(res.URL, func(name, _ string) bool {
			plain, _ := url.QueryUnescape(name)
			return plain == g.Param
		})
		separator := "?"
		if strings.Contains(req.URL, "?") {
			separator = "&"
		}
		req.URL += separator + escape(g.Param) + "=" + escape(text)
	}
	return req
}

// escape keeps a text whole in a URL's path or query.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// withValue returns a copy of a table that has a value at a dotted path.
func withValue(table map[string]any, path string, value any) map[string]any {
	key, rest, isNested := strings.Cut(path, ".")
	if isNested {
		inner, _ := table[key].(map[string]any)
		value = withValue(inner, rest, value)
	}
	changed := map[string]any{}
	maps.Copy(changed, table)
	changed[key] = value
	return changed
}
