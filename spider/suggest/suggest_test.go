package suggest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/suggest"
)

func pageOf(url, body string) *spider.Response {
	return &spider.Response{Request: &spider.Request{URL: url}, URL: url, Status: http.StatusOK, Body: []byte(body)}
}

func repeat(format string) (markup string) {
	for n := 1; n <= 5; n++ {
		markup += strings.ReplaceAll(format, "N", fmt.Sprint(n))
	}
	return markup
}

// brief spells a suggestion as "each; key=selector; …; next".
func brief(s suggest.Suggestion) string {
	parts := []string{s.Each}
	for _, f := range s.Fields {
		parts = append(parts, f.Key()+"="+f.Selector)
	}
	return strings.Trim(strings.Join(append(parts, s.Next), "; "), "; ")
}

func TestFrom(t *testing.T) {
	menu := `<nav>` + repeat(`<a class=entry href=/c/N><b>Shelf N</b> <i>N books</i></a>`) + `</nav>`
	cards := repeat(`<div class="card css-1x9a2b"><h3><a href=/p/N>Tea N</a></h3><span class=cost>$N.50</span><button>Buy</button></div>`)
	product := `<h1>Tea</h1><div class=Price_amount__3xK9a>$7.50</div>`
	for name, c := range map[string]struct {
		body  string
		likes []string
		want  string
	}{
		"the main list, and not the menu": {
			body: menu + cards + `<a href="?page=2">Next »</a>`,
			want: `.card; title=h3; link:url=a; price:price=.cost; xpath://a[normalize-space()='Next »']`,
		},
		"a table by its headings": {
			body: `<table id=peaks><tr><th>Peak<th>Height (m)` + repeat(`<tr><td>Ben N<td>90N`) + `</table>`,
			want: `tr:has(td); peak=td; height_m:number=td:nth-child(2)`,
		},
		"a pager with only numbers": {
			body: cards + `<ul><li class=current>1<li><a href=/page/2>2</a><li><a href=/page/3>3</a></ul>`,
			want: `.card; title=h3; link:url=a; price:price=.cost; .current + li a`,
		},
		"a value in the list": {body: menu + cards, likes: []string{"name=tea 3"}, want: `.card; name=h3`},
		"the page's own value, which a related product shares": {
			body: product + cards + `<div class="card css-1x9a2b"><h3>Tea</h3><span class=cost>$7.50</span></div>`, likes: []string{"price:number=7.5"},
			want: `price:number=[class*='Price_amount']`,
		},
		"structured data first": {
			body:  `<script type=application/ld+json>{"@type": "Product", "description": "Only 7.50", "offers": [{"price": 7.5}]}</script>` + product,
			likes: []string{"price:number=7.50"}, want: `price:number=schema:Product.offers.price || [class*='Price_amount']`,
		},
		"a value by its label": {
			body: `<dl><dt>Author<dd>Ann<dt>ISBN<dd>978</dl>`, likes: []string{"isbn=978"}, want: `isbn=dt:contains('ISBN') + dd`,
		},
		"JSON": {
			body: `{"tags": [{"a": 1}], "data": {"items": [{"id": 1, "seller": {"name": "Ann"}}, {"id": 2}]}}`,
			want: `json:data.items; id:number=json:id; seller_name=json:seller.name`,
		},
		"a value in JSON": {body: `[{"a": 1, "b": 2}, {"a": 3, "b": 4}]`, likes: []string{"x:number=4"}, want: `json:@this; x:number=json:b`},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.ContainsAny(c.body[:1], "[{") {
				c.body = "<!doctype html>" + c.body
			}
			got, err := suggest.From(pageOf("http://shop.test/", c.body), c.likes...)
			require.NoError(t, err)
			assert.Equal(t, c.want, brief(got))
		})
	}
}

func TestAnErrorNamesTheFix(t *testing.T) {
	for like, want := range map[string]string{
		"": "--like NAME=VALUE", "price": "NAME[:TYPE]=VALUE", "price=9": "--render", "price:number=dear": `"dear" cannot be read as a number`,
	} {
		_, err := suggest.From(pageOf("http://shop.test/", "<!doctype html><h1>Tea</h1>"), strings.Fields(like)...)
		require.ErrorContains(t, err, want)
	}
}

func TestThePricesDecideTheLocale(t *testing.T) {
	for markup, want := range map[string]string{
		`<html lang=en><b>7,50 €</b>`: "de", `<html lang=fr><b>7,50 €</b>`: "fr", `<html><b>$7.50</b>`: "en",
	} {
		got, err := suggest.From(pageOf("http://shop.test/", markup), "price:number=7.5")
		require.NoError(t, err)
		assert.Equal(t, want, got.Locale, markup)
	}
}

// The example is built with the rest of the module, which shows that the output compiles.
func TestTheGoSpiderIsTheExample(t *testing.T) {
	const url = "http://127.0.0.1:8471/"
	answer := httptest.NewRecorder()
	practice.New().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	got, err := suggest.From(pageOf(url, answer.Body.String()))
	require.NoError(t, err)
	source, err := got.GoSpider()
	require.NoError(t, err)
	want, err := os.ReadFile("../../examples/suggested/main.go")
	require.NoError(t, err)
	assert.Equal(t, string(want), source)
}

func FuzzFrom(f *testing.F) {
	f.Add("<!doctype html>"+repeat(`<p class=a><a href=/N>x N</a><b>$N</b>`), "v=x 1")
	f.Add("<!doctype html><table><tr><th>a`\"\n<th>b"+repeat("<tr><td>N\x7f<td>\n# N"), "")
	f.Add(`{"a.b": [{"\n\"": 1, "": true}]}`, "")
	f.Fuzz(func(t *testing.T, body, like string) {
		var likes []string
		if like != "" {
			likes = append(likes, like)
		}
		got, err := suggest.From(pageOf("http://shop.test/", body), likes...)
		if err != nil {
			return
		}
		_, err = got.GoSpider()
		if !strings.Contains(like, ":markdown") {
			require.NoError(t, err)
		}
	})
}
