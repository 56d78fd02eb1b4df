package site_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/internal/practice"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
	"github.com/trawl/trawl/spider/site"
)

// BenchmarkFile crawls the practice site by an example's spider file, and by the same spider in Go. Both must give the
// same lines. The site's answers are kept, so that its templates do not hide the difference.
func BenchmarkFile(b *testing.B) {
	server := httptest.NewServer(remembering(practice.New()))
	defer server.Close()
	for _, example := range []struct {
		name, start string
		inGo        *spider.Spider[any]
	}{
		{"detail", "/", spider.New[any]("go", listing{}, bookPage{})},
		{"numbered", "/", spider.New[any]("go", numbered{Page: 1})},
		{"api", "/api/stock", spider.New[any]("go", stock{})},
	} {
		text, err := os.ReadFile("../../examples/files/" + example.name + ".toml")
		require.NoError(b, err)
		start := server.URL + example.start
		byFile, err := site.Recipe{}.Spider(parse(b, string(text)), site.Input{URLs: []string{start}})
		require.NoError(b, err)
		for i, s := range []spider.Recipe{byFile, example.inGo.StartAt(start).Within()} {
			b.Run(example.name+[]string{"/file", "/go"}[i], func(b *testing.B) {
				want := crawlLines(b, example.inGo)
				require.Len(b, want, 1000)
				require.Equal(b, want, crawlLines(b, byFile))
				for b.Loop() {
					crawlLines(b, s)
				}
			})
		}
	}
}

func remembering(h http.Handler) http.HandlerFunc {
	var answers sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		kept, ok := answers.Load(r.RequestURI)
		if !ok {
			recorder := httptest.NewRecorder()
			h.ServeHTTP(recorder, r)
			kept, _ = answers.LoadOrStore(r.RequestURI, recorder)
		}
		answer := kept.(*httptest.ResponseRecorder)
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.WriteHeader(answer.Code)
		w.Write(answer.Body.Bytes())
	}
}

type lines []string

func (l *lines) Write(_ context.Context, items []scraper.Item) error {
	for _, item := range items {
		*l = append(*l, string(item.JSON))
	}
	return nil
}

func crawlLines(b *testing.B, s spider.Recipe) (all lines) {
	eng, err := engine.FromRecipe(s, nil, engine.Config{AllowStartHosts: true, BreadthFirst: true})
	require.NoError(b, err)
	require.NoError(b, eng.Run(b.Context(), &all))
	slices.Sort(all)
	return all
}

type listing struct{}

func (listing) Parse(_ context.Context, res *spider.Response, out *spider.Out[any]) error {
	for match := range res.CSS("article.book") {
		book, err := extract.From[bookPage](match)
		if err != nil {
			return err
		}
		out.Follow(match.Attr("h2 a", "href"), book)
	}
	for link := range res.Links("a.next") {
		out.Follow(link, listing{})
	}
	return nil
}

type bookPage struct {
	Title string `css:"h2"`
	Stars int    `css:".rating::attr(data-stars)"`
}

func (p bookPage) Parse(_ context.Context, res *spider.Response, out *spider.Out[any]) error {
	own, err := extract.From[struct {
		SKU   string        `css:".sku" extract:"required"`
		Price extract.Price `css:".price"`
		Added time.Time     `css:"time"`
		Cover string        `css:"img.cover" extract:"url"`
	}](res)
	out.Item(struct {
		URL      string      `json:"url"`
		Title    string      `json:"title"`
		Stars    int         `json:"stars"`
		SKU      string      `json:"sku"`
		Price    json.Number `json:"price"`
		Currency string      `json:"price_currency"`
		Added    string      `json:"added"`
		Cover    string      `json:"cover"`
	}{res.URL, p.Title, p.Stars, own.SKU, own.Price.Amount, own.Price.Currency, own.Added.Format(time.DateOnly), own.Cover})
	return err
}

type numbered struct{ Page int }

func (n numbered) Parse(_ context.Context, res *spider.Response, out *spider.Out[any]) error {
	if res.Has("article.book") {
		next := spider.Request{URL: "?page=" + strconv.Itoa(n.Page+1), AcceptStatus: []int{http.StatusNotFound}}
		out.Request(next, numbered{n.Page + 1})
	}
	for match := range res.CSS("article.book") {
		book, err := extract.From[struct {
			URL   string      `json:"url" css:"h2 a" extract:"url"`
			Title string      `json:"title" css:"h2"`
			Price json.Number `json:"price" css:".price"`
		}](match)
		if err != nil {
			return err
		}
		out.Item(book)
	}
	return nil
}

type stock struct{}

func (stock) Parse(_ context.Context, res *spider.Response, out *spider.Out[any]) error {
	var answer struct {
		Books []struct {
			URL   string    `json:"url"`
			SKU   string    `json:"sku"`
			Stock int       `json:"stock"`
			Added time.Time `json:"added"`
		}
		Next string
	}
	err := json.Unmarshal(res.Body, &answer)
	if answer.Next != "" {
		out.Follow("?after="+url.QueryEscape(answer.Next), stock{})
	}
	for _, book := range answer.Books {
		book.URL = res.URL
		out.Item(book)
	}
	return err
}
