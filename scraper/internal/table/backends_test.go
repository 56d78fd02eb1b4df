package table_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/pgtest"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/internal/table"
	"github.com/trawl/trawl/scraper/postgres"
	"github.com/trawl/trawl/scraper/sqlite"
)

// A store is an empty database, with a connection of the test's own to read it.
type store struct {
	testing.TB
	postgres bool
	address  string
	db       *sql.DB
}

func sqliteStore(t testing.TB) *store {
	return connect(&store{TB: t, address: filepath.Join(t.TempDir(), "items.sqlite")}, "sqlite")
}

func postgresStore(t testing.TB, server *pgtest.Server) *store {
	return connect(&store{TB: t, postgres: true, address: server.URL(t)}, "pgx")
}

func connect(s *store, driver string) *store {
	db, err := sql.Open(driver, s.address)
	require.NoError(s, err)
	s.Cleanup(func() { db.Close() })
	s.db = db
	return s
}

// pick returns what holds for this store's dialect.
func pick[V any](s *store, forSQLite, forPostgres V) V {
	if s.postgres {
		return forPostgres
	}
	return forSQLite
}

func (s *store) sink(options table.Options) scraper.ResumableSink {
	sink, err := pick(s, sqlite.New, postgres.New)(s.address, options)
	require.NoError(s, err)
	return sink
}

func (s *store) open(options table.Options, job scraper.Job) scraper.ResumableSink {
	sink := s.sink(options)
	require.NoError(s, sink.Open(s.Context(), job))
	return sink
}

// crawl writes each batch, which is JSON Lines, and returns the items that were rejected.
func (s *store) crawl(options table.Options, ending scraper.Ending, batches ...string) (rejected []string) {
	sink := s.open(options, plainJob())
	for _, batch := range batches {
		items := page(0, strings.Split(batch, "\n")...)
		if err := sink.Write(s.Context(), items); err != nil {
			var rejection *scraper.RejectedError
			require.ErrorAs(s, err, &rejection)
			for i, item := range items {
				if rejection.Causes[i] != nil {
					s.Log(rejection.Causes[i])
					rejected = append(rejected, string(item.JSON))
				}
			}
		}
	}
	require.NoError(s, sink.Close(s.Context(), ending))
	return rejected
}

// fill is crawl where nothing may be rejected.
func (s *store) fill(options table.Options, batches ...string) {
	require.Empty(s, s.crawl(options, scraper.Finished, batches...))
}

func (s *store) exec(query string) {
	_, err := s.db.ExecContext(s.Context(), query)
	require.NoError(s, err)
}

// rows returns each row as its values between bars.
func (s *store) rows(query string) (lines []string) {
	rows, err := s.db.QueryContext(s.Context(), query)
	require.NoError(s, err)
	defer rows.Close()
	names, err := rows.Columns()
	require.NoError(s, err)
	for rows.Next() {
		targets, texts := make([]any, len(names)), make([]string, len(names))
		for i := range targets {
			targets[i] = &sql.NullString{}
		}
		require.NoError(s, rows.Scan(targets...))
		for i, target := range targets {
			if texts[i] = "NULL"; target.(*sql.NullString).Valid {
				texts[i] = target.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	require.NoError(s, rows.Err())
	return lines
}

func (s *store) columns() []string {
	return s.rows(pick(s, `SELECT name, type FROM pragma_table_info('books')`,
		`SELECT attname, atttypid::regtype FROM pg_attribute
		WHERE attrelid = 'books'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`))
}

func (s *store) tables() []string {
	return s.rows(pick(s, `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1`,
		`SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1`))
}

func plainJob() scraper.Job { return scraper.Job{Spider: "books", Started: time.Unix(1e9, 0)} }

func durableJob(resumed bool) scraper.Job {
	job := plainJob()
	job.Repeats, job.Resumed = true, resumed
	return job
}

// page returns the items of the page with this number.
func page(number int, lines ...string) []scraper.Item {
	items := make([]scraper.Item, len(lines))
	for i, line := range lines {
		items[i] = scraper.Item{ID: scraper.ItemID{Ordinal: uint64(i)}, JSON: []byte(line)}
		copy(items[i].ID.Page[:], fmt.Sprint(number))
	}
	return items
}

// TestSinks holds both databases to one contract, and PostgreSQL also behind a pooler.
func TestSinks(t *testing.T) {
	run := func(t *testing.T, newStore func(testing.TB) *store, all ...map[string]func(*store)) {
		for _, cases := range all {
			for name, test := range cases {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(newStore(t))
				})
			}
		}
	}
	common := []map[string]func(*store){
		valueCases(), keyCases(), userTableCases(), replaceCases(), jobCases(), cascadeCases(), sameRowsCases(),
		placeholderCases(), typeCases(),
	}
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		run(t, sqliteStore, common...)
		run(t, sqliteStore, sqliteCases())
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		server := pgtest.Start(t, "fsync=off")
		direct := func(t testing.TB) *store { return postgresStore(t, server) }
		run(t, direct, common...)
		run(t, direct, postgresCases())
		t.Run("connection", func(t *testing.T) { testConnection(direct(t)) })
		t.Run("PgBouncer", func(t *testing.T) {
			t.Parallel()
			bouncer := server.StartBouncer(t)
			run(t, func(t testing.TB) *store {
				s := direct(t)
				s.address = strings.Replace(s.address, server.Addr, bouncer, 1)
				return s
			}, keyCases(), replaceCases(), jobCases(), sameRowsCases())
		})
	})
}
