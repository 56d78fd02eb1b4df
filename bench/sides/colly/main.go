// Colly does the benchmark's job with Colly, tuned for speed.
package main

import (
	"flag"
	"strings"

	"github.com/gocolly/colly/v2"

	"github.com/trawl/trawl/bench/sides/peer"
)

func main() {
	ownLinks := flag.Bool("own-links", false, "find and resolve links as the bare loop does, and not through Colly")
	peer.Main(func(crawl *peer.Crawl) {
		c := colly.NewCollector(colly.Async(), colly.MaxBodySize(0))
		c.WithTransport(peer.Transport())
		c.SetRequestTimeout(0)
		peer.Check(c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: peer.InFlight}))

		c.OnHTML("html", func(e *colly.HTMLElement) {
			crawl.Extract(e.Request.URL, e.Response.StatusCode, e.DOM)
			if *ownLinks {
				for _, link := range crawl.NewLinks(e.Request.URL, e.DOM) {
					peer.Check(c.Visit(link))
				}
			}
		})
		if !*ownLinks && !crawl.IsReal {
			c.OnHTML("a[href]", func(e *colly.HTMLElement) {
				// AbsoluteURL gives "" for a link within the page, without parsing it.
				if link, _, _ := strings.Cut(e.Request.AbsoluteURL(e.Attr("href")), "#"); crawl.Wants(link) {
					peer.Check(c.Visit(link))
				}
			})
		}
		for _, start := range crawl.Starts {
			peer.Check(c.Visit(start))
		}
		c.Wait()
	})
}
