package spider

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
)

func follow(res *Response, selector string) {
	for link := range res.Links(selector) {
		_, _ = res.Resolve(link) // as Out.Follow does
	}
}

// BenchmarkSites reads a tenth of the pages of Debian's documentation sites, in the ways that spiders do.
func BenchmarkSites(b *testing.B) {
	sites := sitePages(b, 10)
	sites["600-bytes"] = []string{"<!doctype html><html><head><title>Page 7</title></head><body><h1>Page 7</h1><p>" +
		strings.Repeat("Some words. ", 35) + `</p><a href="/8.html">8</a> <a href="/9.html">9</a></body></html>`}
	for _, job := range []struct {
		name string
		read func(*Response)
	}{
		{"title+links", func(res *Response) { res.Text("title"); follow(res, "") }},
		{"title+h1+links", func(res *Response) { res.Text("title"); res.Text("h1"); follow(res, "a[href]") }},
		{"css", func(res *Response) { res.Text("title"); res.Texts("div p > code"); follow(res, "div a") }},
		{"xpath", func(res *Response) { res.XPath("//div//p/code").Texts() }},
		{"bare-goquery", func(res *Response) {
			doc, _ := goquery.NewDocumentFromReader(bytes.NewReader(res.Body))
			doc.Find("title").First().Text()
			doc.Find("h1").First().Text()
			doc.Find("a[href]").Each(func(_ int, a *goquery.Selection) { a.Attr("href") })
		}},
	} {
		for _, site := range slices.Sorted(maps.Keys(sites)) {
			b.Run(job.name+"/"+site, func(b *testing.B) { benchmarkReading(b, job.read, sites[site]...) })
		}
	}
}

// BenchmarkOddPages shows that the time for each byte stays the same when a page grows tenfold.
func BenchmarkOddPages(b *testing.B) {
	for name, piece := range map[string]string{
		"links":      `<p>Some words, and <a href="/page/%d">a link</a>.</p>`,
		"nesting":    `<div class=record id=r%d>`,
		"stray-ends": `word %d</span>`,
		"attributes": `<p a="%d" b c d e f g h i j k l m n o p q r s t u v w x y z>`,
	} {
		for _, megabytes := range []int{1, 12} {
			b.Run(fmt.Sprintf("%s/%dMB", name, megabytes), func(b *testing.B) {
				var body strings.Builder
				for i := 0; body.Len() < megabytes<<20; i++ {
					fmt.Fprintf(&body, piece, i)
				}
				benchmarkReading(b, func(res *Response) { follow(res, ""); res.Text("body") }, body.String())
			})
		}
	}
}

func benchmarkReading(b *testing.B, read func(*Response), bodies ...string) {
	b.Helper()
	tools, size := newToolkit(), 0
	var pages []*Response
	for _, body := range bodies {
		pages = append(pages, htmlPage(body))
		size += len(body)
	}
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		for _, page := range pages {
			res := *page
			res.tools = tools
			read(&res)
		}
	}
}
