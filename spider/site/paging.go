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
	// Digests of what they gave. Past its end, many a site shows its last page again, or its first.
	First, Last uint64
}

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
	g, res := r.Paging, r.res
	if v.Turn != nil && r.sources() == nil && r.Capture == "" {
		return errors.New("the answer is not JSON")
	}
	digest, isEmpty := r.digest(records)
	now := turn{Number: r.firstNumber(), First: digest}
	if v.Turn != nil {
		now = *v.Turn
	}
	// A site that says whether there is more is believed. Otherwise its pages must show it.
	isTold := g.Cursor != "" || g.While != "" || g.Until != ""
	if v.Turn != nil && !isEmpty && (digest == now.Last || digest == now.First) {
		if !isTold {
			return spider.Skip("past the last page")
		} else if r.Each != "" {
			return fmt.Errorf("the page repeats an earlier one; does the site take %q?", cmp.Or(g.Param, g.URL))
		}
	}
	next := turn{Number: now.Number + cmp.Or(g.Step, 1), First: now.First, Last: digest}
	var value any = next.Number
	hasMore := (g.To == nil || next.Number <= *g.To) && (g.While == "" || isTrue(res, g.While)) &&
		(g.Until == "" || !isTrue(res, g.Until))
	if g.Cursor != "" {
		value, hasMore = cursorOf(res, g.Cursor), hasMore && isTrue(res, g.Cursor) && res.Text(g.Cursor) != ""
	}
	if hasMore && (!isEmpty || g.Cursor != "") {
		req := r.withPosition(res, value)
		if v.Turn = &next; !isTold {
			req.AcceptStatus = gone
		}
		// With a key, the trap guard lets it pass, and so does a link to the same page.
		req.Key, req.AllowOffsite = v.key(r.kind, req), res.Request.AllowOffsite
		out.Request(req, r.callback(v))
	}
	for _, one := range records {
		give(one)
	}
	return nil
}

// digest stands for what a page gives.
func (r *reading) digest(records []record) (sum uint64, isEmpty bool) {
	hash, isEmpty := xxhash.New(), !r.any && r.Auto == "" && !r.wantsMarkdown()
	for _, one := range records {
		for _, f := range one.fields {
			if flaw, ok := f.Value.(flawed); ok { // whose message names the page
				f.Value = flaw.value
			}
			fmt.Fprintln(hash, f.Value)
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
	if isPath(selector) && !looksLikeJSON(res) {
		return false
	}
	match, found := res.Find(selector).First()
	return found && (match.Node() != nil || match.String() != "false")
}

// cursorOf keeps a number one, for a JSON body.
func cursorOf(res *spider.Response, selector string) any {
	if !isTrue(res, selector) {
		return nil
	}
	match, _ := res.Find(selector).First()
	if dompage.Selection(match).IsNumber() {
		return json.Number(match.String())
	}
	return match.String()
}

// firstNumber returns the number that a listing's first page was asked for by, or else From.
func (r *reading) firstNumber() int {
	g, text := r.Paging, ""
	switch {
	case g.Cursor != "":
	case g.URL != "":
		before, after, _ := strings.Cut(strings.TrimLeft(g.URL, "."), "{page}")
		pattern := regexp.MustCompile(regexp.QuoteMeta(before) + `(\d+)` + regexp.QuoteMeta(after) + `/?$`)
		if found := pattern.FindStringSubmatch(r.res.URL); found != nil {
			text = found[1]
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
	if n, err := strconv.Atoi(text); err == nil {
		return n
	} else if g.From != nil {
		return *g.From
	}
	return 1
}

// withPosition returns the request for the page that has a number or a cursor.
func (k *kind) withPosition(res *spider.Response, value any) spider.Request {
	g, text, req := k.Paging, fmt.Sprint(value), k.request(res.URL, true)
	escaped := strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	switch {
	case g.URL != "":
		req.URL = strings.ReplaceAll(g.URL, g.placeholder(), escaped)
		if absolute, err := res.Resolve(req.URL); err == nil {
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
		req.URL += separator + url.QueryEscape(g.Param) + "=" + escaped
	}
	return req
}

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
