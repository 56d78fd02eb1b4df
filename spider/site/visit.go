package site

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
	"github.com/trawl/trawl/spider/internal/content"
)

// page is the callback for a page of the first kind whose request carries nothing, as most do.
type page struct {
	Plan *plan `json:"-"`
}

func (p page) Parse(ctx context.Context, res *spider.Response, out *spider.Out[Item]) error {
	return visit{Plan: p.Plan}.Parse(ctx, res, out)
}

// visit is the callback for any page. Jobs store its fields.
type visit struct {
	Page  string    `json:",omitempty"` // the kind's name, unless it is the first
	Item  []carried `json:",omitzero"`  // not nil on a detail page
	Input string    `json:",omitempty"` // the entry of the list that it stands for
	Under string    `json:",omitempty"` // the folder of its start URL
	Turn  *turn     `json:",omitempty"` // nil on a listing's first page
	Plan  *plan     `json:"-"`
}

// callback returns the one that reads a page of this kind, with what v carries.
func (k *kind) callback(v visit) spider.Callback[Item] {
	if k != k.plan.kinds[0] {
		v.Page = k.Name
	} else if v.Page = ""; v.Item == nil && v.Input == "" && v.Under == "" && v.Turn == nil {
		return page{}
	}
	return v
}

func (v visit) kind() (*kind, error) {
	if v.Page == "" {
		return v.Plan.kinds[0], nil
	} else if k := v.Plan.named(v.Page); k != nil {
		return k, nil
	}
	return nil, fmt.Errorf("the request was stored for the page %q, which the spider file no longer has", v.Page)
}

// gone are the statuses that end a numbered listing, and that leave an item without its details.
var gone = []int{http.StatusNotFound, http.StatusGone}

func (v visit) Parse(ctx context.Context, res *spider.Response, out *spider.Out[Item]) error {
	k, err := v.kind()
	if err != nil {
		return err
	}
	switch {
	case res.Status/100 != 2 && v.Turn != nil:
		return errPastTheEnd
	case res.Status/100 != 2:
		return v.pass(ctx, res.Request, out, fmt.Sprint("status ", res.Status))
	case v.Turn == nil && !k.canRead(res):
		return v.pass(ctx, res.Request, out, "not HTML")
	}
	if k.prefix != "" {
		spider.Count(ctx, k.readCounter)
	}
	if v.Input != "" {
		spider.Count(ctx, countInputsRead)
	}
	if v.Plan.file.NoParent && res.Request.Trail.Depth == 0 {
		v.Under = folderOf(res.URL)
	}

	r := &reading{kind: k, ctx: ctx, res: res}
	d := delivery{visit: v, kind: k, ctx: ctx, url: weburl.Redact(res.Request.URL), res: res, out: out}
	if k.Paging == nil {
		err = r.records(d.give)
	} else {
		err = v.turn(r, d.give, out)
	}
	if skip, ok := errors.AsType[*spider.SkipError](err); ok && d.given == 0 {
		return v.pass(ctx, res.Request, out, skip.Reason)
	}
	switch {
	case d.given > 0 && v.Plan.List != nil:
		spider.Count(ctx, countWithItems)
	case d.given > 0 || err != nil || v.Turn != nil:
	case v.Item != nil:
		v.giveUnfinished(ctx, k, d.url, out)
	case v.Input != "" && v.Plan.keepsToList():
		v.giveError(ctx, res.Request, errors.New("no item"), out)
	}
	linked := k.follow(ctx, res, v.Under, d.files, out)
	// To tell a shell takes the page's tree, so only a page that has given nothing is looked at.
	if !r.any && (!linked || len(k.fields) > 0 && r.matched != nil) && res.IsHTML() && isShell(res) {
		spider.Count(ctx, CountShells)
	}
	return err
}

func (k *kind) canRead(res *spider.Response) bool {
	if res.IsHTML() || k.readsPDF() && article.IsPDF(res) {
		return true
	}
	isData := content.FormatOf(res.Header.Get("Content-Type"), res.Body) != content.Other
	return res.Request.AlsoTypes != nil && k.hasSelectors() && (isData || looksLikeJSON(res))
}

// Fail sees to it that nothing vanishes with a page that is skipped or missing.
func (v visit) Fail(ctx context.Context, failure *spider.Failure, out *spider.Out[Item]) error {
	if skip, ok := errors.AsType[*spider.SkipError](failure.Err); ok {
		_ = v.pass(ctx, failure.Request, out, skip.Reason) // it is counted as skipped already
		return nil
	}
	switch {
	case v.Input != "" && v.Turn == nil:
		v.giveError(ctx, failure.Request, failure.Err, out)
	case v.Item != nil:
		return errors.New("an item is lost with its detail page")
	case v.Turn != nil:
		return errors.New("the listing has lost this page and all after it")
	}
	return nil
}

// pass skips a page that cannot be read, and gives what its request has carried.
func (v visit) pass(ctx context.Context, req *spider.Request, out *spider.Out[Item], reason string) error {
	k, err := v.kind()
	switch {
	case err != nil:
		return err
	case v.Turn != nil: // the first page has given it
	case v.Item != nil:
		v.giveUnfinished(ctx, k, weburl.Redact(req.URL), out)
	case v.Input != "":
		v.giveError(ctx, req, errors.New(reason), out)
	}
	return spider.Skip(reason)
}

// A delivery sends a page's records on: as items, or to their detail pages.
type delivery struct {
	visit
	kind  *kind
	ctx   context.Context
	url   string // without credentials
	res   *spider.Response
	out   *spider.Out[Item]
	given int
	files map[string]bool // the URLs that a stage downloads
}

func (d *delivery) give(r record) {
	d.given++
	item := d.kind.require(d.join(r.fields), d.url)
	for _, name := range d.Plan.Files {
		item = d.noteFiles(item, name)
	}
	next := d.kind.detail
	if next != nil && r.link != "" {
		d.sendOn(item, r.link)
		return
	}
	if i := item.index("url"); i < 0 {
		item = slices.Insert(item, 0, Field{"url", d.url})
	} else if i > 0 {
		url := item[i]
		item = slices.Insert(slices.Delete(item, i, i+1), 0, url)
	}
	if next != nil {
		spider.Count(d.ctx, countNoDetail)
		item = next.withNulls(item, d.url)
	}
	d.out.Item(item)
}

// join adds a page's fields to those that its request carries. A blank does not take the place of a value.
func (d *delivery) join(own Item) Item {
	if d.Input != "" {
		for _, f := range []Field{{errorField, nil}, {inputField, d.Input}} {
			if own.index(f.Name) < 0 {
				own = slices.Insert(own, 0, f)
			}
		}
	}
	if d.Item == nil {
		return own
	}
	item := unpack(make(Item, 0, 1+len(d.Item)+len(own)), d.Item)
	for _, f := range own {
		if !isBlank(f.Value) || item.index(f.Name) < 0 {
			item = item.With(f.Name, f.Value)
		}
	}
	return item
}

// noteFiles remembers the links in a field that is downloaded. It makes them absolute if the item leaves their page.
func (d *delivery) noteFiles(item Item, name string) Item {
	if d.files == nil {
		d.files = map[string]bool{}
	}
	var urls []string
	for _, link := range item.Texts(name) {
		if url, err := d.res.Resolve(link); err == nil && link != "" {
			d.files[url], urls = true, append(urls, url)
		}
	}
	if d.kind.detail == nil || urls == nil {
		return item
	}
	switch item.Get(name).(type) {
	case string:
		return item.With(name, urls[0])
	case []string:
		return item.With(name, urls)
	}
	return item
}

// key tells apart the requests for one page that carry different things.
func (v visit) key(k *kind, req spider.Request) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q", k.Name, weburl.StripTracking(req.URL), req.Body, v.Input)
	for _, f := range v.Item {
		hash.Write(f.Value)
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
