package feed_test

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
	"github.com/trawl/trawl/scraper/fill"
	"github.com/trawl/trawl/spider"
)

type book struct {
	URL   string  `json:"url" xml:"url"`
	Title string  `json:"title" xml:"title"`
	Price float64 `json:"price" xml:"price"`
	Stock int     `json:"stock" xml:"stock"`
}

// books repeats a shelf of ten thousand, so that making them costs neither time nor memory.
func books(n int) iter.Seq2[int, book] {
	shelf := make([]book, 10_000)
	for i := range shelf {
		url, title := fmt.Sprint("https://shop.test/p/", i), fmt.Sprint("A Light in Room ", i*7)
		shelf[i] = book{url, title, float64(i) / 100, i % 50}
	}
	return func(yield func(int, book) bool) {
		for i := 0; i < n && yield(i, shelf[i%len(shelf)]); i++ {
		}
	}
}

// measure times write for each format and size, and reports the most live heap that it saw.
func measure(b *testing.B, prepare func(b *testing.B, extension string, n int) (write func(path string))) {
	for _, extension := range []string{"jsonl", "json", "csv", "xml", "xlsx", "parquet", "jsonl.gz", "jsonl.zst"} {
		for _, n := range []int{10_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", extension, n), func(b *testing.B) {
				write, path := prepare(b, extension, n), filepath.Join(b.TempDir(), "books."+extension)
				peak := watchHeap()
				for b.Loop() {
					write(path)
					b.StopTimer()
					require.NoError(b, os.Remove(path))
					b.StartTimer()
				}
				b.ReportMetric(float64(n*b.N)/b.Elapsed().Seconds(), "items/s")
				b.ReportMetric(float64(peak())/(1<<20), "heap-MiB")
			})
		}
	}
}

func watchHeap() (stop func() uint64) {
	runtime.GC()
	var peak uint64
	var watcher sync.WaitGroup
	done := make(chan struct{})
	watcher.Go(func() {
		for live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ; {
			metrics.Read(live)
			peak = max(peak, live[0].Value.Uint64())
			select {
			case <-done:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() uint64 {
		close(done)
		watcher.Wait()
		return peak
	}
}

func syncedFeed(b *testing.B, path string) *feed.Feed {
	sink := newFeed(b, path, feed.Options{})
	sink.SetProbe(nil)
	return sink
}

type catalogue struct {
	Books iter.Seq2[int, book] `json:"-"`
}

func (c catalogue) Parse(_ context.Context, _ *spider.Response, out *spider.Out[book]) error {
	for _, item := range c.Books {
		out.Item(item)
	}
	return nil
}

// BenchmarkCrawl is the whole way: one callback, the engine, the meter of fill rates and the feed.
func BenchmarkCrawl(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	measure(b, func(b *testing.B, _ string, n int) func(string) {
		s := spider.New("books", catalogue{books(n)}).StartAt(server.URL)
		return func(path string) {
			eng, err := engine.New(s, engine.Config{AllowStartHosts: true})
			require.NoError(b, err)
			require.NoError(b, eng.Run(b.Context(), syncedFeed(b, path), fill.New(fill.Options{MinItems: int64(n)})))
		}
	})
}

// BenchmarkFeed is a feed alone, from Open to Close. Its items come as JSON, as they do from the engine.
func BenchmarkFeed(b *testing.B) {
	measure(b, func(b *testing.B, _ string, n int) func(string) {
		var shelf []scraper.Item
		for _, value := range books(10_000) {
			item, err := scraper.NewItem(value)
			require.NoError(b, err)
			shelf = append(shelf, item)
		}
		return func(path string) {
			sink := syncedFeed(b, path)
			require.NoError(b, sink.Open(b.Context(), scraper.Job{}))
			for i := 0; i < n; i += 1000 {
				require.NoError(b, sink.Write(b.Context(), shelf[i%len(shelf):][:1000]))
			}
			require.NoError(b, sink.Close(b.Context(), scraper.Finished))
		}
	})
}

// BenchmarkLibrary gives the same structs straight to each format's usual library, and syncs once as a feed does.
func BenchmarkLibrary(b *testing.B) {
	measure(b, func(b *testing.B, extension string, n int) func(string) {
		all := books(n)
		return func(path string) {
			file, err := os.Create(path)
			require.NoError(b, err)
			w := bufio.NewWriterSize(file, 64<<10)
			require.NoError(b, errors.Join(writeDirectly(w, extension, all), w.Flush(), file.Sync(), file.Close()))
		}
	})
}

func writeDirectly(w io.Writer, extension string, all iter.Seq2[int, book]) (err error) {
	var write func(i int, item book) error
	finish := func() error { return nil }
	switch extension {
	case "jsonl.gz":
		packer := gzip.NewWriter(w)
		return errors.Join(writeDirectly(packer, "jsonl", all), packer.Close())
	case "jsonl.zst":
		packer, _ := zstd.NewWriter(w) // Only an option can fail.
		return errors.Join(writeDirectly(packer, "jsonl", all), packer.Close())
	case "jsonl", "json":
		encoder := json.NewEncoder(w)
		write = func(_ int, item book) error { return encoder.Encode(item) }
	case "csv":
		table := csv.NewWriter(w)
		write = func(_ int, item book) error {
			price := strconv.FormatFloat(item.Price, 'f', -1, 64)
			return table.Write([]string{item.URL, item.Title, price, strconv.Itoa(item.Stock)})
		}
		finish = func() error { table.Flush(); return table.Error() }
	case "xml":
		encoder := xml.NewEncoder(w)
		write = func(_ int, item book) error { return encoder.Encode(item) }
	case "xlsx":
		workbook := excelize.NewFile()
		defer workbook.Close()
		sheet, err := workbook.NewStreamWriter("Sheet1")
		if err != nil {
			return err
		}
		write = func(i int, item book) error {
			return sheet.SetRow("A"+strconv.Itoa(i+1), []any{item.URL, item.Title, item.Price, item.Stock})
		}
		finish = func() error { return errors.Join(sheet.Flush(), workbook.Write(w)) }
	case "parquet":
		out, chunk := parquetgo.NewGenericWriter[book](w, parquetgo.Compression(&parquetgo.Snappy)), []book{}
		write = func(_ int, item book) (err error) {
			if chunk = append(chunk, item); len(chunk) == 1000 {
				_, err = out.Write(chunk)
				chunk = chunk[:0]
			}
			return err
		}
		finish = out.Close
	}
	for i, item := range all {
		if err := write(i, item); err != nil {
			return err
		}
	}
	return finish()
}
