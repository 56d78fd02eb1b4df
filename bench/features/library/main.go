// Library reads the shop with net/http and the feature's own library, and no framework. It has no robots.txt, retries,
// cookies, charsets or limits for each host, and what it stores need not agree after a crash.
package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/trawl/trawl/bench/features/shop"
	"github.com/trawl/trawl/bench/sides/peer"
)

func main() {
	order := shop.ParseOrder(os.Args[1:])
	client := &http.Client{Transport: peer.Transport()}
	read, queue, out := newReader(order.Reader), newQueue(order.State), newSink(order.Output)
	start := order.Origin + "/page/0"
	if order.Reader == "sitemap" {
		start = order.Origin + "/sitemap.xml"
	}

	var writing sync.Mutex
	peer.Walk(queue.advance("", []string{start}), func(request string) []string {
		link, _, _ := strings.Cut(request, " ")
		products, next := read(peer.Must(url.Parse(link)), cached(order.Cache, client, request))
		writing.Lock()
		out.write(products)
		writing.Unlock()
		return queue.advance(request, next)
	})
	out.close()
	queue.close()
}

func cached(dir string, client *http.Client, request string) []byte {
	if dir == "" {
		return fetch(client, request)
	}
	path := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(request))))
	body, err := os.ReadFile(path)
	if err != nil {
		body = fetch(client, request)
		peer.Check(os.MkdirAll(dir, 0o700))
		peer.Check(os.WriteFile(path, body, 0o600))
	}
	return body
}

// fetch takes a URL, and for a POST a space and the form's fields.
func fetch(client *http.Client, request string) []byte {
	var res *http.Response
	if link, fields, isPost := strings.Cut(request, " "); isPost {
		res = peer.Must(client.Post(link, "application/x-www-form-urlencoded", strings.NewReader(fields)))
	} else {
		res = peer.Must(client.Get(link))
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		log.Fatal(request, ": ", res.Status)
	}
	body := make([]byte, res.ContentLength)
	peer.Must(io.ReadFull(res.Body, body))
	return body
}
