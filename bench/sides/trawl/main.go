// Trawl does the benchmark's job with an ordinary spider, whose start URLs come from standard input.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"strings"

	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/cli/extras"
	"github.com/trawl/trawl/spider"
)

type Item struct {
	URL    string `json:"url"`
	Status int    `json:"status"`
	Title  string `json:"title"`
	H1     string `json:"h1,omitempty"`
}

type Page struct {
	BuildTree bool `json:"-"` // as most selectors need, though these three do not
}

func (p Page) Parse(_ context.Context, res *spider.Response, out *spider.Out[Item]) error {
	if p.BuildTree {
		res.Doc()
	}
	out.Item(Item{URL: res.URL, Status: res.Status, Title: res.Text("title"), H1: res.Text("h1")})
	for link := range res.Links("a[href]") {
		if strings.HasSuffix(link, ".html") {
			out.Follow(link, p)
		}
	}
	return nil
}

func main() {
	starts, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	pages := spider.New("pages", Page{BuildTree: os.Getenv("BENCH_TREE") != ""})
	cli.Main(pages.StartAt(strings.Fields(string(starts))...).Within(), extras.All())
}
