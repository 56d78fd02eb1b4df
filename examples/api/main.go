// Api reads the practice site's paged JSON API, four pages at a time, until one says that it is the last.
//
//	crawl demo --serve
//	go run ./examples/api -a url=ADDRESS
package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/paged"
)

func main() { cli.Main(spider.WithArgs("api", newSpider)) }

// Args are the spider's arguments.
type Args struct {
	URL string `arg:"url,required" help:"the address of the practice site"`
}

func newSpider(args Args) (*spider.Spider[Book], error) {
	return paged.New("api", []paged.Listing[Book]{
		{URL: strings.TrimSuffix(args.URL, "/") + "/api/books?page={page}", Parse: readPage, InFlight: 4},
	}), nil
}

// A Book is the item.
type Book struct {
	ID    int     `json:"id"`
	Title string  `json:"title"`
	Price float64 `json:"price"`
}

func readPage(_ context.Context, res *spider.Response, page *paged.Page[Book]) error {
	var answer struct {
		Books []Book
		Last  bool
	}
	if err := json.Unmarshal(res.Body, &answer); err != nil {
		return err
	}
	for _, book := range answer.Books {
		page.Item(book)
	}
	if answer.Last {
		page.Last()
	}
	return nil
}
