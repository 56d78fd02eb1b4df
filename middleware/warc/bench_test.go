package warc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/nlnwa/gowarc/v3"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/spider"
)

// BenchmarkVersus archives the request and response of a page of 20 or 200 kB, with digests, and reads each side's
// file back.
func BenchmarkVersus(b *testing.B) {
	req := spider.Request{URL: "https://shop.test/books?page=2", Header: http.Header{"User-Agent": {"Trawl"}}}
	header := http.Header{"Content-Type": {"text/html; charset=utf-8"}, "Cache-Control": {"max-age=60"}}
	for feature, name := range map[string]string{"warc": "a.warc", "warc-gzip": "a.warc.gz"} {
		for i, size := range []string{"small", "large"} {
			var page []byte
			for random := rand.New(rand.NewPCG(1, 2)); len(page) < []int{20_000, 200_000}[i]; {
				page = fmt.Appendf(page, `<li class="book"><a href="/book/%d">A volume</a></li>`, random.Uint32())
			}
			check := func(b *testing.B, path string) {
				found := bodies(b, path)
				require.Len(b, found, b.N)
				require.Equal(b, string(page), found[b.N-1])
			}
			b.Run(feature+"/"+size+"/trawl", func(b *testing.B) {
				path := filepath.Join(b.TempDir(), name)
				archive, err := open(path)
				require.NoError(b, err)
				fetch := archive.Middleware(answer(spider.Response{Status: 200, Header: header, Body: page}))
				for b.Loop() {
					_, err := fetch(b.Context(), &req)
					require.NoError(b, err)
				}
				require.NoError(b, archive.Close())
				check(b, path)
			})
			b.Run(feature+"/"+size+"/library", func(b *testing.B) {
				dir := b.TempDir()
				writer := gowarc.NewWarcFileWriter(gowarc.WithCompression(feature == "warc-gzip"),
					gowarc.WithMaxFileSize(0), gowarc.WithAddWarcConcurrentToHeader(true),
					gowarc.WithFileNameGenerator(&gowarc.PatternNameGenerator{Directory: dir, Pattern: "a.warc"}))
				for b.Loop() {
					response := build(b, gowarc.Response, req.URL, head("HTTP/1.1 200 OK", header), page)
					request := build(b, gowarc.Request, req.URL, head("GET /books?page=2 HTTP/1.1", req.Header))
					written := writer.Write(response, request)
					require.NoError(b, errors.Join(written[0].Err, written[1].Err, response.Close(), request.Close()))
				}
				require.NoError(b, writer.Close())
				check(b, filepath.Join(dir, name))
			})
		}
	}
}

func build(b *testing.B, kind gowarc.RecordType, url string, parts ...[]byte) gowarc.WarcRecord {
	builder := gowarc.NewRecordBuilder(kind, gowarc.WithAddMissingDigest(true))
	builder.AddWarcHeaderTime(gowarc.WarcDate, time.Now())
	builder.AddWarcHeader(gowarc.WarcTargetURI, url)
	builder.AddWarcHeader(gowarc.ContentType, gowarc.ApplicationHttp+";msgtype="+kind.String())
	for _, part := range parts {
		_, err := builder.Write(part)
		require.NoError(b, err)
	}
	built, _, err := builder.Build()
	require.NoError(b, err)
	return built
}
