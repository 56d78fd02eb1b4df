// Loop does the benchmark's job with net/http and goquery alone: no robots.txt, retries, cookies, charsets or limits
// for each host. It shows what the libraries cost without any framework.
package main

import (
	"io"
	"net/http"
	"sync"

	"github.com/PuerkitoBio/goquery"

	"github.com/trawl/trawl/bench/sides/peer"
)

func main() {
	peer.Main(func(crawl *peer.Crawl) {
		client := &http.Client{Transport: peer.Transport()}
		todo, found := make(chan string), make(chan []string)
		var workers sync.WaitGroup
		for range peer.InFlight {
			workers.Go(func() {
				for link := range todo {
					found <- visit(crawl, client, link)
				}
			})
		}
		for queue, busy := crawl.Starts, 0; len(queue) > 0 || busy > 0; {
			var offer chan string
			var next string
			if len(queue) > 0 {
				offer, next = todo, queue[0]
			}
			select {
			case offer <- next:
				queue, busy = queue[1:], busy+1
			case links := <-found:
				queue, busy = append(queue, links...), busy-1
			}
		}
		close(todo)
		workers.Wait()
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
