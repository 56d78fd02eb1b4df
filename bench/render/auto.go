package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware/render"
	"github.com/trawl/trawl/spider"
)

const scriptedShare = 20 // one page in so many needs the browser

// mixedPage has the same URL pattern and script whether the server or the script fills its list.
func mixedPage(w http.ResponseWriter, r *http.Request) {
	var rows string
	if n, _ := strconv.Atoi(r.PathValue("n")); n%scriptedShare != scriptedShare-1 {
		rows = strings.Repeat(fmt.Sprintf("<li class=row>row of page %d.", n), rowsPerPage)
	}
	fmt.Fprintf(w, `<!doctype html><title>Rows</title>
		<link rel=stylesheet href=/app.css><ul id=list>%s</ul><script src=/app.js></script>`, rows)
}

type rows struct{}

func (rows) Parse(_ context.Context, res *spider.Response, out *spider.Out[string]) error {
	out.Item(res.URL + " " + strings.Join(res.Texts(".row"), " "))
	return nil
}

func compareAuto(urls []string, tabs int) error {
	var want []string
	var slow time.Duration
	for _, isAuto := range []bool{false, true} {
		start := time.Now()
		items, stats, err := crawlRows(urls, tabs, isAuto)
		if err != nil {
			return err
		}
		took := time.Since(start)
		if !isAuto {
			want, slow = items, took
			fmt.Printf("--render       %d pages in %.1f s\n", len(items), took.Seconds())
			continue
		}
		if len(want) != len(urls) || !slices.Equal(items, want) {
			return errors.New("the items differ")
		}
		needed := len(urls) / scriptedShare
		others := float64(stats.Counts["rendered"]-int64(needed)) / float64(len(urls)-needed)
		fmt.Printf("--render=auto  the same items in %.1f s, %.1fx; it rendered %.1f%% of the pages that had no need\n",
			took.Seconds(), slow.Seconds()/took.Seconds(), 100*others)
	}
	return nil
}

func crawlRows(urls []string, tabs int, isAuto bool) (items []string, _ engine.Stats, _ error) {
	browser, err := render.New(render.Config{Tabs: tabs})
	if err != nil {
		return nil, engine.Stats{}, err
	}
	defer browser.Close()
	eng, err := engine.New(spider.New("rows", rows{}).StartAt(urls...), engine.Config{
		AllowStartHosts: true, Render: engine.Rendering{Browser: browser, All: &spider.Render{}, Auto: isAuto},
	})
	if err != nil {
		return nil, engine.Stats{}, err
	}
	for item, err := range eng.Items(context.Background()) {
		if url, text, _ := strings.Cut(item, " "); err != nil || check(url, text) != nil {
			return nil, engine.Stats{}, errors.Join(err, check(url, text))
		}
		items = append(items, item)
	}
	slices.Sort(items)
	return items, eng.Stats(), nil
}
