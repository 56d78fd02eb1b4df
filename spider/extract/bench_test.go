package extract_test

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

type listed struct {
	Title string   `css:"h2"`
	Link  string   `css:"h2 a" extract:"url"`
	Price float64  `css:".price"`
	Stock int      `css:".stock .count"`
	Stars int      `css:".rating::attr(data-stars)"`
	Tags  []string `css:".tag"`
}

// byHand is goquery at its best: selectors compiled beforehand, and searches that stop at the first match.
func byHand() func(*spider.Response) ([]listed, error) {
	first := func(selector string) goquery.Matcher { return goquery.Single(selector) }
	records, tags := cascadia.MustCompile(".book"), cascadia.MustCompile(".tag")
	title, link, price, stock, rating := first("h2"), first("h2 a"), first(".price"), first(".stock .count"),
		first(".rating")
	return func(res *spider.Response) (books []listed, err error) {
		base, err := url.Parse(res.URL)
		for _, s := range res.Doc().FindMatcher(records).EachIter() {
			b := listed{Title: strings.TrimSpace(s.FindMatcher(title).Text())}
			target, badLink := base.Parse(s.FindMatcher(link).AttrOr("href", ""))
			var badPrice, badStock, badStars error
			b.Price, badPrice = strconv.ParseFloat(strings.TrimPrefix(s.FindMatcher(price).Text(), "£"), 64)
			b.Stock, badStock = strconv.Atoi(s.FindMatcher(stock).Text())
			b.Stars, badStars = strconv.Atoi(s.FindMatcher(rating).AttrOr("data-stars", ""))
			if err := errors.Join(badLink, badPrice, badStock, badStars); err != nil {
				return nil, err
			}
			b.Link = target.String()
			b.Tags = s.FindMatcher(tags).Map(func(_ int, tag *goquery.Selection) string { return tag.Text() })
			books = append(books, b)
		}
		return books, err
	}
}

// BenchmarkFill reads 20 records from a tree that is already built, so that parsing hides no difference.
func BenchmarkFill(b *testing.B) {
	var markup strings.Builder
	for i := range 20 {
		fmt.Fprintf(&markup, `<article class="book"><img src="/c/%d.png">
			<h2><a href="/books/%[1]d">The Sea, part %[1]d</a></h2>
			<p class="rating" data-stars="4"><i></i><i></i></p><div><p class="price">£%[1]d.99</p>
			<p class="stock">In stock: <span class="count">%[1]d</span></p></div>
			<ul><li class="tag">salt</li><li class="tag">tides</li></ul></article>`, i)
	}
	res := page(markup.String())
	want, err := byHand()(res)
	require.NoError(b, err)
	require.Len(b, want, 20)
	for _, side := range []struct {
		name string
		read func(*spider.Response) ([]listed, error)
	}{
		{"goquery", byHand()},
		{"tags", func(res *spider.Response) ([]listed, error) { return extract.All[listed](res, ".book") }},
	} {
		b.Run(side.name, func(b *testing.B) {
			b.ReportAllocs()
			var got []listed
			for b.Loop() {
				got, err = side.read(res)
			}
			require.NoError(b, err)
			require.Equal(b, want, got)
		})
	}
}
