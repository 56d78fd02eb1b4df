// Queue feeds a crawl that stays open from a message queue, here the lines of standard input. A message is
// acknowledged, here on standard output, once its request is stored: whenever the process is killed after that, the
// next one crawls the page, and writes its item once.
//
//	go run ./cmd/crawl demo --serve
//	echo http://127.0.0.1:8471/ | go run ./examples/queue
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/spider"
)

// A Title is the item of a page.
type Title struct {
	URL   string `json:"url"`
	Title string `json:"title"`
}

// Page is the callback for every message.
type Page struct{}

// Parse emits the title.
func (Page) Parse(_ context.Context, res *spider.Response, out *spider.Out[Title]) error {
	out.Item(Title{URL: res.URL, Title: res.Text("title")})
	return nil
}

// consume adds each message to the crawl, and lets that finish when the queue is closed.
func consume(ctx context.Context, eng *engine.Engine[Title]) error {
	defer eng.Drain()
	messages := bufio.NewScanner(os.Stdin)
	for messages.Scan() {
		if err := eng.Add(ctx, spider.Request{URL: messages.Text()}, Page{}); err != nil {
			return err
		}
		fmt.Println("ack", messages.Text())
	}
	return messages.Err()
}

func run(ctx context.Context) error {
	eng, err := engine.New(spider.New("titles", Page{}), engine.Config{
		Frontier:        disk.New("job", disk.Options{}),
		StayOpen:        true,
		AllowStartHosts: true, // the messages are our own, and may name private hosts
	})
	if err != nil {
		return err
	}
	titles, err := feed.New("titles.jsonl", feed.Options{})
	if err != nil {
		return err
	}
	consumed := make(chan error, 1)
	go func() { consumed <- consume(ctx, eng) }()
	if err := eng.Run(ctx, titles); err != nil {
		return err
	}
	return <-consumed
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
