// Package peer is what the Go crawlers that Trawl is compared with have in common: their arguments, their scope and
// duplicate filter, and their output.
package peer

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
)

// InFlight is the number of requests that a peer has open at once.
const InFlight = 16

// A Crawl is one run of a peer. It is safe for concurrent use.
type Crawl struct {
	Starts []string

	origins           []string
	withHeading       bool
	title, h1, anchor goquery.Matcher

	mu    sync.Mutex
	seen  map[string]bool
	items *json.Encoder
}

// Main parses the flags, reads the start URLs from standard input and calls run, which returns when all is crawled.
func Main(run func(*Crawl)) {
	output := flag.String("O", "items.jsonl", "the `file` for the items")
	withHeading := flag.Bool("h1", true, "extract the first h1 as well as the title")
	flag.Parse()
	starts, err := io.ReadAll(os.Stdin)
	Check(err)
	file, err := os.Create(*output)
	Check(err)
	buffer := bufio.NewWriterSize(file, 64<<10)

	c := &Crawl{
		Starts:      strings.Fields(string(starts)),
		withHeading: *withHeading,
		title:       goquery.Single("title"),
		h1:          goquery.Single("h1"),
		anchor:      cascadia.MustCompile("a[href]"),
		seen:        map[string]bool{},
		items:       json.NewEncoder(buffer),
	}
	for _, start := range c.Starts {
		c.seen[start] = true
		c.origins = append(c.origins, start[:strings.LastIndexByte(start, '/')+1])
	}
	run(c)
	Check(errors.Join(buffer.Flush(), file.Close()))
}

// Must returns value, or ends the program as [Check] does.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check ends the program on an error: a benchmark's run is whole or worthless.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Transport returns one that keeps every connection that the crawl opens.
func Transport() *http.Transport { return &http.Transport{MaxIdleConnsPerHost: InFlight} }

// Wants reports whether an absolute URL without a fragment is an .html page of a start site that is not yet seen,
// and marks it as seen.
func (c *Crawl) Wants(link string) bool {
	within := func(origin string) bool { return strings.HasPrefix(link, origin) }
	if !strings.HasSuffix(link, ".html") || !slices.ContainsFunc(c.origins, within) {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen[link] {
		return false
	}
	c.seen[link] = true
	return true
}

// NewLinks returns the page's links that the crawl [Crawl.Wants]. It resolves each different href once, with net/url.
func (c *Crawl) NewLinks(base *url.URL, page *goquery.Selection) (links []string) {
	hrefs := map[string]bool{}
	for _, a := range page.FindMatcher(c.anchor).EachIter() {
		href, _, _ := strings.Cut(strings.TrimSpace(a.AttrOr("href", "")), "#")
		if hrefs[href] {
			continue
		}
		hrefs[href] = true
		if resolved, err := base.Parse(href); err == nil {
			if link := resolved.String(); c.Wants(link) {
				links = append(links, link)
			}
		}
	}
	return links
}

// Extract writes the page's item.
func (c *Crawl) Extract(address *url.URL, status int, page *goquery.Selection) {
	item := struct {
		URL    string `json:"url"`
		Status int    `json:"status"`
		Title  string `json:"title"`
		H1     string `json:"h1,omitempty"`
	}{URL: address.String(), Status: status, Title: page.FindMatcher(c.title).First().Text()}
	if c.withHeading {
		item.H1 = page.FindMatcher(c.h1).First().Text()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	Check(c.items.Encode(item))
}
