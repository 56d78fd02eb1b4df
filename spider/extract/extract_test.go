package extract_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

// page returns a response whose type is found from its body.
func page(body string) *spider.Response {
	return &spider.Response{URL: "https://shop.test/books/7", Header: http.Header{}, Body: []byte(body)}
}

func errorOf[T any](body string) error {
	_, err := extract.From[T](page(body))
	return err
}

func TestSchemaAndStateTags(t *testing.T) {
	type item struct {
		Price float64 `schema:"Product.offers.price"`
		Stock int     `state:"shop" path:"stock"`
	}
	got, err := extract.From[item](page(`<p itemscope itemtype=Product><b itemprop=offers itemscope>
		<i itemprop=price>5.50</i></b><script>window.shop = {stock: 3}</script>`))
	require.NoError(t, err)
	assert.Equal(t, item{5.5, 3}, got)
}

type review struct {
	Stars   uint8    `xpath:"./@data-stars"`
	Replies []review `xpath:"./div"`
}

type stamp struct {
	URL string `extract:"url"`
}

func TestFrom(t *testing.T) {
	type size struct {
		Pages int `css:".pages"`
	}
	type book struct {
		stamp
		Title    string        `json:"name" css:"h1"`
		Summary  string        `css:"meta[name=description]"`
		Blurb    string        `css:".blurb b" extract:"html"`
		Price    extract.Price `css:".price" currency:"CAD"`
		Exact    json.Number   `css:".price"`
		Stock    int           `css:".stock" re:"(\\d+) left"`
		Cover    string        `css:".cover" extract:"url"`
		Links    []string      `css:"a" extract:"url"`
		Added    time.Time     `css:"time"`
		Server   netip.Addr    `css:".server"`
		Signed   bool          `css:"h1::attr(data-signed)"`
		InStock  bool          `css:".stock" extract:"exists"`
		SoldOut  bool          `css:".sold-out" extract:"exists"`
		Tags     []string      `css:"li"`
		Gaps     []*string     `css:"li"`
		None     []int         `css:".none"`
		Series   *string       `css:".none"`
		Empty    *int          `css:".empty"`
		Volume   int           `css:".none" default:"1"`
		Note     string        `css:".none" extract:"optional"`
		Best     *review       `css:".none"`
		Reviews  []review      `css:"#reviews > div"`
		Shelf    float64       `css:"script" re:"= (.*);" path:"shelf.width"`
		Half     float64       `xpath:"count(//li) div 2 + 0.125"`
		Size     size
		Untagged time.Time
	}
	got, err := extract.From[book](page(`<html><base href="/b/"><meta name=description content=" Tides. ">
		<h1 data-signed=False> The  Sea </h1><p class=blurb>A <b>fine</b> book<p class=price>$1,234.50
		<p class=stock>3 of 9 sold, 6 left<p class=cover><img src="c 1.png"></p>
		<a href="next#top"></a><a href="javascript:go()"></a>
		<time datetime="2024-03-01">yesterday</time><p class=server>192.0.2.1<p class=empty><ul><li>sea<li><li>salt</ul>
		<div id=reviews><div data-stars=5><div data-stars=4></div></div></div><p class=pages>320 pages
		<script>shop = {"shelf": {"width": 1.234}};</script>`))
	require.NoError(t, err)
	assert.Equal(t, book{
		stamp: stamp{"https://shop.test/books/7"}, Title: "The Sea", Summary: "Tides.", Blurb: "<b>fine</b>",
		Price: extract.Price{Amount: "1234.50", Currency: "CAD"}, Exact: "1234.50", Stock: 6,
		Cover: "https://shop.test/b/c%201.png", Links: []string{"https://shop.test/b/next#top"},
		Added: time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC), Server: netip.MustParseAddr("192.0.2.1"), InStock: true,
		Tags: []string{"sea", "salt"}, Gaps: []*string{new("sea"), nil, new("salt")}, None: []int{}, Volume: 1,
		Reviews: []review{{5, []review{{4, []review{}}}}}, Shelf: 1.234, Half: 1.625, Size: size{320},
	}, got)
}

func TestAllOnJSONAndXML(t *testing.T) {
	type entry struct {
		ID   int64  `path:"id"`
		Link string `path:"body" css:"a" extract:"url"`
	}
	entries, err := extract.All[entry](page(`{"data": [{"id": 9007199254740993, "body": "<a href=/x>"}]}`), "data")
	require.NoError(t, err)
	assert.Equal(t, []entry{{9007199254740993, "https://shop.test/x"}}, entries)

	type item struct {
		Link string `css:"link" extract:"url"`
	}
	items, err := extract.All[item](page(`<?xml version="1.0"?><rss><item><link> /a </link></item></rss>`), "item")
	require.NoError(t, err)
	assert.Equal(t, []item{{"https://shop.test/a"}}, items)
}

func TestAllKeepsTheGoodRecords(t *testing.T) {
	type row struct {
		Name  string `css:"b"`
		Count int    `css:"i"`
	}
	rows, err := extract.All[row](page(`<p><b>a</b><i>1</i><p><b>b</b><p><b>c</b><i>3</i><p>`), "p")
	assert.Equal(t, []row{{"a", 1}, {"c", 3}}, rows)
	assert.ErrorIs(t, err, extract.ErrMissing)
	assert.Regexp(t, `^extract row\[1\]\.Count \(css:"i"\) from https://shop.test/books/7: missing.*2 of 4 records`,
		err)
}

func TestFieldErrors(t *testing.T) {
	type shelf struct {
		Reviews []review `css:"body > div" extract:"required"`
	}
	failure, ok := errors.AsType[*extract.FieldError](errorOf[shelf](`<div data-stars=1></div><div data-stars=2><div>`))
	require.True(t, ok)
	assert.Equal(t, "shelf.Reviews[1].Replies[0].Stars", failure.Field)
	assert.Equal(t, `xpath:"./@data-stars"`, failure.Selector)

	type optional struct {
		Review *review `css:"div"`
		Count  *int    `css:"p"`
	}
	type loop struct {
		Next *loop `css:""`
	}
	for want, err := range map[string]error{
		"shelf.Reviews (":        errorOf[shelf](`<p>`),
		"the match is empty":     errorOf[shelf](`<div data-stars=" ">`),
		"out of range for uint8": errorOf[shelf](`<div data-stars=256>`),
		`"-1": out of range`:     errorOf[shelf](`<div data-stars=-1>`),
		"not a whole number":     errorOf[shelf](`<div data-stars=4.5>`),
		"optional.Review.Stars":  errorOf[optional](`<div>`),
		`"Ask": there is no num`: errorOf[optional](`<p>Ask`),
		`"1,234": ambiguous`:     errorOf[optional](`<p>1,234`),
		"in separate elements":   errorOf[optional](`<p>$19<sup>99</sup>`),
		"nests without end":      errorOf[loop](`<p>`),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestLocaleIsInherited(t *testing.T) {
	type inner struct {
		N float64 `css:"p"`
	}
	type outer struct {
		Given   inner
		English inner `locale:"en"`
		Own     struct {
			_ struct{} `locale:"de-CH"`
			inner
		}
	}
	res := page("<p>1.234")
	got, err := extract.From[outer](res, extract.Locale("de"))
	require.NoError(t, err)
	assert.Equal(t, []float64{1234, 1.234, 1.234}, []float64{got.Given.N, got.English.N, got.Own.N})
	_, err = extract.From[outer](res)
	assert.ErrorIs(t, err, extract.ErrAmbiguous)
}

func TestPlansAreSharedSafely(t *testing.T) {
	type item struct {
		N int `xpath:"//p"`
	}
	root, _ := page("<p>1").CSS("p").First()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			got, err := extract.From[item](root)
			assert.NoError(t, err)
			assert.Equal(t, 1, got.N)
		})
	}
	group.Wait()
}
