package site_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/article"
	"github.com/trawl/trawl/spider/site"
	"github.com/trawl/trawl/spider/spidertest"
)

type result = spidertest.Result[site.Item]

// run crawls by a file, from a path of the shop. The items come as JSON with single quotes, and without the origin.
func run(t *testing.T, file, start string, pages spidertest.Site) (items []string, got result) {
	t.Helper()
	return runWith(t, site.Recipe{}, file, site.Input{URLs: []string{"https://shop.test" + start}}, pages)
}

func runWith(t *testing.T, r site.Recipe, file string, in site.Input, pages spidertest.Site) (items []string, got result) {
	t.Helper()
	s, err := r.Spider(parse(t, file), in)
	require.NoError(t, err)
	got = spidertest.Run(t, s, pages, spidertest.MayFail())
	for _, item := range got.Items {
		line, err := json.Marshal(item)
		require.NoError(t, err)
		items = append(items, strings.NewReplacer("https://shop.test", "", `"`, "'").Replace(string(line)))
	}
	return items, got
}

func TestTypedFields(t *testing.T) {
	t.Parallel()
	items, got := run(t, `locale = "de"
		[[page]]
		[page.fields]
		"n:number" = "b"
		"p:price" = "b"
		"all:number[]" = "i"
		"day:date" = "u"
		"at:date" = "time"
		"link:url" = "a"
		"yes:bool" = "s"
		"text:markdown" = "p"
		"none:number" = "q"
		"og:title" = "s"`, "/", spidertest.Page(`<b>1.234 €</b><i>1,5</i><i></i><i>2</i><u>03.02.2021</u>
		<time datetime="2021-02-03T10:00:00+09:00">then</time><a href=tea></a><s>yes</s><p><em>hot</em></p><q></q>`))
	require.NoError(t, got.Err)
	assert.Equal(t, []string{"{'url':'/','n':1234,'p':1234,'p_currency':'EUR','all':[1.5,2],'day':'2021-02-03'," +
		"'at':'2021-02-03T10:00:00+09:00','link':'/tea','yes':true,'text':'*hot*','none':null,'og:title':'yes'}"}, items)
}

const detailFile = `
	[[page]]
	name = "listing"
	each = "li"
	fields = { name = "b", "n:number" = "i" }
	detail = { link = "a", page = "product" }
	[[page]]
	name = "product"
	fields = { name = "h1", sku = "u" }
`

func TestAnItemSurvivesWhateverBecomesOfItsDetailPage(t *testing.T) {
	t.Parallel()
	items, got := run(t, detailFile, "/", spidertest.Pages(map[string]string{
		"/robots.txt": "User-agent: *\nDisallow: /private",
		"/": `<li><b>a</b><i>1.50</i><a href=/tea></a> <li><b>a</b><i>1.50</i><a href=/tea></a> <li><b>b</b><a href=/tea></a>
			<li><b>c</b><a href=/gone></a> <li><b>d</b><a href=/private></a> <li><b>e</b>
			<li><b>f</b><a href=//other.test/named></a>`,
		"/tea": "<u>T</u>", "/named": "<h1>F</h1>",
	}))
	require.NoError(t, got.Err)
	assert.ElementsMatch(t, []string{
		"{'url':'/tea','name':'a','n':1.50,'sku':'T'}", "{'url':'/tea','name':'b','n':null,'sku':'T'}",
		"{'url':'/gone','name':'c','n':null,'sku':null}", "{'url':'/private','name':'d','n':null,'sku':null}",
		"{'url':'/','name':'e','n':null,'sku':null}", "{'url':'https://other.test/named','name':'F','n':null,'sku':''}",
	}, items)
	assert.EqualValues(t, 3, got.Stats.Counts["items without their detail page"])
}

func TestAnUnreadableValueAndAMissingRequiredOneAreLosses(t *testing.T) {
	t.Parallel()
	items, got := run(t, detailFile+`required = ["sku"]`, "/", spidertest.Pages(map[string]string{
		"/": `<li><b>a</b><i>ask us</i><a href=/tea></a> <li><a href=/ice></a>`, "/tea": "<u>T</u>", "/ice": "<h1>Ice</h1>",
	}))
	assert.Equal(t, []string{"{'url':'/tea','name':'a','n':null,'sku':'T'}"}, items)
	assert.ErrorContains(t, got.Err, "lost 2 of its items")
	assert.Contains(t, fmt.Sprint(got.Stats.Examples), `field n on https://shop.test/: "ask us"`)
	assert.Contains(t, fmt.Sprint(got.Stats.Examples), "field sku on https://shop.test/ice: it is required")
}

func TestAForbiddenDetailPageIsALoss(t *testing.T) {
	t.Parallel()
	_, got := run(t, detailFile, "/", spidertest.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tea" {
			w.WriteHeader(http.StatusUnavailableForLegalReasons)
		}
		io.WriteString(w, "<html><li><b>a</b><i>1</i><a href=/tea>")
	})))
	assert.ErrorContains(t, got.Err, "lost 1 of its items")
}

func TestASelectorThatMatchesNowhereIsNamedWithItsPage(t *testing.T) {
	t.Parallel()
	pages := spidertest.Pages(map[string]string{"/": "<li><b>a</b><i>1</i><a href=/tea>", "/tea": "<h1>Tea</h1>"})
	_, got := run(t, detailFile, "/", pages)
	assert.ErrorContains(t, got.Err, `page product: a selector matched nowhere: field sku "u"`)
	_, got = run(t, strings.Replace(detailFile, `"a"`, `"a.typo"`, 1), "/", pages)
	assert.ErrorContains(t, got.Err, `page listing: a selector matched nowhere inside "li": detail "a.typo"`)

	const short = "[[page]]\neach = 'li'\nfollow = [{ links = 'a.next' }]\npaging.param = 'p'"
	_, got = run(t, short, "/", pages)
	require.NoError(t, got.Err)
	assert.Equal(t, []string{`follow "a.next" matched nowhere`, "paging led to no second page"},
		parse(t, short).Warnings(got.Stats.Counts))
}

func texts(got result) string {
	var all []string
	for _, item := range got.Items {
		all = append(all, fmt.Sprint(item[1].Value))
	}
	slices.Sort(all)
	return strings.Join(all, "")
}

func TestNumberedPagesEndHoweverTheSiteEndsThem(t *testing.T) {
	t.Parallel()
	const param = "param = 'p'"
	for name, tt := range map[string]struct {
		paging, start, want, fault string
		pages                      map[string]string
	}{
		"missing":     {param, "/?q=x", "ab", "", map[string]string{"/?q=x": "<li>a", "/?q=x&p=2": "<li>b"}},
		"empty":       {param, "/", "a", "", map[string]string{"/": "<li>a", "/?p=2": "<p>", "/?p=3": "<p>", "/?p=4": "<li>z"}},
		"last again":  {param, "/", "ab", "", map[string]string{"/": "<li>a", "/?p=2": "<li>b", "/?p=3": "<p>3<li>b"}},
		"first again": {param, "/", "ab", "", map[string]string{"/": "<li>a", "/?p=2": "<li>b", "/?p=3": "<li>a"}},
		"a hole":      {param, "/", "ac", "was empty", map[string]string{"/": "<li>a", "/?p=2": "<p>", "/?p=3": "<li>c"}},
		"later start": {param, "/?p=7", "ab", "", map[string]string{"/?p=7": "<li>a", "/?p=8": "<li>b"}},
		"offsets": {
			param + ", from = 0, step = 20, to = 20", "/", "ab", "",
			map[string]string{"/": "<li>a", "/?p=20": "<li>b", "/?p=40": "<li>c"},
		},
		"in the path": {
			"url = 'page/{page}/'", "/tea/page/2/", "abc", "",
			map[string]string{"/tea/page/2/": "<li>a", "/tea/page/3/": "<li>b", "/tea/page/4/": "<li>c"},
		},
		"while": {
			param + ", while = 'a'", "/", "ab", "", map[string]string{"/": "<a></a><li>a", "/?p=2": "<li>b", "/?p=3": "<li>c"},
		},
		"promised": {param + ", until = 'a'", "/", "a", "lost 1", map[string]string{"/": "<li>a"}},
	} {
		_, got := run(t, "[[page]]\neach = 'li'\npaging = { "+tt.paging+" }", tt.start, spidertest.Pages(tt.pages))
		assert.Equal(t, tt.want, texts(got), name)
		if tt.fault == "" {
			assert.NoError(t, got.Err, name)
		} else {
			assert.ErrorContains(t, got.Err, tt.fault, name)
		}
	}
}

func TestACursorStaysDataAndMustLeadOn(t *testing.T) {
	t.Parallel()
	const file = "[[page]]\neach = 'json:data'\npaging = { cursor = 'json:next', param = 'after' }"
	_, got := run(t, file, "/?after=", spidertest.Pages(map[string]string{
		"/?after=":                     `{"data": [{"n": "a"}], "next": "x&y=+ #"}`,
		"/?after=x%26y%3D%2B%20%23":    `{"data": [], "next": 12345678901234567890}`,
		"/?after=12345678901234567890": `{"data": [{"n": "b"}], "next": ""}`,
	}))
	require.NoError(t, got.Err)
	assert.Equal(t, "ab", texts(got))

	_, got = run(t, file, "/", spidertest.Page(`{"data": [{"n": "a"}], "next": "x"}`))
	assert.ErrorContains(t, got.Err, `does the site take "after"?`)
	assert.Equal(t, "a", texts(got))

	var n atomic.Int64
	_, got = run(t, file, "/", spidertest.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"data": [], "next": %d}`, n.Add(1))
	})))
	assert.Contains(t, fmt.Sprint(got.Failures), "100 pages in a row are empty")
}

func TestAnAPIThatTakesAPostAndGivesIDs(t *testing.T) {
	t.Parallel()
	api := http.NewServeMux()
	api.HandleFunc("POST /graphql", func(w http.ResponseWriter, r *http.Request) {
		var ask struct{ Variables struct{ First, After int } }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&ask))
		assert.Equal(t, "de", r.Header.Get("X-Shop"))
		at := ask.Variables.After + ask.Variables.First
		fmt.Fprintf(w, `{"nodes": [{"id": "a/%d"}], "end": %[1]d, "more": %t}`, at, at < 4)
	})
	api.HandleFunc("GET /item/{id}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"sizes": [{"size": "S", "of": %q}, {"size": "M"}]}`, r.PathValue("id"))
	})
	items, got := run(t, `
		[[page]]
		json = { query = "{ nodes }", variables = { first = 2 } }
		headers = { x-shop = "de" }
		each = "json:nodes"
		fields = { id = "id" }
		paging = { cursor = "end", while = "json:more", param = "variables.after" }
		detail = { url = "/item/{id}", page = "item" }
		[[page]]
		name = "item"
		each = "json:sizes"`, "/graphql", spidertest.Handler(asJSON(api)))
	require.NoError(t, got.Err)
	assert.ElementsMatch(t, []string{
		"{'url':'/item/a%2F2','id':'a/2','size':'S','of':'a/2'}", "{'url':'/item/a%2F2','id':'a/2','size':'M'}",
		"{'url':'/item/a%2F4','id':'a/4','size':'S','of':'a/4'}", "{'url':'/item/a%2F4','id':'a/4','size':'M'}",
	}, items)
}

func asJSON(h http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		h.ServeHTTP(w, r)
	}
}

func TestJSONAndXMLGiveItemsOnlyWhereTheyAreWanted(t *testing.T) {
	t.Parallel()
	pages := spidertest.Pages(map[string]string{
		"/":     `<title>a</title><a href=/feed></a><a href=/data></a>`,
		"/feed": `<?xml version="1.0"?><rss><item><title>b</title></item></rss>`, "/data": `{"list": [{"title": "c"}]}`,
	})
	for _, tt := range [][3]string{
		{"", "/", "a"}, {"", "/feed", "b"}, {"each = 'item'", "/feed", "b"}, {"items = 'feed'", "/", "b"},
		{"each = 'json:list'", "/", "c"},
	} {
		_, got := run(t, "[[page]]\nfields.t = 'title'\nfollow = [{}]\n"+tt[0], tt[1], pages)
		require.NoError(t, got.Err, tt)
		assert.Equal(t, tt[2], texts(got), tt)
	}
}

func TestNoParent(t *testing.T) {
	t.Parallel()
	pages := spidertest.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/latest" {
			http.Redirect(w, r, "/docs/", http.StatusFound)
			return
		}
		fmt.Fprintf(w, "<title>%s</title><a href=/></a><a href=/docs2/></a><a href=/docs/a/b></a>", r.URL.Path)
		if r.URL.Path == "/docs/a/b" {
			io.WriteString(w, "<a href=../c></a>")
		}
	}))
	for _, start := range []string{"/docs/", "/latest"} {
		_, got := run(t, "no-parent = true\n[[page]]\nfields.t = 'title'\nfollow = [{}]", start, pages)
		assert.Equal(t, "/docs//docs/a/b/docs/c", texts(got), start)
	}
}

func TestItLogsInAgainWhenTheSessionEnds(t *testing.T) {
	t.Parallel()
	var session atomic.Int64
	shop := spidertest.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, _ := r.Cookie("s")
		switch {
		case r.PostFormValue("pw") == "sesame":
			http.SetCookie(w, &http.Cookie{Name: "s", Value: strconv.FormatInt(session.Add(1), 10)})
			io.WriteString(w, "<p>welcome")
		case r.URL.Path == "/in", r.URL.Path == "/robots.txt":
			io.WriteString(w, "<html><form><input name=q></form><form method=post><input type=password name=pw></form>")
		case cookie == nil || r.URL.Path == "/b" && cookie.Value == "1":
			http.Redirect(w, r, "/in?next=b", http.StatusFound)
		default:
			fmt.Fprintf(w, "<html><li>%s</li><a href=/b></a>", r.URL.Path)
		}
	}))
	const file = "[[page]]\neach = 'li'\nfollow = [{}]\n[login]\nurl = '/in'\nfields.pw = "
	_, got := run(t, file+"'${PASSWORD}'", "/a", shop)
	require.NoError(t, got.Err)
	assert.Equal(t, "/a/b", texts(got))
	assert.EqualValues(t, 2, session.Load())

	_, got = run(t, file+"'hunter2'", "/a", shop)
	require.ErrorContains(t, got.Err, "shows the form again")
	assert.NotContains(t, got.Err.Error(), "hunter2")
}

func TestFieldsWithNoSelectors(t *testing.T) {
	t.Parallel()
	pages := spidertest.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, map[string]string{
			"/": `<html lang=en><title>Home</title><p>Hello</p><div id=own>Mine</div>
				<a href=/tea></a><a href=/paper></a><a href=/scan></a>`,
			"/tea": `<html><title>Tea</title><h1>Tea</h1><script type="application/ld+json">
				{"@type": "Product", "name": "Tea", "offers": {"price": "9.50", "priceCurrency": "EUR"}}</script>`,
			"/paper": "%PDF-1.7 Text", "/scan": "%PDF-1.7",
		}[r.URL.Path])
	}))
	recipe := site.Recipe{PDF: func(_ context.Context, res *spider.Response) (article.Article, error) {
		if _, text, found := strings.Cut(string(res.Body), " "); found {
			return article.Article{Title: "Paper", Markdown: text}, nil
		}
		return article.Article{}, spider.Skip("scanned PDF")
	}}
	crawl := func(keys string) ([]string, result) {
		items, got := runWith(t, recipe, "[[page]]\nfollow = [{}]\n"+keys, site.Input{URLs: []string{"shop.test"}}, pages)
		require.NoError(t, got.Err)
		return items, got
	}
	items, got := crawl("markdown = true\nmain = '#own'")
	assert.ElementsMatch(t, []string{
		"{'url':'/','status':200,'title':'Home','markdown':'Mine'}", "{'url':'/tea','status':200,'title':'Tea','markdown':''}",
		"{'url':'/paper','status':200,'title':'Paper','markdown':'Text'}",
	}, items)
	assert.Equal(t, engine.Causes{"scanned PDF": 1}, got.Stats.Skipped)

	items, _ = crawl("auto = 'article'")
	assert.Contains(t, items, "{'url':'/paper','title':'Paper','author':null,'published':null,'language':null,'markdown':'Text'}")

	_, got = crawl("auto = 'product'")
	require.Len(t, got.Items, 1)
	var names []string
	for _, field := range got.Items[0] {
		names = append(names, field.Name)
	}
	assert.Equal(t, parse(t, "[[page]]\nauto = 'product'").FieldNames(), names)
	assert.Equal(t, "Tea", got.Items[0].Get("name"))
}
