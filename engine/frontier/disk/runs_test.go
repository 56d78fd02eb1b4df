package disk

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/frontier"
)

// A page is what a request gives. Those that a site lacks fail.
type page struct {
	items     int
	links     []string
	redirects string // the path that it leads to, which gives the items
}

type site map[string]page

// crawl runs a job to its end from "/", and returns the paths that were parsed or have failed.
func (s site) crawl(p *process, adjust func(path string, e frontier.Entry)) (visited []string) {
	defer p.exit()
	p.push(entry("/", 0))
	for leases := p.lease(1).Leases; len(leases) > 0; leases = p.lease(1).Leases {
		lease, path := leases[0], pathOf(leases[0])
		if target := s[path].redirects; target != "" {
			claimed, err := p.Claim(p.t.Context(), lease, entry(target, 0).ID)
			require.NoError(p.t, err)
			if path = target; !claimed {
				p.commit(frontier.Result{Lease: lease, Step: frontier.Skipped})
				continue
			}
		}
		page, exists := s[path]
		if visited = append(visited, path); !exists {
			p.commit(failed(lease))
			continue
		}
		for _, link := range page.links {
			e := entry(link, lease.Request.Trail.Depth+1)
			if e.Parent = lease.ID; adjust != nil {
				adjust(link, e)
			}
			p.push(e)
		}
		result := parsed(lease)
		result.Items, result.Links = page.items, len(page.links)
		p.commit(result)
	}
	return visited
}

func links(paths ...string) []string { return paths }

func TestIncrementalRun(t *testing.T) {
	t.Parallel()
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
				"/": {links: links("/feed", "/new", "/old")}, "/feed": {items: 1}, "/new": {items: 1}, "/old": {items: 1},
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
			site:    site{"/": {links: links("/old")}, "/old": {redirects: "/a"}, "/a": {items: 1}},
			changes: site{"/": {links: links("/a", "/old")}},
			want:    links("/"),
		},
		"a page is reached by a link, and next time by a redirect": {
			site:    site{"/": {links: links("/a")}, "/old": {redirects: "/a"}, "/a": {items: 1}},
			changes: site{"/": {links: links("/old")}},
			want:    links("/"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			place := newPlace(t)
			var visited []string
			for run := range 2 {
				p := place.open(Options{Incremental: true, Expiry: test.expiry})
				visited = test.site.crawl(p, func(path string, e frontier.Entry) {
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

func TestAgainBeginsANewRunOnlyAfterACleanEnd(t *testing.T) {
	t.Parallel()
	place, again := newPlace(t), Options{Again: true}
	first := place.open(again)
	first.push(entry("/", 0), entry("/gone", 0))
	result := parsed(first.lease(1).Leases[0])
	result.Items, result.State = 1, map[string][]byte{"spider/a": []byte("kept"), "sink/a": {1}, "start/a": {1}}
	first.commit(result)
	first.exit()

	p := place.open(again)
	assert.Equal(t, first.info.Run, p.info.Run, "an unfinished run is resumed")
	result = failed(p.lease(1).Leases[0])
	result.Progress = halfWay()
	p.commit(result)
	p.die()

	p = place.open(again)
	assert.Equal(t, first.info.Run, p.info.Run, "the sinks may not have been closed")
	p.exit()
	p = place.open(Options{})
	assert.Equal(t, first.info.Run, p.info.Run, "no new run was asked for")
	p.exit()

	p = place.open(Options{Again: true, Input: "other URLs"})
	assert.NotEqual(t, first.info.Run, p.info.Run)
	assert.False(t, p.info.Resumed)
	assert.Empty(t, p.info.Tally)
	assert.Equal(t, "kept", p.value("spider/a")+p.value("sink/a")+p.value("start/a"))
	assert.Equal(t, []frontier.Verdict{frontier.Queued, frontier.Queued}, p.push(entry("/", 1), entry("/gone", 1)))
	assert.Zero(t, p.lease(2).Leases[1].Progress)
	p.exit()
	for failure, err := range place.job(Options{}).Failed(t.Context()) {
		require.NoError(t, err)
		t.Errorf("%v is from the run before", failure)
	}
}
