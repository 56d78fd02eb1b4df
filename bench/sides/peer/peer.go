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
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// InFlight is the number of requests that a peer has open at once.
const InFlight = 16

// A Crawl is one run of a peer. It is safe for concurrent use.
type Crawl struct {
	Starts []string
	IsReal bool // the pages are saved ones: more is taken from them, and no link is followed

	origins           []string
	withHeading       bool
	title, h1, anchor goquery.Matcher
	price, menu, text goquery.Matcher

	mu    sync.Mutex
	seen  map[string]bool
	items *json.Encoder
}

// Main parses the flags, reads the start URLs from standard input and calls run, which returns when all is crawled.
func Main(run func(*Crawl)) {
	output := flag.String("O", "items.jsonl", "the `file` for the items")
	withHeading := flag.Bool("h1", true, "extract the first h1 as well as the title")
	isReal := flag.Bool("real", false, "also extract a price, the menu and the text, and follow no link")
	flag.Parse()
	starts, err := io.ReadAll(os.Stdin)
	Check(err)
	file, err := os.Create(*output)
	Check(err)
	buffer := bufio.NewWriterSize(file, 64<<10)

	c := &Crawl{
		Starts:      strings.Fields(string(starts)),
		IsReal:      *isReal,
		withHeading: *withHeading,
		price:       goquery.Single("[class*=price]"),
		menu:        cascadia.MustCompile("nav li a"),
		text:        cascadia.MustCompile("article p"),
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
	if c.IsReal {
		return nil
	}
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

// texts joins the texts of some elements. Like Trawl, it leaves out the scripts and the like inside them.
func texts(elements *goquery.Selection) string {
	var all strings.Builder
	var add func(*html.Node)
	add = func(parent *html.Node) {
		for n := parent.FirstChild; n != nil; n = n.NextSibling {
			if n.Type == html.TextNode {
				all.WriteString(n.Data)
			} else if tag := n.DataAtom; tag != atom.Script && tag != atom.Style && tag != atom.Template && tag != atom.Iframe {
				add(n)
			}
		}
	}
	for i, n := range elements.Nodes {
		if i > 0 {
			all.WriteByte('|')
		}
		add(n)
	}
	return all.String()
}

// Extract writes the page's item.
func (c *Crawl) Extract(address *url.URL, status int, page *goquery.Selection) {
	item := struct {
		URL    string `json:"url"`
		Status int    `json:"status"`
		Title  string `json:"title"`
		H1     string `json:"h1,omitempty"`
		Price  string `json:"price,omitempty"`
		Menu   string `json:"menu,omitempty"`
		Text   string `json:"text,omitempty"`
	}{URL: address.String(), Status: status, Title: page.FindMatcher(c.title).First().Text()}
	if c.withHeading {
		item.H1 = texts(page.FindMatcher(c.h1))
	}
	if c.IsReal {
		item.Price, item.Menu, item.Text = texts(page.FindMatcher(c.price)), texts(page.FindMatcher(c.menu)), texts(page.FindMatcher(c.text))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	Check(c.items.Encode(item))
}
