package cli_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

type Args struct {
	Language string `default:"en"`
}

func newQueue(url string, replace bool) (scraper.Sink, error) {
	if replace {
		return nil, errors.New("a queue cannot be replaced; use -o")
	}
	return scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
		_, err := fmt.Println("publish", len(items), "items to", url)
		return err
	}), nil
}

// A binary with two spiders, a sink and a command of its own.
func ExampleFor() {
	quotes := spider.WithArgs("quotes", func(Args) (*spider.Spider[Quote], error) {
		return spider.New("quotes", Listing{}).StartAt("https://quotes.test/"), nil
	})
	sayings := spider.New("sayings", Listing{}).StartAt("https://sayings.test/")
	report := &cobra.Command{Use: "report", Run: func(cmd *cobra.Command, _ []string) { cmd.Println("all is well") }}

	cli.Main(quotes, cli.Spiders(sayings),
		cli.Config(engine.Config{UserAgent: "QuoteBot/1.0"}),
		cli.For("quotes", func(args Args, c *engine.Config) {
			c.Header = http.Header{"Accept-Language": {args.Language}}
		}),
		cli.For("sayings", func(_ struct{}, c *engine.Config) { c.Delay = time.Second }),
		cli.Sink("queue", newQueue),
		cli.Command(report))
}
