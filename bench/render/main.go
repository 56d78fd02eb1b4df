// Render compares a crawl through the browser with a plain chromedp loop that opens a tab for each page. Both load
// the same pages, which a shared script fills by fetch, with the same number of tabs. The times include the start and
// the end of Chromium.
//
//	go run ./render              # pages a second
//	go run ./render -memory      # Trawl alone over 1,000 pages, with the memory of all its processes (Linux)
//	go run ./render -auto        # --render=auto against --render, where one page in twenty needs the browser
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/middleware/render"
	"github.com/trawl/trawl/spider"
)

const rowsPerPage = 20

func main() {
	pages := flag.Int("pages", 0, "pages for each side; 200, or 1,000 with -memory or -auto")
	tabs := flag.Int("tabs", 4, "pages at once")
	memory := flag.Bool("memory", false, "show Trawl's memory in place of the comparison")
	auto := flag.Bool("auto", false, "compare --render=auto with --render")
	flag.Parse()
	server := httptest.NewServer(site())
	defer server.Close()

	var err error
	switch {
	case *memory:
		err = showMemory(addresses(server.URL+"/page/", cmp.Or(*pages, 1000)), *tabs)
	case *auto:
		err = compareAuto(addresses(server.URL+"/mixed/", cmp.Or(*pages, 1000)), *tabs)
	default:
		err = compare(addresses(server.URL+"/page/", cmp.Or(*pages, 200)), *tabs)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func site() http.Handler {
	var script strings.Builder
	for i := range 2000 { // about 100 kB, as a small framework has
		fmt.Fprintf(&script, "function part%d(a, b) { return a * %d + b.length }\n", i, i)
	}
	script.WriteString(`list.children.length || fetch("/api" + location.pathname).then(r => r.json()).then(rows =>
		list.innerHTML = rows.map(row => "<li class=row>" + row).join(""))`)
	file := func(kind, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			w.Header().Set("Cache-Control", "max-age=3600")
			_, _ = io.WriteString(w, text)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("/app.js", file("text/javascript", script.String()))
	mux.Handle("/app.css", file("text/css", ".row { padding: 4px; border-bottom: 1px solid }"))
	mux.Handle("/page/", file("text/html", `<!doctype html><title>Rows</title>
		<link rel=stylesheet href=/app.css><ul id=list></ul><script src=/app.js></script>`))
	mux.HandleFunc("/mixed/{n}", mixedPage)
	mux.HandleFunc("/api/{kind}/{n}", func(w http.ResponseWriter, r *http.Request) {
		row := strconv.Quote("row of page " + r.PathValue("n") + ".")
		fmt.Fprint(w, "[", strings.Repeat(row+",", rowsPerPage-1), row, "]")
	})
	return mux
}

func addresses(base string, n int) (urls []string) {
	for i := range n {
		urls = append(urls, fmt.Sprint(base, i))
	}
	return urls
}

// check fails a side that has taken a page too early, or another page.
func check(url, markup string) error {
	if rows := strings.Count(markup, "row of page "+path.Base(url)+"."); rows != rowsPerPage {
		return fmt.Errorf("%s has %d of its %d rows", url, rows, rowsPerPage)
	}
	return nil
}

func compare(urls []string, tabs int) error {
	sides := []struct {
		name string
		run  func() error
	}{
		{"chromedp, a tab for each page", func() error { return loop(urls, tabs) }},
		{"Trawl, waiting for the selector", func() error { return trawl(urls, tabs, ".row", func() {}) }},
		{"Trawl, waiting for the page to settle", func() error { return trawl(urls, tabs, "", func() {}) }},
	}
	var peer float64
	for _, side := range sides {
		start := time.Now()
		if err := side.run(); err != nil {
			return fmt.Errorf("%s: %w", side.name, err)
		}
		speed := float64(len(urls)) / time.Since(start).Seconds()
		peer = cmp.Or(peer, speed)
		fmt.Printf("%-40s %6.1f pages/s  %.2fx\n", side.name, speed, speed/peer)
	}
	return nil
}

func loop(urls []string, tabs int) error {
	// Chromium's own calls home find no address.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	defer stop()
	browser, cancel := chromedp.NewContext(allocator)
	defer cancel()
	if err := chromedp.Do(browser); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(tabs)
	for _, url := range urls {
		group.Go(func() error {
			tab, closeTab := chromedp.NewContext(browser)
			defer closeTab()
			if err := chromedp.Do(tab, chromedp.Navigate(url), chromedp.WaitReady(chromedp.CSS(".row"))); err != nil {
				return err
			}
			markup, err := chromedp.Run(tab, chromedp.OuterHTML(chromedp.CSS("html")))
			return cmp.Or(err, check(url, markup))
		})
	}
	return group.Wait()
}

type page struct{}

func (page) Parse(_ context.Context, res *spider.Response, out *spider.Out[string]) error {
	out.Item(res.URL)
	return check(res.URL, res.Source())
}

func trawl(urls []string, tabs int, waitFor string, onPage func()) error {
	browser, err := render.New(render.Config{Tabs: tabs})
	if err != nil {
		return err
	}
	defer browser.Close()
	eng, err := engine.New(spider.New("rows", page{}).StartAt(urls...), engine.Config{
		AllowStartHosts: true, Render: engine.Rendering{Browser: browser, All: &spider.Render{WaitFor: waitFor}},
	})
	if err != nil {
		return err
	}
	left := len(urls)
	for _, err := range eng.Items(context.Background()) {
		if err != nil {
			return err
		}
		left--
		onPage()
	}
	if left != 0 {
		return fmt.Errorf("%d pages are missing", left)
	}
	return nil
}
