package table_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"runtime"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/pgtest"
	"github.com/trawl/trawl/internal/table"
	"github.com/trawl/trawl/scraper"
)

const batchSize = 2000

type product struct {
	ID      int64   `json:"id"`
	URL     string  `json:"url"`
	Title   string  `json:"title"`
	Price   float64 `json:"price"`
	InStock bool    `json:"in_stock"`
}

// A writer commits one batch. The sinks read the items' JSON, and the libraries used directly their values.
type writer func(items []scraper.Item) error

// BenchmarkSinks compares each sink with its library, given the same batches and equally durable commits.
//
//	go test ./internal/table -run '^$' -bench Sinks -benchtime 1x
func BenchmarkSinks(b *testing.B) {
	through := func(options table.Options, job scraper.Job) func(*store) writer {
		return func(s *store) writer {
			sink := s.abandon(options, job, nil)
			return func(items []scraper.Item) error { return sink.Write(s.Context(), items) }
		}
	}
	ways := []struct {
		name string
		open func(*store) writer
	}{
		{"library", func(s *store) writer { return pick(s, directSQLite, directPostgres)(s) }},
		{"sink", through(table.Options{}, plainJob())},
		{"sink-key", through(table.Options{Key: []string{"id"}}, plainJob())},
		{"sink-job", through(table.Options{}, durableJob(false))},
	}
	run := func(b *testing.B, newStore func(testing.TB) *store) {
		for _, count := range []int{10_000, 1_000_000} {
			for _, way := range ways {
				b.Run(fmt.Sprintf("%d/%s", count, way.name), func(b *testing.B) { measure(b, count, newStore, way.open) })
			}
		}
	}
	b.Run("SQLite", func(b *testing.B) { run(b, sqliteStore) })
	b.Run("PostgreSQL", func(b *testing.B) {
		server := pgtest.Start(b)
		run(b, func(t testing.TB) *store { return postgresStore(t, server) })
	})
}

// measure times the writes alone, and reports the most heap in use after any of them.
func measure(b *testing.B, count int, newStore func(testing.TB) *store, open func(*store) writer) {
	b.StopTimer()
	var memory runtime.MemStats
	var peak uint64
	items := make([]scraper.Item, batchSize)
	for range b.N {
		s := newStore(b)
		write := open(s)
		for first := 0; first < count; first += batchSize {
			for i := range items {
				items[i] = productItem(b, first+i)
			}
			b.StartTimer()
			require.NoError(b, write(items))
			b.StopTimer()
			runtime.ReadMemStats(&memory)
			peak = max(peak, memory.HeapInuse)
		}
		require.Equal(b, []string{fmt.Sprint(count)}, s.rows("SELECT count(*) FROM books"))
	}
	b.ReportMetric(float64(count*b.N)/b.Elapsed().Seconds(), "items/s")
	b.ReportMetric(float64(peak)/(1<<20), "heap-MiB")
}

// productItem returns the nth item of a crawl that has 20 on a page, and whose pages' IDs are as scattered as hashes.
func productItem(b *testing.B, n int) scraper.Item {
	item, err := scraper.NewItem(product{
		int64(n), fmt.Sprint("https://shop.test/p/", n), fmt.Sprint("Product ", n), float64(n%9000) / 100, n%3 > 0,
	})
	require.NoError(b, err)
	binary.BigEndian.PutUint64(item.ID.Page[:], uint64(n/20)*0x9e3779b97f4a7c15)
	binary.LittleEndian.PutUint64(item.ID.Page[8:], uint64(n/20)*0x9e3779b97f4a7c15)
	item.ID.Ordinal = uint64(n % 20)
	return item
}

func (p product) values() []any { return []any{p.ID, p.URL, p.Title, p.Price, p.InStock} }

func directSQLite(s *store) writer {
	s.db.SetMaxOpenConns(1)
	s.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;
		CREATE TABLE books (id INTEGER, url TEXT, title TEXT, price REAL, in_stock BOOLEAN)`)
	return func(items []scraper.Item) error {
		ctx := context.WithoutCancel(s.Context())
		tx, err := s.db.BeginTx(ctx, nil)
		require.NoError(s, err)
		insert, err := tx.PrepareContext(ctx, "INSERT INTO books VALUES (?, ?, ?, ?, ?)")
		require.NoError(s, err)
		defer insert.Close()
		for _, item := range items {
			if _, err := insert.ExecContext(ctx, item.Value.(product).values()...); err != nil {
				return err
			}
		}
		return tx.Commit()
	}
}

func directPostgres(s *store) writer {
	s.exec("CREATE TABLE books (id bigint, url text, title text, price double precision, in_stock boolean)")
	conn, err := pgx.Connect(s.Context(), s.address)
	require.NoError(s, err)
	s.Cleanup(func() { conn.Close(s.Context()) })
	return func(items []scraper.Item) error {
		_, err := conn.CopyFrom(s.Context(), pgx.Identifier{"books"}, []string{"id", "url", "title", "price", "in_stock"},
			pgx.CopyFromSlice(len(items), func(i int) ([]any, error) { return items[i].Value.(product).values(), nil }))
		return err
	}
}
