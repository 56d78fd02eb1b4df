// Ratelimit crawls a loopback host that has a token bucket, with default settings, and prints the pages lost, the
// refusals and the time against the least that the bucket allows:
//
//	cd bench && go run ./ratelimit
//
// The targets are for the flags' defaults. A missed one is printed as MISSED; only a lost page is an error.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

// A host serves an index and the pages that it links to. Every request takes a token, that for robots.txt too.
type host struct {
	pages, status int
	retryAfter    string
	tokens        *rate.Limiter
	refusals      atomic.Int64
}

func (h *host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	switch {
	case !h.tokens.Allow():
		h.refusals.Add(1)
		if h.retryAfter != "" {
			w.Header().Set("Retry-After", h.retryAfter)
		}
		w.WriteHeader(h.status)
	case r.URL.Path == "/robots.txt":
		http.NotFound(w, r)
	case r.URL.Path == "/":
		for i := 1; i < h.pages; i++ {
			fmt.Fprintf(w, `<a href="/%d">page</a>`, i)
		}
	}
}

// Page gives its URL and follows its links.
type Page struct{}

func (Page) Parse(_ context.Context, res *spider.Response, out *spider.Out[string]) error {
	out.Item(res.URL)
	for link := range res.Links("a") {
		out.Follow(link, Page{})
	}
	return nil
}

func main() {
	var h host
	perSecond := flag.Float64("rate", 20, "tokens a second")
	burst := flag.Int("burst", 20, "the bucket's size")
	flag.IntVar(&h.pages, "pages", 300, "pages on the host")
	flag.IntVar(&h.status, "status", http.StatusTooManyRequests, "the status of a refusal")
	flag.StringVar(&h.retryAfter, "retry-after", "1", "its Retry-After; empty for none")
	flag.Parse()
	log.SetFlags(0)
	if *perSecond <= 0 || *burst < 1 || h.pages <= *burst {
		log.Fatal("give a rate and a burst above 0, and more pages than the burst")
	}
	h.tokens = rate.NewLimiter(rate.Limit(*perSecond), *burst)
	if err := measure(&h); err != nil {
		log.Fatal(err)
	}
}

func measure(h *host) error {
	server := httptest.NewServer(h)
	defer server.Close()
	eng, err := engine.New(spider.New("ratelimit", Page{}).StartAt(server.URL), engine.Config{AllowStartHosts: true})
	if err != nil {
		return err
	}
	got := map[string]bool{}
	for url, failure := range eng.Items(context.Background()) {
		if err = failure; err == nil {
			got[url] = true
		}
	}

	took, least := eng.Stats().Elapsed.Seconds(), float64(h.pages-h.tokens.Burst())/float64(h.tokens.Limit())
	fmt.Printf("%d pages in %.1f s; the bucket allows %.1f s\n", len(got), took, least)
	report("pages lost", float64(h.pages-len(got)), 0)
	report("refusals", float64(h.refusals.Load()), 30)
	report("time ratio", took/least, 1.5)
	return err
}

func report(name string, value, most float64) {
	verdict := "met"
	if value > most {
		verdict = "MISSED"
	}
	fmt.Printf("%-10s %6.4g   target at most %g: %s\n", name, value, most, verdict)
}
