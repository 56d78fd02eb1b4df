package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

// A fakeBrowser stands for a script that fills in prices.
type fakeBrowser struct{ pages atomic.Int64 }

func (*fakeBrowser) Tabs() int { return 1 }

func (b *fakeBrowser) Render(_ context.Context, res *response, _ spider.Render) (*response, error) {
	b.pages.Add(1)
	body := bytes.ReplaceAll(res.Body, []byte("<b></b>"), []byte("<b>9</b>"))
	body = bytes.ReplaceAll(body, []byte("<b>0</b>"), []byte("<b>9</b>"))
	return &response{Request: res.Request, URL: res.URL, Status: res.Status, Header: res.Header, Body: body, Unrendered: res}, nil
}

func TestAutoRender(t *testing.T) {
	const pages = 200
	crawlShop := func(t *testing.T, isAuto bool, price func(page int) string) (crawled, int64) {
		web := &fakeWeb{handler: func(w http.ResponseWriter, r *http.Request) {
			n, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
			fmt.Fprintf(w, `<html><script src="/app.js"></script><h1>%d</h1><b>%s</b><a href="/%d">next</a>`, n, price(n), min(n+1, pages))
		}}
		browser := &fakeBrowser{}
		shop := scripted(func(_ context.Context, res *response, out *out) error {
			out.Item(res.Text("h1") + " costs " + res.Text("b"))
			out.Follow(res.Attr("a", "href"), script{})
			return nil
		}, "http://shop.test/1")
		config := engine.Config{Render: engine.Rendering{Browser: browser, All: &spider.Render{}, Auto: isAuto}}
		return crawl(t, shop, web.config(config)), browser.pages.Load()
	}
	from := func(first, step int, price string) func(int) string {
		return func(page int) string {
			if page >= first && page%step == 0 {
				return price
			}
			return "5"
		}
	}
	for name, c := range map[string]struct {
		price       func(page int) string
		least, most int64 // pages rendered
	}{
		"no page needs it":         {from(pages+1, 1, ""), 3, pages * 15 / 100},
		"one in twenty":            {from(1, 20, ""), pages / 20, pages/20 + pages*19/20*15/100},
		"every page":               {from(1, 1, ""), pages, pages},
		"some, with no sign of it": {from(1, 2, "0"), pages, pages},
	} {
		t.Run(name, func(t *testing.T) {
			want, _ := crawlShop(t, false, c.price)
			got, rendered := crawlShop(t, true, c.price)
			require.NoError(t, got.err)
			require.Len(t, want.items, pages)
			assert.ElementsMatch(t, want.items, got.items)
			assert.GreaterOrEqual(t, rendered, c.least)
			assert.LessOrEqual(t, rendered, c.most)
		})
	}
	t.Run("a spot check finds a page that was trusted wrongly", func(t *testing.T) {
		got, _ := crawlShop(t, true, from(10, 1, "0"))
		var check *engine.CheckError
		require.ErrorAs(t, got.err, &check)
		assert.ErrorContains(t, check, "render every page")
	})
}
