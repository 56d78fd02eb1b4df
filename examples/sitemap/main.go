// Sitemap reads the books that the practice site's sitemaps list, or only those changed since a date.
//
//	crawl demo --serve
//	go run ./examples/sitemap -a url=ADDRESS
package main

import (
	"context"
	"time"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/sitemap"
)

func main() { cli.Main(spider.WithArgs("sitemap", newSpider)) }

// Args are the spider's arguments.
type Args struct {
	URL   string    `arg:"url,required" help:"the address of the practice site"`
	Since time.Time `help:"leave out the books that last changed before this date"`
}

func newSpider(args Args) (*spider.Spider[Book], error) {
	return sitemap.New("sitemap", sitemap.Options[Book]{
		Rules: []sitemap.Rule[Book]{{Match: "/book/", Callback: Detail{}}},
		Keep:  func(e sitemap.Entry) bool { return e.Modified.IsZero() || !e.Modified.Before(args.Since) },
	}).StartAt(args.URL), nil
}

// A Book is the item.
type Book struct {
	Title   string    `json:"title"`
	Changed time.Time `json:"changed"`
}

// Detail is the callback for the page of a book.
type Detail struct{}

// Parse emits the book, with the date that the sitemap gave.
func (Detail) Parse(_ context.Context, res *spider.Response, out *spider.Out[Book]) error {
	out.Item(Book{Title: res.Text("h1"), Changed: res.Request.Modified})
	return nil
}
