package main

import (
	"bytes"
	"encoding/xml"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"codeberg.org/readeck/go-readability/v2"
	htmltomarkdown "github.com/JohannesKaufmann/html-to-markdown/v2"
	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"github.com/antchfx/htmlquery"
	"github.com/antchfx/xpath"
	"github.com/tidwall/gjson"

	"github.com/trawl/trawl/bench/features/shop"
	"github.com/trawl/trawl/bench/sides/peer"
)

// A reader gives a page's products and the requests that follow from it. All selectors are compiled beforehand.
type reader func(page *url.URL, body []byte) (products []shop.Product, next []string)

func newReader(name string) reader {
	return map[string]reader{
		"css": byCSS, "struct": byCSS, "xpath": byXPath, "regexp": byRegexp, "json": byJSON, "rules": byRule,
		"sitemap": bySitemap, "form": byForm, "markdown": asMarkdown,
	}[name]
}

var (
	cards, more = cascadia.MustCompile("article.product"), cascadia.MustCompile("a.more")
	name, price = goquery.Single("h3 a"), goquery.Single(".price")

	anchors, isShelf = cascadia.MustCompile("a[href]"), regexp.MustCompile(`/page/\d+$`)

	browse, inputs   = goquery.Single("#browse"), cascadia.MustCompile("input[name]")
	sorting, choices = goquery.Single("[name=sort] [selected]"), cascadia.MustCompile("[name=shelf] option")
)

func resolve(page *url.URL, link string) string { return peer.Must(page.Parse(link)).String() }

func parse(body []byte) *goquery.Document {
	return peer.Must(goquery.NewDocumentFromReader(bytes.NewReader(body)))
}

func shelf(page *url.URL, doc *goquery.Document) (products []shop.Product) {
	for _, card := range doc.FindMatcher(cards).EachIter() {
		a := card.FindMatcher(name)
		link := resolve(page, a.AttrOr("href", ""))
		products = append(products, shop.Product{URL: link, Name: a.Text(), Price: card.FindMatcher(price).Text()})
	}
	return products
}

func links(page *url.URL, doc *goquery.Document, among goquery.Matcher) []string {
	return doc.FindMatcher(among).Map(func(_ int, a *goquery.Selection) string {
		return resolve(page, a.AttrOr("href", ""))
	})
}

func byCSS(page *url.URL, body []byte) ([]shop.Product, []string) {
	doc := parse(body)
	return shelf(page, doc), links(page, doc, more)
}

func byRule(page *url.URL, body []byte) (_ []shop.Product, next []string) {
	doc := parse(body)
	for _, link := range links(page, doc, anchors) {
		if isShelf.MatchString(link) {
			next = append(next, link)
		}
	}
	return shelf(page, doc), next
}

func bySitemap(page *url.URL, body []byte) ([]shop.Product, []string) {
	if !strings.HasSuffix(page.Path, ".xml") {
		return shelf(page, parse(body)), nil
	}
	var sitemap struct {
		Pages []string `xml:"url>loc"`
	}
	peer.Check(xml.Unmarshal(body, &sitemap))
	return nil, sitemap.Pages
}

func byForm(page *url.URL, body []byte) (_ []shop.Product, next []string) {
	doc := parse(body)
	form := doc.FindMatcher(browse)
	fields := url.Values{"sort": {form.FindMatcher(sorting).Text()}}
	for _, input := range form.FindMatcher(inputs).EachIter() {
		fields.Add(input.AttrOr("name", ""), input.AttrOr("value", ""))
	}
	for _, option := range form.FindMatcher(choices).EachIter() {
		fields.Set("shelf", option.AttrOr("value", ""))
		next = append(next, resolve(page, form.AttrOr("action", ""))+" "+fields.Encode())
	}
	return shelf(page, doc), next
}

func asMarkdown(page *url.URL, body []byte) ([]shop.Product, []string) {
	doc := parse(body)
	next, parser := links(page, doc, more), readability.NewParser()
	found := peer.Must(parser.ParseAndMutate(doc.Get(0), page))
	return []shop.Product{{URL: page.String(), Name: string(peer.Must(htmltomarkdown.ConvertNode(found.Node)))}}, next
}

type expressions struct{ cards, name, price, more *xpath.Expr }

// A compiled expression is for one goroutine at a time.
var compiled = sync.Pool{New: func() any {
	return &expressions{
		xpath.MustCompile("//article[@class='product']"), xpath.MustCompile("h3/a"),
		xpath.MustCompile(".//span[@class='price']"), xpath.MustCompile("//a[@class='more']"),
	}
}}

func byXPath(page *url.URL, body []byte) (products []shop.Product, next []string) {
	doc, x := peer.Must(htmlquery.Parse(bytes.NewReader(body))), compiled.Get().(*expressions)
	defer compiled.Put(x)
	for _, card := range htmlquery.QuerySelectorAll(doc, x.cards) {
		a := htmlquery.QuerySelector(card, x.name)
		products = append(products, shop.Product{
			URL:   resolve(page, htmlquery.SelectAttr(a, "href")),
			Name:  htmlquery.InnerText(a),
			Price: htmlquery.InnerText(htmlquery.QuerySelector(card, x.price)),
		})
	}
	for _, a := range htmlquery.QuerySelectorAll(doc, x.more) {
		next = append(next, resolve(page, htmlquery.SelectAttr(a, "href")))
	}
	return products, next
}

var (
	headingPattern = regexp.MustCompile(`<h3><a href="([^"]+)">([^<]+)`)
	pricePattern   = regexp.MustCompile(`class="price">([^<]+)`)
	morePattern    = regexp.MustCompile(`class="more" href="([^"]+)`)
)

func byRegexp(page *url.URL, body []byte) (products []shop.Product, next []string) {
	source := string(body)
	prices := pricePattern.FindAllStringSubmatch(source, -1)
	for i, heading := range headingPattern.FindAllStringSubmatch(source, -1) {
		products = append(products, shop.Product{URL: resolve(page, heading[1]), Name: heading[2], Price: prices[i][1]})
	}
	for _, link := range morePattern.FindAllStringSubmatch(source, -1) {
		next = append(next, resolve(page, link[1]))
	}
	return products, next
}

func byJSON(_ *url.URL, body []byte) (products []shop.Product, next []string) {
	listing := gjson.ParseBytes(body)
	for _, p := range listing.Get("products").ForEach {
		products = append(products, shop.Product{URL: p.Get("url").Str, Name: p.Get("name").Str, Price: p.Get("price").Str})
	}
	for _, link := range listing.Get("more").Array() {
		next = append(next, link.Str)
	}
	return products, next
}
