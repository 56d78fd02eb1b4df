package middleware_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// retryBusy asks again for a page that says "busy" under status 200.
func retryBusy(next middleware.Fetch) middleware.Fetch {
	return func(ctx context.Context, req *spider.Request) (*spider.Response, error) {
		res, err := next(ctx, req)
		if err == nil && bytes.Contains(res.Body, []byte("busy")) {
			return nil, spider.RetryAfter(0, errors.New("the site is busy"))
		}
		return res, err
	}
}

func ExampleDownload() {
	var asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			fmt.Fprint(w, "busy")
		}
	}))
	defer server.Close()

	stats := crawlOnce(server.URL, engine.Config{Download: []middleware.Download{retryBusy}})
	fmt.Println(stats.Parsed, stats.Requeued)
	// Output: 1 map[retry:1]
}

// skipCalendars keeps a crawl out of an endless calendar.
func skipCalendars(next middleware.Parse) middleware.Parse {
	return func(ctx context.Context, res *spider.Response) iter.Seq2[spider.Output, error] {
		return func(yield func(spider.Output, error) bool) {
			for output, err := range next(ctx, res) {
				if output.Request != nil && strings.Contains(output.Request.URL, "/calendar/") {
					output.Skip = "calendar"
				}
				if !yield(output, err) {
					return
				}
			}
		}
	}
}

func ExampleSpider() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<a href="/calendar/2030">next year</a>`)
	}))
	defer server.Close()

	stats := crawlOnce(server.URL, engine.Config{Spider: []middleware.Spider{skipCalendars}})
	fmt.Println(stats.Parsed, stats.Skipped)
	// Output: 1 map[calendar:1]
}

func crawlOnce(url string, config engine.Config) engine.Stats {
	config.AllowStartHosts, config.IgnoreRobots = true, true
	eng, err := engine.New(spider.New("links", links{}).StartAt(url), config)
	if err == nil {
		err = eng.Run(context.Background())
	}
	if err != nil {
		panic(err)
	}
	return eng.Stats()
}
