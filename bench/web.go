package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const pageSize = 600

// A web is a set of generated sites, each on a loopback address of its own, and the limits that a crawl must keep.
type web struct {
	hosts          []host
	perHost, inAll int
}

// A host's pages form a tree, from /0.html down.
type host struct {
	pages, fanOut int
	delay         time.Duration // of every answer, that for robots.txt too
}

// page links to the first page, to its parent and to its children, and is filled up to pageSize.
func (h host) page(n int) []byte {
	const end = "</p></body></html>"
	const filler = "The tide comes in and the tide goes out. "
	b := fmt.Appendf(make([]byte, 0, pageSize+len(filler)),
		`<!DOCTYPE html><html><head><title>Page %d</title></head><body><h1>Heading %[1]d</h1>`+
			`<a href="/0.html">Home</a> <a href="/%d.html">Up</a>`, n, max(n-1, 0)/h.fanOut)
	for child := n*h.fanOut + 1; child <= (n+1)*h.fanOut && child < h.pages; child++ {
		b = fmt.Appendf(b, ` <a href="/%d.html">Down</a>`, child)
	}
	b = append(b, "<p>"...)
	for room := pageSize - len(end) - len(b); room > 0; room -= len(filler) {
		b = append(b, filler[:min(room, len(filler))]...)
	}
	return append(b, end...)
}

// floor returns a time that no crawl within the limits can beat. On each host robots.txt and the first page come one
// after the other and the rest perHost at a time; and all the waiting must fit into inAll slots.
func (w web) floor() time.Duration {
	var longest, total time.Duration
	for _, h := range w.hosts {
		turns := 2 + (h.pages-1+w.perHost-1)/w.perHost
		longest = max(longest, time.Duration(turns)*h.delay)
		total += time.Duration(1+h.pages) * h.delay
	}
	return max(longest, total/time.Duration(w.inAll))
}

func (w web) serve(string) (*sites, error) {
	var (
		open    = &gauge{byHost: make([]int, len(w.hosts))}
		servers []*http.Server
		serving sync.WaitGroup
	)
	s := &sites{items: items{}, floor: w.floor(), check: func() error { return open.within(w.perHost, w.inAll) }}
	s.stop = func() {
		for _, server := range servers {
			server.Close()
		}
		serving.Wait()
	}
	for i, h := range w.hosts {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.1.%d.%d:0", i/250, 1+i%250))
		if err != nil {
			s.stop()
			return nil, err
		}
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			open.add(i, 1)
			time.Sleep(h.delay)
			open.add(i, -1) // before the answer, which lets the crawler send its next request
			h.answer(w, r)
		})}
		servers = append(servers, server)
		serving.Go(func() { _ = server.Serve(listener) }) // a host that fails shows as missing items
		s.starts = append(s.starts, fmt.Sprintf("http://%s/0.html", listener.Addr()))
		for n := range h.pages {
			url := fmt.Sprintf("http://%s/%d.html", listener.Addr(), n)
			s.items[url] = item{URL: url, Status: http.StatusOK, Title: fmt.Sprint("Page ", n), H1: fmt.Sprint("Heading ", n)}.squeezed()
		}
	}
	return s, nil
}

func (h host) answer(w http.ResponseWriter, r *http.Request) {
	n, err := strconv.Atoi(strings.TrimSuffix(r.URL.Path[1:], ".html"))
	if err != nil || n < 0 || n >= h.pages {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Write(h.page(n))
}

// A gauge counts the requests that are open, and remembers the most.
type gauge struct {
	mu                   sync.Mutex
	byHost               []int
	all                  int
	mostOnOne, mostInAll int
}

func (g *gauge) add(host, n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.byHost[host] += n
	g.all += n
	g.mostOnOne, g.mostInAll = max(g.mostOnOne, g.byHost[host]), max(g.mostInAll, g.all)
}

func (g *gauge) within(perHost, inAll int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.mostOnOne > perHost || g.mostInAll > inAll {
		return fmt.Errorf("the servers saw %d requests at once on one host and %d in all; the limits are %d and %d",
			g.mostOnOne, g.mostInAll, perHost, inAll)
	}
	return nil
}
