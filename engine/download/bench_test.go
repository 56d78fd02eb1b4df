package download_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/engine/download"
	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/middleware/cookies"
	"github.com/trawl/trawl/spider"
)

// BenchmarkPage downloads a page with headers, cookies, limits and decompression, and with a bare http.Client, at
// sizes ten times apart. The figures include a small server.
func BenchmarkPage(b *testing.B) {
	for _, coding := range []string{"identity", "gzip"} {
		for _, size := range []int{600, 60_000, 600_000, 6_000_000} {
			url := servePage(b, coding, size)
			b.Run(fmt.Sprintf("%s/%d/trawl", coding, size), func(b *testing.B) {
				d, err := download.New(local())
				require.NoError(b, err)
				defer d.Close()
				headers, err := middleware.Headers(middleware.HeaderConfig{})
				require.NoError(b, err)
				fetch := middleware.Chain(middleware.Fetch(d.Fetch),
					headers, cookies.New().Middleware, middleware.Buffer(0, nil), middleware.Decompress)
				req := &spider.Request{URL: url, Trail: spider.Trail{Referer: url}}
				b.ReportAllocs()
				for b.Loop() {
					if res, err := fetch(b.Context(), req); err != nil || len(res.Body) != size {
						b.Fatal("no whole page: ", err)
					}
				}
			})
			b.Run(fmt.Sprintf("%s/%d/client", coding, size), func(b *testing.B) {
				client := &http.Client{Transport: &http.Transport{}}
				defer client.CloseIdleConnections()
				b.ReportAllocs()
				for b.Loop() {
					res, err := client.Get(url)
					require.NoError(b, err)
					if body, err := io.ReadAll(res.Body); err != nil || len(body) != size {
						b.Fatal("no whole page: ", err)
					}
					res.Body.Close()
				}
			})
		}
	}
}

func servePage(b *testing.B, coding string, size int) (url string) {
	body := []byte(strings.Repeat("<p>Some text.</p>", size/10)[:size])
	if coding == "gzip" {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		w.Write(body)
		require.NoError(b, w.Close())
		body = packed.Bytes()
	}
	response := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nServer: nginx\r\nDate: Sat, 01 Jan 2000 00:00:00 GMT\r\n"+
		"Content-Type: text/html\r\nContent-Encoding: %s\r\nContent-Length: %d\r\n\r\n%s", coding, len(body), body)
	return listen(b, "http", eachRequest(func(c net.Conn, _ string) bool {
		c.Write(response)
		return true
	})).url + "/page/123.html"
}
