package cli_test

import (
	"context"
	"fmt"
	"log"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

type Quote struct {
	Text   string `json:"text"`
	Author string `json:"author"`
}

// Listing is a callback and the data that its request carries.
type Listing struct{ Page int }

func (l Listing) Parse(_ context.Context, res *spider.Response, out *spider.Out[Quote]) error {
	for q := range res.CSS(".quote") {
		out.Item(Quote{Text: q.Text(".text"), Author: q.Text(".author")})
	}
	for link := range res.Links("li.next a") {
		out.Follow(link, Listing{Page: l.Page + 1})
	}
	return nil
}

// These examples have no output, so they are compiled but never run.
func ExampleMain() {
	quotes := spider.New("quotes", Listing{}).StartAt("https://quotes.toscrape.com/")
	cli.Main(quotes)
}

// A service runs the same spider without the command line.
func Example_embedded() {
	quotes := spider.New("quotes", Listing{}).StartAt("https://quotes.toscrape.com/")
	eng, err := engine.New(quotes, engine.Config{PerHost: 4})
	if err != nil {
		log.Fatal(err)
	}
	for quote, err := range eng.Items(context.Background()) {
		fmt.Println(quote, err)
	}
}
