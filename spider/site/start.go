package site

import (
	"context"
	"errors"
	"fmt"

	"github.com/trawl/trawl/internal/running"
	"github.com/trawl/trawl/internal/weburl"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/sitemap"
)

// The fields that join an item to its entry in a list.
const inputField, errorField = "input", "error"

const (
	countInputsRead   = "_listed URLs read"
	countWithItems    = "_pages that gave items" // only if there is a list
	countInputsFailed = "listed URLs with an error"
)

// begin emits the requests for a start URL. Mapped has the origins whose sitemaps have been asked for.
func (p *plan) begin(url string, v visit, keyed bool, out *spider.Out[Item], mapped map[string]bool) {
	if p.file.Sitemap && mayBeSitemap(url) {
		sitemap.Start(url, out)
		return
	}
	k := p.kinds[0]
	req := k.request(url, true)
	if req.ReportSkip = v.Input != ""; keyed {
		req.Key = v.key(k, req)
	}
	out.Request(req, k.callback(v))
	if origin := weburl.Origin(url); p.file.Sitemap && !mapped[origin] {
		mapped[origin] = true
		root, _ := weburl.Resolve(url, "/") // with the URL's credentials
		sitemap.Start(root, out)
	}
}

func (p *plan) beginList(ctx context.Context, out *spider.Out[Item]) error {
	keyed, err := p.keysEntries(ctx, out)
	if err != nil {
		return err
	}
	mapped := map[string]bool{}
	for entry, err := range p.List {
		if err != nil {
			return err
		}
		url, err := weburl.Typed(entry)
		if err != nil {
			url = entry // to be counted as invalid
		}
		p.begin(url, visit{Input: userinfo.ReplaceAllString(entry, "$1")}, keyed, out, mapped)
	}
	return nil
}

// keepsToList reports whether the crawl follows no link, so that each entry has to give its own items.
func (p *plan) keepsToList() bool { return p.ListOnly || !p.roams() && !p.file.Sitemap }

// keysEntries reports whether entries that lead to one page each get their own request. That takes a crawl in which no
// link leads to the page once more, and a run that was not begun without such keys.
func (p *plan) keysEntries(ctx context.Context, out *spider.Out[Item]) (bool, error) {
	const name = "entries have keys"
	if !p.keepsToList() {
		return false, nil
	}
	crawl, err := running.Of(ctx)
	if err != nil {
		return false, err
	} else if crawl.Resumed() {
		return spider.Saved[bool](ctx, name)
	}
	out.Save(name, true)
	return true, nil
}

// giveError gives the item of an entry that has brought none. It has no other fields, not even as nulls, which would
// clear what a table has from an earlier run.
func (v visit) giveError(ctx context.Context, req *spider.Request, cause error, out *spider.Out[Item]) {
	item := Item{{"url", weburl.Redact(req.URL)}, {inputField, v.Input}, {errorField, errorText(weburl.HideSecrets(cause.Error()))}}
	if status, ok := errors.AsType[*spider.StatusError](cause); ok && v.Plan.kinds[0].summary {
		item = item.With("status", status.Status)
	}
	spider.Count(ctx, countInputsFailed)
	out.Item(item)
}

// checkInputs fails a crawl whose list has brought no page.
func checkInputs(counts map[string]int64) error {
	if n := counts[countInputsFailed]; n > 0 && counts[countInputsRead] == 0 {
		return fmt.Errorf("none of the list's %d URLs gave a page", n)
	}
	return nil
}

// checkRows keeps rows of errors from passing for a crawl's data.
func checkRows(counts map[string]int64) error {
	if counts[countInputsFailed] > 0 && counts[countWithItems] == 0 {
		return errors.New("no page gave an item, so all the rows are errors")
	}
	return nil
}
