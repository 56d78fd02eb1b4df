// Embed is an HTTP service with the engine inside. Each call runs a crawl of its own and streams the items to the
// caller as JSON Lines; a caller that reads slowly slows its crawl, and one that hangs up stops it.
//
//	go run ./cmd/crawl demo --serve
//	go run ./examples/embed -allow 127.0.0.1:8471
//	curl 'http://127.0.0.1:8080/titles?url=http://127.0.0.1:8471/'
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"strings"
	"time"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
)

// A Line is a page's title or, last in the stream, what went wrong.
type Line struct {
	URL   string `json:"url,omitempty"`
	Title string `json:"title,omitempty"`
	Error string `json:"error,omitempty"`
}

// Page is the callback for every page.
type Page struct{}

// Parse emits the title and follows the links.
func (Page) Parse(_ context.Context, res *spider.Response, out *spider.Out[Line]) error {
	out.Item(Line{URL: res.URL, Title: res.Text("title")})
	for link := range res.Links("a") {
		out.Follow(link, Page{})
	}
	return nil
}

// titles crawls the site in the url parameter. That is a stranger's choice, so private addresses stay refused but
// for those in allow.
func titles(allow []string) http.HandlerFunc {
	config := engine.Config{
		MaxPages: 100,
		MaxTime:  time.Minute,
		Hosts:    engine.NewHosts(engine.Config{PerHost: 4}), // four in all, however many callers want one site
	}
	config.HTTP.Allow = allow

	return func(w http.ResponseWriter, r *http.Request) {
		eng, err := engine.New(spider.New("titles", Page{}).StartAt(r.FormValue("url")).Within(), config)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/jsonl")
		lines, stream := json.NewEncoder(w), http.NewResponseController(w)
		for line, err := range eng.Items(r.Context()) {
			if err != nil {
				line = Line{Error: err.Error()}
			}
			if lines.Encode(line) != nil || stream.Flush() != nil {
				return
			}
		}
	}
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	allow := flag.String("allow", "", "private hosts that may be crawled, separated by spaces")
	flag.Parse()

	mux := http.NewServeMux()
	mux.Handle("GET /titles", titles(strings.Fields(*allow)))
	server := &http.Server{Addr: *listen, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
