// Rules crawls the practice site by two rules: one walks a category, and the other reads its books.
//
//	crawl demo --serve
//	go run ./examples/rules -a url=ADDRESS
package main

import (
	"context"
	"strings"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/rules"
)

func main() { cli.Main(spider.WithArgs("rules", newSpider)) }

// Args are the spider's arguments.
type Args struct {
	URL      string `arg:"url,required" help:"the address of the practice site"`
	Category string `default:"poetry" help:"the shelf to read"`
}

func newSpider(args Args) (*spider.Spider[Book], error) {
	return rules.New("rules", []rules.Rule[Book]{
		{Links: rules.Links{In: ".pager"}},
		{Links: rules.Links{Allow: "/book/"}, Callback: Detail{}},
	}).StartAt(strings.TrimSuffix(args.URL, "/") + "/category/" + args.Category), nil
}

// A Book is the item.
type Book struct {
	Title string `json:"title"`
	SKU   string `json:"sku"`
}

// Detail is the callback for the page of a book.
type Detail struct{}

// Parse emits the book.
func (Detail) Parse(_ context.Context, res *spider.Response, out *spider.Out[Book]) error {
	out.Item(Book{Title: res.Text("h1"), SKU: res.Text(".sku")})
	return nil
}
