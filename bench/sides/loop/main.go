// Loop does the benchmark's job with net/http and goquery alone: no robots.txt, retries, cookies, charsets or limits
// for each host. It shows what the libraries cost without any framework.
package main

import (
	"io"
	"net/http"

	"github.com/PuerkitoBio/goquery"

	"github.com/trawl/trawl/bench/sides/peer"
)

func main() {
	peer.Main(func(crawl *peer.Crawl) {
		client := &http.Client{Transport: peer.Transport()}
		peer.Walk(crawl.Starts, func(link string) []string { return visit(crawl, client, link) })
	})
}

func visit(crawl *peer.Crawl, client *http.Client, link string) []string {
	res, err := client.Get(link)
	peer.Check(err)
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		_, err := io.Copy(io.Discard, res.Body) // to keep the connection
		peer.Check(err)
		return nil
	}
	doc, err := goquery.NewDocumentFromReader(res.Body)
	peer.Check(err)
	crawl.Extract(res.Request.URL, res.StatusCode, doc.Selection)
	return crawl.NewLinks(res.Request.URL, doc.Selection)
}
