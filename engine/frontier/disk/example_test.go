package disk_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/spider"
)

type Order struct{ Number int }

type OrderPage struct{}

func (OrderPage) Parse(context.Context, *spider.Response, *spider.Out[Order]) error { return nil }

// orders stands for a paged API. It goes on from the position that it saved.
func orders(ctx context.Context, out *spider.Out[Order]) error {
	last, err := spider.Saved[int](ctx, "last")
	for n := last + 1; n <= 5 && err == nil; n++ {
		out.Item(Order{n})
		out.Save("last", n)
	}
	return err
}

func ExampleNew() {
	dir, err := os.MkdirTemp("", "job")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	show := scraper.SinkFunc(func(_ context.Context, items []scraper.Item) error {
		for _, item := range items {
			fmt.Println(item.Value)
		}
		return nil
	})

	for _, limit := range []int64{2, 0} {
		config := engine.Config{Frontier: disk.New(dir, disk.Options{}), MaxItems: limit}
		eng, err := engine.New(spider.New("orders", OrderPage{}).StartWith(orders), config)
		if err == nil {
			err = eng.Run(context.Background(), show)
		}
		fmt.Println(eng.Stats().Reason, err)
	}
	// Output:
	// {1}
	// {2}
	// item limit <nil>
	// {3}
	// {4}
	// {5}
	// finished <nil>
}
