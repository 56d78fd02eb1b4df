// Trawl does the benchmark's job with an ordinary spider, whose start URLs come from standard input.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"runtime/pprof"
	"strings"

	"github.com/trawl/trawl/bench/sides/peer"
	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/cli/extras"
	"github.com/trawl/trawl/spider"
)

type Item struct {
	URL    string `json:"url"`
	Status int    `json:"status"`
	Title  string `json:"title"`
	H1     string `json:"h1,omitempty"`
	Price  string `json:"price,omitempty"`
	Menu   string `json:"menu,omitempty"`
	Text   string `json:"text,omitempty"`
}

type Page struct {
	BuildTree bool `json:"-"` // as XPath needs
	IsReal    bool `json:"-"` // a saved page, whose links are not followed
}

func (p Page) Parse(_ context.Context, res *spider.Response, out *spider.Out[Item]) error {
	if p.BuildTree {
		res.Doc()
	}
	item := Item{URL: res.URL, Status: res.Status, Title: res.Text("title"), H1: res.Text("h1")}
	if p.IsReal {
		item.Price = res.Text("[class*=price]")
		item.Menu = strings.Join(res.Texts("nav li a"), "|")
		item.Text = strings.Join(res.Texts("article p"), "|")
		out.Item(item)
		return nil
	}
	out.Item(item)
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
	pages := spider.New("pages", Page{BuildTree: os.Getenv("BENCH_TREE") != "", IsReal: os.Getenv("BENCH_REAL") != ""})
	if path := os.Getenv("BENCH_PROFILE"); path != "" {
		peer.Check(pprof.StartCPUProfile(peer.Must(os.Create(path))))
		pages.OnClose(func(context.Context) error {
			pprof.StopCPUProfile()
			return nil
		})
	}
	cli.Main(pages.StartAt(strings.Fields(string(starts))...).Within(), extras.All())
}
