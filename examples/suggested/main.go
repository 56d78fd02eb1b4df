// This spider began as the output of "crawl suggest --go".
package main

import (
	"context"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/cli/extras"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/extract"
)

// An Item is what the spider gives.
type Item struct {
	_     struct{}       `locale:"en"`
	Title *string        `json:"title" css:"h2"`                // "Notes on the Marbled Ferry", "A Year with the Brackish Lighthouse"
	Link  *string        `json:"link" css:"a" extract:"url"`    // "http://127.0.0.1:8471/book/notes-on-the-marbled-ferry"
	Image *string        `json:"image" css:"img" extract:"url"` // "http://127.0.0.1:8471/cover/1.png"
	Price *extract.Price `json:"price" css:".price"`            // "20.64", "14.24", "25.28"
	Stock *string        `json:"stock" css:".stock"`            // "3 in stock", "4 in stock", "2 in stock"
}

// Page is the callback for each page.
type Page struct{}

func (Page) Parse(_ context.Context, res *spider.Response, out *spider.Out[Item]) error {
	items, err := extract.All[Item](res, "article")
	for _, item := range items {
		out.Item(item)
	}
	for link := range res.Links("a[rel~='next']") {
		out.Follow(link, Page{})
	}
	return err
}

func main() {
	cli.Main(spider.New("items", Page{}).StartAt("http://127.0.0.1:8471/").Within(), extras.All())
}
