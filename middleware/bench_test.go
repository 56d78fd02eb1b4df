package middleware_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/middleware"
	"github.com/trawl/trawl/spider"
)

// BenchmarkVersus decodes a page of 300 kB, and one of 3 MB that has to wait in a file, with Decompress under Buffer
// and with a reused reader of the library.
func BenchmarkVersus(b *testing.B) {
	gzipReader, brotliReader := new(gzip.Reader), brotli.NewReader(nil)
	zstdReader, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	require.NoError(b, err)
	defer zstdReader.Close()
	for _, format := range []struct {
		name   string
		writer func(io.Writer) (io.WriteCloser, error)
		reader func(io.Reader) (io.Reader, error)
	}{
		{"gzip", func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
			func(r io.Reader) (io.Reader, error) { return gzipReader, gzipReader.Reset(r) }},
		{"br", func(w io.Writer) (io.WriteCloser, error) { return brotli.NewWriter(w, 5) },
			func(r io.Reader) (io.Reader, error) { brotliReader.Reset(r); return brotliReader, nil }},
		{"zstd", func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
			func(r io.Reader) (io.Reader, error) { return zstdReader, zstdReader.Reset(r) }},
	} {
		for i, size := range []string{"small", "large"} {
			page := listing([]int{300_000, 3_000_000}[i])
			var packed bytes.Buffer
			w, err := format.writer(&packed)
			require.NoError(b, err)
			w.Write(page)
			require.NoError(b, w.Close())

			var site middleware.Fetch = func(context.Context, *spider.Request) (*spider.Response, error) {
				header, body := http.Header{"Content-Encoding": {format.name}}, bytes.NewReader(packed.Bytes())
				return &spider.Response{Status: http.StatusOK, Header: header, Stream: io.NopCloser(body)}, nil
			}
			fetch := middleware.Chain(site, middleware.Buffer(0, nil), middleware.Decompress)
			b.Run(format.name+"/"+size+"/trawl", func(b *testing.B) {
				for b.Loop() {
					if res, err := fetch(b.Context(), &spider.Request{}); err != nil || !bytes.Equal(res.Body, page) {
						b.Fatal("not the page: ", err)
					}
				}
			})
			b.Run(format.name+"/"+size+"/library", func(b *testing.B) {
				for b.Loop() {
					r, err := format.reader(bytes.NewReader(packed.Bytes()))
					require.NoError(b, err)
					if body, err := io.ReadAll(r); !bytes.Equal(body, page) {
						b.Fatal("not the page: ", err)
					}
				}
			})
		}
	}
}

// listing returns markup that compresses about as well as a real page.
func listing(size int) (page []byte) {
	for random := rand.New(rand.NewPCG(1, 2)); len(page) < size; {
		page = fmt.Appendf(page, `<li class="book"><a href="/book/%d">Volume %x</a> <b>£%d.99</b></li>`,
			random.IntN(1e5), random.Uint32(), random.IntN(50))
	}
	return page
}
