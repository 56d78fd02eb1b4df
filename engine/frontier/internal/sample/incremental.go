package sample

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
	"github.com/trawl/trawl/spider"
)

// A page is what a request gives. Those that a site lacks fail.
type page struct {
	items     int
	links     []string
	redirects string // the path that it leads to, which gives the items
}

type site map[string]page

// at returns a request for a path. The pages lie on several hosts, and so in several partitions.
func at(path string, depth int) frontier.Entry {
	e := entry(string(rune('a'+len(path)%2)) + path)
	e.Request.Trail.Depth = depth
	return e
}

func pathOf(req *spider.Request) string { return req.URL[len("https://a"):] }

// crawl runs a job to its end from "/", and returns the paths that were parsed or have failed.
func (s site) crawl(t *testing.T, f frontier.Frontier, adjust func(path string, e frontier.Entry)) (visited []string) {
	t.Helper()
	open(t, f, jar{})
	defer func() { require.NoError(t, f.Close()) }()
	push(t, f, at("/", 0))
	for {
		offer, err := f.Lease(t.Context(), 1)
		require.NoError(t, err)
		if offer.Pending == 0 {
			return visited
		}
		for _, l := range offer.Leases {
			f.Finish(l.Slot, pace(""), true)
			result := s.visit(t, f, l, adjust)
			if result.Step == frontier.Parsed || result.Step == frontier.Failed {
				visited = append(visited, pathOf(l.Request))
			}
			require.NoError(t, f.Commit(t.Context(), frontier.Checkpoint{Results: []frontier.Result{result}}))
		}
	}
}

func (s site) visit(
	t *testing.T, f frontier.Frontier, l frontier.Lease, adjust func(path string, e frontier.Entry),
) frontier.Result {
	t.Helper()
	page, exists := s[pathOf(l.Request)]
	if !exists {
		return frontier.Result{Lease: l, Step: frontier.Failed}
	}
	if page.redirects != "" {
		next := at(page.redirects, l.Request.Trail.Depth).Request
		next.Trail.Redirects = []string{l.Request.URL}
		return frontier.Result{Lease: l, Step: frontier.Requeued, Request: next}
	}
	claimed, err := f.Claim(t.Context(), l, frontier.Fingerprint(l.Request))
	if require.NoError(t, err); !claimed {
		return frontier.Result{Lease: l, Step: frontier.Skipped}
	}
	for _, link := range page.links {
		e := at(link, l.Request.Trail.Depth+1)
		e.Parent = l.ID
		adjust(link, e)
		push(t, f, e)
	}
	return frontier.Result{Lease: l, Step: frontier.Parsed, Items: page.items, Links: len(page.links)}
}

func links(paths ...string) []string { return paths }

// Incremental checks which pages the second of two incremental runs visits. NewJob makes room for an empty job, and
// returns a function that gives a new, unopened frontier for it.
func Incremental(t *testing.T, newJob func(t *testing.T) func(frontier.Runs) frontier.Frontier) {
	t.Helper()
	lastmod := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		site, changes site
		adjust        func(run int, path string, e frontier.Entry)
		expiry        time.Duration
		want          []string
	}{
		"every page gives an item and links": {
			site: site{
				"/": {items: 1, links: links("/news")}, "/news": {items: 1, links: links("/", "/a", "/b")},
				"/a": {items: 1, links: links("/", "/news", "/b")}, "/b": {items: 1, links: links("/", "/a")},
			},
			changes: site{"/news": {items: 1, links: links("/c", "/a", "/b")}, "/c": {items: 1, links: links("/a")}},
			want:    links("/", "/news", "/c"),
		},
		"a listing whose pages another had found first": {
			site: site{
				"/": {links: links("/all", "/red")}, "/all": {items: 1, links: links("/a")},
				"/red": {items: 1, links: links("/a")}, "/a": {items: 1},
			},
			changes: site{"/red": {items: 1, links: links("/a", "/b")}, "/b": {items: 1}},
			want:    links("/", "/all", "/red", "/b"),
		},
		"listings give the items, and the last had only one": {
			site:    site{"/": {items: 9, links: links("/2")}, "/2": {items: 1}},
			changes: site{"/2": {items: 9, links: links("/3")}, "/3": {items: 1}},
			want:    links("/", "/2", "/3"),
		},
		"failed pages and pages without items": {
			site: site{"/": {links: links("/gone", "/empty", "/reviews")}, "/empty": {}, "/reviews": {items: 5}},
			want: links("/", "/gone", "/empty"),
		},
		"expired": {
			site:   site{"/": {links: links("/a")}, "/a": {items: 1}},
			expiry: time.Nanosecond, want: links("/", "/a"),
		},
		"not expired": {
			site:   site{"/": {links: links("/a")}, "/a": {items: 1}},
			expiry: time.Hour, want: links("/"),
		},
		"revisit and lastmod": {
			site: site{
				"/":     {links: links("/feed", "/new", "/old")},
				"/feed": {items: 1}, "/new": {items: 1}, "/old": {items: 1},
			},
			adjust: func(run int, path string, e frontier.Entry) {
				e.Request.Revisit, e.Request.Modified = path == "/feed", lastmod
				if path == "/new" {
					e.Request.Modified = lastmod.AddDate(0, 0, run)
				}
			},
			want: links("/", "/feed", "/new"),
		},
		"a link is seen before the sitemap's newer lastmod": {
			site: site{"/": {links: links("/a", "/sitemap")}, "/sitemap": {links: links("/a")}, "/a": {items: 1}},
			adjust: func(run int, _ string, e frontier.Entry) {
				if e.Request.Trail.Depth == 2 {
					e.Request.Modified = lastmod.AddDate(0, 0, run)
				}
			},
			want: links("/", "/sitemap", "/a"),
		},
		"a first lastmod is compared with the last fetch": {
			site: site{"/": {links: links("/new", "/old")}, "/new": {items: 1}, "/old": {items: 1}},
			adjust: func(run int, path string, e frontier.Entry) {
				if run == 1 {
					e.Request.Modified = map[string]time.Time{"/old": lastmod, "/new": time.Now().Add(time.Hour)}[path]
				}
			},
			want: links("/", "/new"),
		},
		"a page is reached by a redirect, and next time by a link": {
			site:    site{"/": {links: links("/away")}, "/away": {redirects: "/a"}, "/a": {items: 1}},
			changes: site{"/": {links: links("/a", "/away")}},
			want:    links("/"),
		},
		"a page is reached by a link, and next time by a redirect": {
			site:    site{"/": {links: links("/a")}, "/away": {redirects: "/a"}, "/a": {items: 1}},
			changes: site{"/": {links: links("/away")}},
			want:    links("/"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob(t)
			var visited []string
			for run := range 2 {
				f := job(frontier.Runs{Incremental: true, Expiry: test.expiry})
				visited = test.site.crawl(t, f, func(path string, e frontier.Entry) {
					if test.adjust != nil {
						test.adjust(run, path, e)
					}
				})
				maps.Copy(test.site, test.changes)
			}
			assert.ElementsMatch(t, test.want, visited)
		})
	}
}
