package sitemap_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider/sitemap"
)

// BenchmarkSitemap reports the heap while a crawl reads a sitemap: alone, and with its pages going to the frontier.
func BenchmarkSitemap(b *testing.B) {
	for _, count := range []int{5_000, 50_000} {
		var entries strings.Builder
		for i := range count {
			fmt.Fprintf(&entries, "<url><loc>/tea/%d</loc><lastmod>2024-05-06T07:08:09Z</lastmod>"+
				"<changefreq>weekly</changefreq><priority>0.5</priority></url>\n", i)
		}
		file := []byte(gzipped("<urlset>" + entries.String() + "</urlset>"))
		for _, job := range []string{"read", "queue"} {
			b.Run(fmt.Sprint(job, "/", count), func(b *testing.B) {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					w.Write(file)
				}))
				defer server.Close()
				for b.Loop() {
					readSitemap(b, server.URL+"/sitemap.xml.gz", count, job == "queue")
				}
			})
		}
	}
}

func readSitemap(b *testing.B, url string, want int, queue bool) {
	count := 0
	s := sitemap.New("sitemap", sitemap.Options[string]{
		Rules: []sitemap.Rule[string]{{Callback: Page{}}},
		Keep: func(sitemap.Entry) bool {
			if count++; count == want {
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				b.ReportMetric(float64(memory.HeapAlloc)/1e6, "live-heap-MB")
			}
			return queue
		},
	}).StartAt(url)
	eng, err := engine.New(s, engine.Config{AllowStartHosts: true, IgnoreRobots: true, MaxPages: 1})
	require.NoError(b, err)
	require.NoError(b, eng.Run(b.Context()))
	require.Equal(b, want, count)
	if queue {
		require.EqualValues(b, want, eng.Stats().Pending)
	}
}
