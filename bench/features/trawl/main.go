// Trawl reads the shop with an ordinary spider. With the first argument "embed" it uses the Go API; otherwise it is
// the spider's command, and so its service too.
package main

import (
	"context"
	"os"
	"runtime/pprof"
	"strings"

	"github.com/trawl/trawl/bench/features/shop"
	"github.com/trawl/trawl/bench/sides/peer"
	"github.com/trawl/trawl/cli"
	"github.com/trawl/trawl/cli/extras"
	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/engine/frontier/disk"
	"github.com/trawl/trawl/engine/frontier/redis"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/feed/parquet"
	"github.com/trawl/trawl/scraper/feed/xlsx"
	"github.com/trawl/trawl/scraper/postgres"
	"github.com/trawl/trawl/scraper/sqlite"
	"github.com/trawl/trawl/spider"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == "embed" {
		peer.Check(embed(shop.ParseOrder(os.Args[2:])))
		return
	}
	cli.Main(spider.WithArgs("shop", newSpider), extras.All())
}

func embed(order shop.Order) (err error) {
	if path := os.Getenv("BENCH_PROFILE"); path != "" {
		peer.Check(pprof.StartCPUProfile(peer.Must(os.Create(path))))
		defer pprof.StopCPUProfile()
	}
	config := engine.Config{Concurrency: peer.InFlight, PerHost: peer.InFlight, AllowStartHosts: true}
	config.Cache.Dir = order.Cache
	if strings.HasPrefix(order.State, "redis://") {
		if config.Frontier, err = redis.New(order.State, redis.Options{}); err != nil {
			return err
		}
	} else if order.State != "" {
		config.Frontier = disk.New(order.State, disk.Options{})
	}
	s, err := newSpider(Args{Reader: order.Reader, Origin: order.Origin})
	if err != nil {
		return err
	}
	eng, err := engine.New(s, config)
	if err != nil {
		return err
	}
	sink, err := newSink(order.Output)
	if err != nil {
		return err
	}
	return eng.Run(context.Background(), sink)
}

func newSink(output string) (scraper.Sink, error) {
	switch {
	case strings.HasPrefix(output, "postgres://"):
		return postgres.New(output, postgres.Options{})
	case strings.HasSuffix(output, ".sqlite"):
		return sqlite.New(output, sqlite.Options{})
	default:
		return feed.New(output, feed.Options{Formats: []feed.Format{parquet.Format{}, xlsx.Format{}}})
	}
}
