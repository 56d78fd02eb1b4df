// Tutorial is the spider that docs/tutorial.md arrives at.
//
//	crawl demo --serve
//	go run ./examples/tutorial -a below=15 -O books.csv
package main

import (
	"context"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/scraper/stage"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

// Args are the spider's arguments.
type Args struct {
	URL   string  `default:"http://127.0.0.1:8471/" help:"the listing to start at"`
	Below float64 `default:"100" help:"keep the books that cost less than this"`
}

// A Book is the item.
type Book struct {
	Title string  `json:"title" css:"h1"`
	Price float64 `json:"price" css:".price"`
	Stock int     `json:"stock" css:".stock .count" default:"0"`
	URL   string  `json:"url" extract:"url"`
	Page  int     `json:"page"`
}

// Listing is the callback for a page of the catalogue, and the number of that page.
type Listing struct{ Page int }

// Parse follows each book, and the next page.
func (l Listing) Parse(_ context.Context, res *spider.Response, out *spider.Out[Book]) error {
	for link := range res.Links(".book h2 a") {
		out.Follow(link, Detail{ListedOn: l.Page})
	}
	for link := range res.Links("a.next") {
		out.Follow(link, Listing{Page: l.Page + 1})
	}
	return nil
}

// Detail is the callback for a book's own page.
type Detail struct{ ListedOn int }

// Parse emits the book.
func (d Detail) Parse(_ context.Context, res *spider.Response, out *spider.Out[Book]) error {
	book, err := extract.From[Book](res)
	if err != nil {
		return err
	}
	book.Page = d.ListedOn
	out.Item(book)
	return nil
}

// Fail keeps a row for a book whose page could not be read.
func (d Detail) Fail(_ context.Context, failure *spider.Failure, out *spider.Out[Book]) error {
	out.Item(Book{URL: failure.Request.URL, Page: d.ListedOn})
	return nil
}

func newSpider(args Args) (*spider.Spider[Book], error) {
	cheap := stage.Filter("too dear", func(b Book) bool { return b.Price < args.Below })
	return spider.New("shop", Listing{Page: 1}, Detail{}).StartAt(args.URL).Within().Pipe(cheap), nil
}

func main() { cli.Main(spider.WithArgs("shop", newSpider)) }
