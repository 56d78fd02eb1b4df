package practice

import (
	"compress/gzip"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

func robots(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintf(w, "User-agent: *\nDisallow: /basket\n\nSitemap: %s/sitemap.xml\n", origin(r))
}

type location struct {
	URL      string `xml:"loc"`
	Modified string `xml:"lastmod,omitempty"`
}

type urlSet struct {
	XMLName xml.Name   `xml:"http://www.sitemaps.org/schemas/sitemap/0.9 urlset"`
	URLs    []location `xml:"url"`
}

func sitemapIndex(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/xml")
	writeXML(w, struct {
		XMLName  xml.Name   `xml:"http://www.sitemaps.org/schemas/sitemap/0.9 sitemapindex"`
		Sitemaps []location `xml:"sitemap"`
	}{Sitemaps: []location{{URL: origin(r) + "/sitemap-pages.xml"}, {URL: origin(r) + "/sitemap-books.xml.gz"}}})
}

func pagesSitemap(w http.ResponseWriter, r *http.Request) {
	set := urlSet{URLs: []location{{URL: origin(r) + "/"}}}
	for _, category := range categories() {
		set.URLs = append(set.URLs, location{URL: origin(r) + category.Path()})
	}
	w.Header().Set("Content-Type", "application/xml")
	writeXML(w, set)
}

func (s *site) booksSitemap(w http.ResponseWriter, r *http.Request) {
	var set urlSet
	for _, book := range s.books {
		set.URLs = append(set.URLs, location{origin(r) + book.Path(), book.Added.Format(time.DateOnly)})
	}
	w.Header().Set("Content-Type", "application/gzip")
	zipped := gzip.NewWriter(w)
	defer zipped.Close()
	writeXML(zipped, set)
}

func (s *site) feed(w http.ResponseWriter, r *http.Request) {
	type item struct {
		Title       string   `xml:"title"`
		Link        string   `xml:"link"`
		GUID        string   `xml:"guid"`
		Category    Category `xml:"category"`
		Published   string   `xml:"pubDate"`
		Description string   `xml:"description"`
	}
	var items []item
	for _, book := range slices.Backward(s.books[len(s.books)-listingSize:]) {
		link, published := origin(r)+book.Path(), book.Added.Format(time.RFC1123Z)
		items = append(items, item{book.Title, link, link, book.Category, published, book.Description})
	}
	w.Header().Set("Content-Type", "application/rss+xml")
	writeXML(w, struct {
		XMLName     xml.Name `xml:"rss"`
		Version     string   `xml:"version,attr"`
		Title       string   `xml:"channel>title"`
		Link        string   `xml:"channel>link"`
		Description string   `xml:"channel>description"`
		Items       []item   `xml:"channel>item"`
	}{Version: "2.0", Title: "Practice Books", Link: origin(r) + "/", Description: "New on our shelves", Items: items})
}

func writeXML(w io.Writer, document any) {
	fmt.Fprint(w, xml.Header)
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	_ = encoder.Encode(document) // fails only if the client has left
}
