// Package shop is the generated site on which the features are timed.
package shop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Product is the item of every feature.
type Product struct {
	URL   string `json:"url" xml:"url" parquet:"url" css:"h3 a" extract:"url"`
	Name  string `json:"name" xml:"name" parquet:"name" css:"h3 a"`
	Price string `json:"price" xml:"price" parquet:"price" css:".price"`
}

// A Listing is a page of the JSON API.
type Listing struct {
	Products []Product `json:"products"`
	More     []string  `json:"more"`
}

// A Kind is what a shop's pages are.
type Kind int

const (
	Shelves  Kind = iota // 20 products in 14 KB of HTML, with menus, a form and links to four more shelves
	Articles             // one text of 12 KB, with the same menus and links
	API                  // a Listing of 100 products
	Index                // a Listing of one product and 30 links, of which most lead to pages that are known
)

// A Shop serves /page/0 and the pages below it, which form a tree. It also has /sitemap.xml, and answers a POST of a
// shelf's form with the shelf that was chosen.
type Shop struct {
	Products []Product // the right result
	Requests atomic.Int64

	origin  string
	kind    Kind
	pages   [][]byte
	sitemap []byte
	random  *rand.Rand
}

const fanOut = 4

// New makes all pages beforehand, so that serving them takes little from the crawler's cores.
func New(origin string, kind Kind, pages int) *Shop {
	s := &Shop{origin: origin, kind: kind, pages: make([][]byte, pages), random: rand.New(rand.NewPCG(1, 2))}
	s.sitemap = []byte(`<?xml version="1.0" encoding="UTF-8"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`)
	for n := range s.pages {
		s.pages[n] = [...]func(int) []byte{s.shelf, s.article, s.listing, s.index}[kind](n)
		s.sitemap = fmt.Appendf(s.sitemap, "<url><loc>%s</loc><lastmod>2024-03-01</lastmod></url>\n", s.url(n))
	}
	s.sitemap = append(s.sitemap, "</urlset>"...)
	return s
}

func (s *Shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Requests.Add(1)
	number := strings.TrimPrefix(r.URL.Path, "/page/")
	if r.Method == http.MethodPost && r.PostFormValue("token") == "open" && r.PostFormValue("sort") == "name" {
		number = r.PostFormValue("shelf")
	}
	n, err := strconv.Atoi(number)
	switch {
	case r.URL.Path == "/sitemap.xml":
		answer(w, "application/xml", s.sitemap)
	case err != nil || n < 0 || n >= len(s.pages):
		http.NotFound(w, r)
	case s.kind == API || s.kind == Index:
		answer(w, "application/json", s.pages[n])
	default:
		answer(w, "text/html; charset=utf-8", s.pages[n])
	}
}

func answer(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Write(body)
}

func (s *Shop) url(n int) string { return fmt.Sprint(s.origin, "/page/", n) }

func (s *Shop) children(n int) (below []int) {
	for child := n*fanOut + 1; child <= (n+1)*fanOut && child < len(s.pages); child++ {
		below = append(below, child)
	}
	return below
}

func (s *Shop) words(n int) string {
	known := []string{
		"tide", "harbour", "lantern", "café", "north", "salt", "rope", "winter", "chart", "gull", "and", "of", "the",
	}
	picked := make([]string, n)
	for i := range picked {
		picked[i] = known[s.random.IntN(len(known))]
	}
	return strings.Join(picked, " ")
}

func (s *Shop) stock(n int) []Product {
	for range n {
		price := fmt.Sprintf("%d.%02d", 1+s.random.IntN(90), s.random.IntN(100))
		s.Products = append(s.Products, Product{fmt.Sprint(s.origin, "/product/", len(s.Products)), s.words(4), price})
	}
	return s.Products[len(s.Products)-n:]
}

func (s *Shop) listing(n int) []byte { return s.encode(Listing{Products: s.stock(100)}, s.children(n)) }

func (s *Shop) index(n int) []byte {
	links := s.children(n)
	for len(links) < 30 {
		links = append(links, s.random.IntN(n+1))
	}
	return s.encode(Listing{Products: s.stock(1)}, links)
}

func (s *Shop) encode(listing Listing, links []int) []byte {
	for _, n := range links {
		listing.More = append(listing.More, s.url(n))
	}
	body, _ := json.Marshal(listing) // it holds only strings
	return body
}

func (s *Shop) shelf(n int) []byte {
	var b bytes.Buffer
	b.WriteString(`<form id="browse" method="post" action="/browse"><input type="hidden" name="token" value="open">
<input name="q"><select name="sort"><option>price<option selected>name</select><select name="shelf">`)
	for _, child := range s.children(n) {
		fmt.Fprintf(&b, `<option value="%d">Shelf %[1]d</option>`, child)
	}
	b.WriteString(`</select><button>Go</button></form><ol class="grid">`)
	for _, p := range s.stock(20) {
		path := strings.TrimPrefix(p.URL, s.origin)
		fmt.Fprintf(&b, `
<li class="cell"><article class="product">
  <img class="cover" src="%s.jpg" alt="" loading="lazy" width="120" height="180">
  <h3><a href="%[1]s">%s</a></h3>
  <p class="about">%s &amp; <em>%s</em></p>
  <div class="offer"><span class="price">%s</span> <span class="stock in">In stock</span></div>
</article></li>`, path, p.Name, s.words(30), s.words(3), p.Price)
	}
	return s.frame(n, b.String()+"</ol>")
}

// article gives a product whose name is the text, with white space where Markdown has it.
func (s *Shop) article(n int) []byte {
	var markup, text strings.Builder
	for range 16 {
		strong, rest := s.words(2), s.words(50)+", "+s.words(50)+"."
		fmt.Fprintf(&markup, "<p><strong>%s</strong> %s</p>\n", strong, rest)
		fmt.Fprintf(&text, "**%s** %s\n\n", strong, rest)
	}
	s.Products = append(s.Products, Product{URL: s.url(n), Name: strings.TrimSpace(text.String())})
	return s.frame(n, "<article>"+markup.String()+"</article>")
}

func (s *Shop) frame(n int, content string) []byte {
	var b bytes.Buffer
	b.WriteString(`<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">
<link rel="stylesheet" href="/shop.css"><script>window.shop = {"tills": [1, 2]};</script></head><body><nav><ul>`)
	for i := range 40 {
		fmt.Fprintf(&b, "<li class=\"menu\"><a href=\"/topic/%d\">%s</a></li>\n", i, s.words(2))
	}
	fmt.Fprintf(&b, `</ul></nav><main>%s</main><nav class="pager">`, content)
	for _, child := range s.children(n) {
		fmt.Fprintf(&b, `<a class="more" href="/page/%d">More</a> `, child)
	}
	fmt.Fprintf(&b, "</nav><footer>%s</footer></body></html>", s.words(20))
	return b.Bytes()
}
