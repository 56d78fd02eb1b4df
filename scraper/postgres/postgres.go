// Package postgres is a sink that keeps items in a PostgreSQL table, with a column for each field. Any number of
// workers can write to one table.
//
// Workers take turns at a table, a batch at a time. The server ends the turn of one that stalls between statements for
// 10 seconds.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/internal/table"
)

// Options say which items go to which table, and how.
type Options = scraper.TableOptions

const connectTimeout = 30 * time.Second

// New returns a sink for the database at url, such as postgres://user:password@host/database. As with psql, what the
// URL leaves out comes from the PG variables and the password file. Nothing connects until the sink is opened.
func New(url string, options Options) (scraper.ResumableSink, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	// Behind a pooler such as PgBouncer, each transaction may get another session, which others have used before. So
	// by default no statement is prepared under a name, and the search path is set in each transaction.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	searchPath := config.RuntimeParams["search_path"]
	delete(config.RuntimeParams, "search_path")
	place := "postgres://" + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database
	return table.New(func(string) (table.Database, string) {
		return &database{config: config, searchPath: searchPath}, place
	}, dialect(), "", options)
}

// parse quotes nothing of a URL that it refuses: where the syntax is wrong, no one can tell which part is the password.
func parse(url string) (*pgx.ConnConfig, error) {
	const fix = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode /?#@% within any part"
	_, rest, _ := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "/?#@"); end >= 0 && strings.Contains(rest[end+1:], "@") {
		return nil, errors.New("the PostgreSQL URL has an @ out of place; " + fix)
	}
	config, err := pgx.ParseConfig(url)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the PostgreSQL URL names a file that cannot be read: %w", cause)
	}
	if err != nil {
		return nil, errors.New("the PostgreSQL URL, or one of its parameters, is invalid; " + fix)
	}
	return config, nil
}

type database struct {
	config *pgx.ConnConfig
	conn   *pgx.Conn
	pooled bool   // the connection does not keep one session
	lines  []byte // room for a COPY

	searchPath string // from the URL
	schema     string // from the table's name
}

// beginSQL makes the commit durable whatever the server's default. The time-out keeps a worker that stalls from
// holding up the others. Compiling a query of the ledger would take longer than running it.
const beginSQL = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL idle_in_transaction_session_timeout = '10s';
	SET LOCAL jit = off;
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`

func (d *database) connect(ctx context.Context) (err error) {
	if d.conn, err = pgx.ConnectConfig(ctx, d.config); err != nil {
		return err
	}
	var pid int64 // a pooler greets its clients with a process ID of its own invention
	err = d.conn.QueryRow(ctx, "SELECT pg_backend_pid()").Scan(&pid)
	d.pooled = pid != int64(d.conn.PgConn().PID())
	return err
}

func (d *database) Begin(ctx context.Context, tables ...string) error {
	if d.conn == nil || d.conn.IsClosed() {
		if err := d.connect(ctx); err != nil {
			return err
		}
	}
	sql := []byte(beginSQL)
	if d.searchPath != "" {
		sql = fmt.Appendf(sql, "; SELECT set_config('search_path', %s, true)", quoteText(d.searchPath))
	}
	if d.schema != "" { // The rest of the path stays, for the functions and operators that the table's triggers use.
		sql = fmt.Appendf(sql, "; SELECT set_config('search_path', concat_ws(',', %s, %s), true)",
			quoteText(table.Quote(d.schema)), "nullif(current_setting('search_path'), '')")
	}
	for _, name := range tables { // a table that does not exist yet cannot be locked itself
		hash := fnv.New64a()
		hash.Write([]byte("trawl " + name))
		sql = fmt.Appendf(sql, "; SELECT pg_advisory_xact_lock(%d)", hash.Sum64()>>1)
	}
	return d.Exec(ctx, string(sql))
}

// quoteText returns a string constant that means the same under any setting of standard_conforming_strings.
func quoteText(text string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

func (d *database) Exec(ctx context.Context, sql string, args ...any) error {
	if d.conn == nil {
		return net.ErrClosed
	}
	_, err := d.conn.Exec(ctx, sql, args...)
	return err
}

func (d *database) Query(ctx context.Context, sql string, args ...any) ([]string, error) {
	// Planning the look at a table takes longer than writing a small batch. A query with no parameters spells out its
	// values, so preparing it would only fill the cache.
	if !d.pooled && len(args) > 0 {
		args = append([]any{pgx.QueryExecModeCacheStatement}, args...)
	}
	rows, _ := d.conn.Query(ctx, sql, args...) // the rows carry the error
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Classify follows https://www.postgresql.org/docs/current/errcodes-appendix.html.
func (d *database) Classify(err error) table.Fault {
	if d.conn != nil && d.conn.IsClosed() {
		return table.Lost
	}
	rowFaults := []string{
		"21",    // two spellings of one key in a statement, which fewer rows at a time will part
		"22",    // a bad value
		"23",    // a constraint
		"44",    // a view's check
		"54",    // a limit, such as that on the size of a key
		"P0",    // a trigger's objection
		"428C9", // a value for a generated column
	}
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return table.Fatal
	}
	byPolicy := failure.Routine == "ExecWithCheckOptions" // row security has the code of a missing right
	if byPolicy || slices.ContainsFunc(rowFaults, func(class string) bool { return strings.HasPrefix(failure.Code, class) }) {
		return table.BadRow
	}
	return table.Fatal
}

func (d *database) Close(ctx context.Context) error {
	if d.conn != nil {
		_ = d.conn.Close(ctx) // all is committed, so a connection that has broken since is no loss
	}
	d.schema = ""
	return nil
}
