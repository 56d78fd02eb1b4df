package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trawl/trawl/engine"
	"github.com/trawl/trawl/scraper"
)

// A NewDatabase returns the sink for a database's path or URL.
type NewDatabase func(address string, options scraper.TableOptions) (scraper.ResumableSink, error)

// SQLite lets -o and -O name an SQLite file. Pass sqlite.New.
func SQLite(newSink NewDatabase) Option { return func(a *app) { a.database.sqlite = newSink } }

// PostgreSQL lets -o and -O name a postgres:// URL. Pass postgres.New.
func PostgreSQL(newSink NewDatabase) Option { return func(a *app) { a.database.postgres = newSink } }

// databaseTopic is how items go into the outputs that are databases.
type databaseTopic struct {
	sqlite, postgres NewDatabase
	options          scraper.TableOptions
	tableFlags       []string // NAME or TYPE=NAME
	types            []string // those that have a sink of their own
	addresses        []string // those that have a sink
}

func (t *databaseTopic) define(_ *app, flags *pflag.FlagSet) {
	flags.StringArrayVar(&t.tableFlags, "table", nil,
		"write to the database table `NAME` or SCHEMA.NAME, not the spider's; TYPE=NAME for one type of item")
	flags.StringSliceVar(&t.options.Key, "key", nil,
		"update the database row that has an item's fields `A,B`, if any; TYPE.A for one type of item")
}

// apply comes after that of the outputs.
func (t *databaseTopic) apply(a *app, p *plan) error {
	if len(t.addresses) == 0 && (len(t.tableFlags) > 0 || len(t.options.Key) > 0 && !a.state.changes) {
		return usage(errors.New("--table and --key are for databases; add -o FILE.sqlite or a postgres:// URL"))
	}
	p.summary = append(p.summary, func(stats engine.Stats) []string {
		return t.unseenTypes(stats, a.output.fill.meter.Rates())
	})
	return nil
}

// add gives the plan the sinks for a database.
func (t *databaseTopic) add(a *app, p *plan, db database, replace bool, columns []string) error {
	if schemeOf(db.address) == "" {
		if err := a.claimFile(p, "output", db.address); err != nil {
			return err
		}
	}
	tables, err := t.tables(p, db.address, columns)
	for _, options := range tables {
		options.Replace = replace
		sink, err := db.newSink(db.address, options)
		if err != nil {
			return err
		}
		if slices.Contains(t.addresses, db.address) {
			return fmt.Errorf("output %s is given twice", sink.Name())
		}
		p.sinks = append(p.sinks, tableSink{sink})
	}
	t.addresses = append(t.addresses, db.address)
	return err
}

// A tableSink is a sink for which a table that must not be replaced is a fault in the arguments.
type tableSink struct{ scraper.ResumableSink }

func (s tableSink) Open(ctx context.Context, job scraper.Job) error {
	err := s.ResumableSink.Open(ctx, job)
	if errors.Is(err, scraper.ErrUnsafeReplace) {
		return usage(err)
	}
	return err
}

// A database is an output of that kind.
type database struct {
	newSink NewDatabase
	address string
}

// choose returns no function for an output that is a feed.
func (t *databaseTopic) choose(output string) (database, error) {
	switch scheme := schemeOf(output); {
	case scheme == "" || scheme == "s3":
	case scheme != "postgres" && scheme != "postgresql": // the rest is not shown, for it may hold a password
		return database{}, fmt.Errorf("cannot write to %s://; give a file, or a postgres:// or s3:// URL", scheme)
	case t.postgres == nil:
		return database{}, leftOut("PostgreSQL", "scraper/postgres", "cli.PostgreSQL(postgres.New)")
	default:
		_, rest, _ := strings.Cut(output, "://")
		return database{t.postgres, scheme + "://" + rest}, nil
	}
	path, format := splitFormat(output)
	if format == "" {
		format = strings.TrimPrefix(filepath.Ext(path), ".")
	}
	switch {
	case !slices.Contains([]string{"sqlite", "sqlite3", "db"}, strings.ToLower(format)):
		return database{}, nil
	case t.sqlite == nil:
		return database{}, leftOut("SQLite", "scraper/sqlite", "cli.SQLite(sqlite.New)")
	case path == "-" || isS3(path):
		return database{}, errors.New("a database cannot go to standard output or a bucket; name a file")
	}
	return database{t.sqlite, path}, nil
}

// leftOut is the error for a part that was asked for, but that the program was built without.
func leftOut(part, pkg, option string) error {
	return fmt.Errorf("built without %s; import %s/%s and pass %s to cli.Main, or pass extras.All()",
		part, frameworkModule, pkg, option)
}
