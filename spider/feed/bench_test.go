package feed_test

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/spider"
	"github.com/trawl/trawl/spider/feed"
)

type Product struct{ SKU, About string }

// Products reads a feed in the format that its URL names.
type Products struct{}

func (Products) Parse(_ context.Context, res *spider.Response, out *spider.Out[Product]) error {
	if strings.HasSuffix(res.URL, ".csv") {
		for row, err := range feed.CSV(res, "sku", "about") {
			if err != nil {
				return err
			}
			out.Item(Product{row.Get("sku"), row.Get("about")})
		}
		return nil
	}
	for product, err := range feed.XML(res, "product") {
		if err != nil {
			return err
		}
		out.Item(Product{product.Text("sku"), product.Text("about")})
	}
	return nil
}

// BenchmarkFeed takes feeds of 500-byte records from a server to a loop over their items.
func BenchmarkFeed(b *testing.B) {
	const recordSize = 500
	for _, format := range []struct{ name, head, record, tail string }{
		{"xml", "<all>", "<product><sku>%09d</sku><price>9.50</price><about>%s</about></product>\n", "</all>"},
		{"csv", "sku,price,about\n", "%09d,9.50,\"%s\"\n", ""},
	} {
		about := strings.Repeat("Tea, hot. ", 50)[:recordSize-len(fmt.Sprintf(format.record, 0, ""))]
		for _, megabytes := range []int{50, 500} {
			b.Run(fmt.Sprintf("%s/%dMB", format.name, megabytes), func(b *testing.B) {
				count := megabytes * 1e6 / recordSize
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					body := bufio.NewWriterSize(w, 64<<10)
					defer body.Flush()
					body.WriteString(format.head)
					for i := range count {
						fmt.Fprintf(body, format.record, i, about)
					}
					body.WriteString(format.tail)
				}))
				defer server.Close()
				b.SetBytes(int64(megabytes) * 1e6)
				for b.Loop() {
					readFeed(b, server.URL+"/feed."+format.name, count)
				}
			})
		}
	}
}

func readFeed(b *testing.B, url string, want int) {
	s := feed.New("feed", Products{}).StartAt(url)
	eng, err := engine.New(s, engine.Config{AllowStartHosts: true, IgnoreRobots: true})
	require.NoError(b, err)
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	count, peak := 0, uint64(0)
	for _, err := range eng.Items(b.Context()) {
		require.NoError(b, err)
		if count++; count%500 == 0 {
			metrics.Read(heap)
			peak = max(peak, heap[0].Value.Uint64())
		}
	}
	require.Equal(b, want, count)
	b.ReportMetric(float64(peak)/1e6, "peak-heap-MB")
}
