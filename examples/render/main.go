// Render reads a shelf that JavaScript fills. Only that page goes through the browser; the books' own pages do not
// need one.
//
//	go run ./cmd/crawl demo --serve
//	go run ./examples/render
package main

import (
	"context"
	"os"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/middleware/render"
	"github.com/trawl/trawl/spider"
)

// A Pick is a book that the shop recommends.
type Pick struct {
	Title string `json:"title"`
	Price string `json:"price"`
}

// Shelf is the callback for the rendered page.
type Shelf struct {
	Picture string // the file for its screenshot
}

// Parse saves the screenshot and follows the links that the script has made.
func (s Shelf) Parse(_ context.Context, res *spider.Response, out *spider.Out[Pick]) error {
	for link := range res.Links("#picks .book a") {
		out.Follow(link, Book{})
	}
	return os.WriteFile(s.Picture, res.Screenshot, 0o600)
}

// Book is the callback for a book's page.
type Book struct{}

// Parse emits the book.
func (Book) Parse(_ context.Context, res *spider.Response, out *spider.Out[Pick]) error {
	out.Item(Pick{Title: res.Text("h1"), Price: res.Text(".price")})
	return nil
}

func picks(shop, picture string) *spider.Spider[Pick] {
	inBrowser := func(url string, out *spider.Out[Pick]) {
		out.Request(spider.Request{URL: url, Render: &spider.Render{Screenshot: true}}, Shelf{Picture: picture})
	}
	return spider.New("picks", Shelf{}, Book{}).StartAt(shop + "/picks").StartBy(inBrowser)
}

func main() {
	cli.Main(picks("http://127.0.0.1:8471", "picks.png"), cli.Browser(render.New))
}
