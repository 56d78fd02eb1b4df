package main

import (
	"slices"
	"time"
)

// A job is one crawl that several sides do in turn.
type job struct {
	name, about string
	serve       func(dir string) (*sites, error)
	sides       []side // the first is the one that the ratios are about
	targets     []target
}

// A side is a crawler. It reads start URLs from standard input, and takes -O FILE for its items as JSON Lines.
type side struct {
	name       string
	source     string // a Go program's folder or a Python script, from here
	args       []string
	env        []string
	urlsAsArgs bool // it takes the start URLs as arguments instead
}

func (s side) with(args ...string) side {
	s.args = slices.Concat(s.args, args)
	return s
}

func (s side) withEnv(variable string) side {
	s.env = append(slices.Clip(s.env), variable)
	return s
}

func (s side) as(name string) side {
	s.name = name
	return s
}

// sites are what a job crawls, while they are being served.
type sites struct {
	starts []string
	stop   func()

	// Only generated sites have these.
	items items         // the right result
	floor time.Duration // the least time that the limits allow
	check func() error  // whether the crawlers have kept to the limits
}

func jobs() []job {
	var (
		sixteen  = []string{"--per-host", "16", "--concurrency", "16"}
		spider   = side{name: "trawl", source: "sides/trawl"}
		trawl    = spider.with(sixteen...)
		withTree = trawl.withEnv("BENCH_TREE=1")
		command  = side{name: "trawl", source: "../cmd/crawl", urlsAsArgs: true}
		colly    = side{name: "colly", source: "sides/colly"}
		ownLinks = colly.as("colly-own-links").with("-own-links")
		loop     = side{name: "loop", source: "sides/loop"}
		scrapy   = side{name: "scrapy", source: "sides/scrapy/spider.py"}
	)
	return []job{{
		name:  "real",
		about: "[class*=price], nav li a and article p on saved news and shop pages, 16 in flight",
		serve: serveSaved,
		sides: []side{
			trawl.withEnv("BENCH_REAL=1"), withTree.withEnv("BENCH_REAL=1").as("trawl-tree"), colly.with("-real"), loop.with("-real"),
		},
		targets: []target{fasterThan("colly", 3.5)},
	}, {
		name:    "extract",
		about:   "title and first h1 of every .html page of the four documentation sites, 16 in flight",
		serve:   serveDocs,
		sides:   []side{trawl, colly, ownLinks, loop},
		targets: []target{fasterThan("colly", 2), memoryTarget()},
	}, {
		name:    "gzip",
		about:   "the same, with gzipped pages",
		serve:   serveGzippedDocs,
		sides:   []side{trawl, colly, ownLinks, loop},
		targets: []target{fasterThan("colly", 2), memoryTarget()},
	}, {
		name:    "tree",
		about:   "the extract job with Trawl made to build every page's tree, as XPath needs",
		serve:   serveDocs,
		sides:   []side{withTree, colly, ownLinks, loop},
		targets: []target{fasterThan("colly", 2), memoryTarget()},
	}, {
		name:    "gziptree",
		about:   "the tree job with gzipped pages",
		serve:   serveGzippedDocs,
		sides:   []side{withTree, colly, ownLinks, loop},
		targets: []target{fasterThan("colly", 2), memoryTarget()},
	}, {
		name:  "links",
		about: "URL, title and links only, by crawl site",
		serve: serveDocs,
		sides: []side{
			command.with("site", "--allow", `\.html$`).with(sixteen...),
			colly.with("-h1=false"), ownLinks.with("-h1=false"), loop.with("-h1=false"),
		},
		targets: []target{fasterThan("colly", 4)},
	}, {
		name:    "tiny",
		about:   "100,000 pages of 600 bytes, 16 in flight",
		serve:   web{hosts: []host{{pages: 100_000, fanOut: 4}}, perHost: 16, inAll: 16}.serve,
		sides:   []side{trawl, colly, loop},
		targets: []target{cheaperThan("colly", 2)},
	}, {
		name:  "hosts",
		about: "100 hosts that answer in 100 ms and three that take 500 ms, 2 a host",
		serve: web{hosts: slices.Concat(
			slices.Repeat([]host{{pages: 17, fanOut: 16, delay: 500 * time.Millisecond}}, 3),
			slices.Repeat([]host{{pages: 97, fanOut: 96, delay: 100 * time.Millisecond}}, 100),
		), perHost: 2, inAll: 256}.serve,
		sides:   []side{spider.with("--per-host", "2")},
		targets: []target{shareOfLimit(100 / 1.1)},
	}, {
		name:  "wide",
		about: "5,000 hosts that answer in 100 ms, at the default limits",
		serve: web{
			hosts:   slices.Repeat([]host{{pages: 3, fanOut: 2, delay: 100 * time.Millisecond}}, 5000),
			perHost: 8, inAll: 256,
		}.serve,
		sides:   []side{spider},
		targets: []target{shareOfLimit(90)},
	}, {
		name:    "state",
		about:   "the extract job with --state DIR, against the same in memory",
		serve:   serveDocs,
		sides:   []side{trawl.as("trawl-state").with("--state", "state"), trawl},
		targets: []target{slowerByAtMost("trawl", 15)},
	}, {
		name:    "scrapy",
		about:   "the extract job against Scrapy",
		serve:   serveDocs,
		sides:   []side{trawl, scrapy},
		targets: []target{fasterThan("scrapy", 15)},
	}}
}
