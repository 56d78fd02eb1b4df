package table

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/trawl/trawl/internal/placeholder"
)

// typesTable lists the types whose tables a spider has replaced. A name such as {type} fits any table, so only this
// can tell which are left from an earlier crawl.
const typesTable = "_trawl_types_v1"

// inspect runs work in a transaction of its own, with the table's name filled in but for {type}.
func (n *namedSink) inspect(ctx context.Context, work func(probe *sink, pattern string) error) error {
	db, place := n.connect(n.fill(n.file))
	probe := &sink{db: db, place: place, table: n.fill(n.options.Table)}
	pattern, err := probe.locate(ctx, probe.table)
	if err == nil {
		err = probe.transact(ctx, []string{runsTable}, true, func() error { return work(probe, pattern) })
	}
	return probe.explain(errors.Join(err, db.Close(ctx)))
}

// stagedGroups returns the groups whose tables this run has begun to replace, in whichever process.
func (n *namedSink) stagedGroups(ctx context.Context) (groups []string, err error) {
	err = n.inspect(ctx, func(probe *sink, pattern string) error {
		runs, err := probe.stagedRuns(ctx)
		groups = nil
		for id, target := range runs {
			group, ok := placeholder.TypeOf(pattern, target)
			if ok && id == fmt.Sprint(newRun(probe.db, n.dialect, target, n.options, n.job).id) {
				groups = append(groups, group)
			}
		}
		return err
	})
	return groups, err
}

// canGoStale reports whether a type's table could be left from an earlier crawl, and pass for this one's.
func (n *namedSink) canGoStale() bool {
	return n.options.Replace && n.has(placeholder.Type) && !n.has(placeholder.Time)
}

func (n *namedSink) hasTypedFile() bool { return strings.Contains(n.file, placeholder.Type) }

// listType notes that a group has a table.
func (n *namedSink) listType(ctx context.Context, group string) error {
	return n.inspect(ctx, func(probe *sink, pattern string) error {
		if err := (&run{db: probe.db}).create(ctx, typesTable, "(spider text, pattern text, type text)"); err != nil {
			return err
		}
		return probe.db.Exec(ctx, "INSERT INTO "+typesTable+" SELECT $1, $2, $3 EXCEPT SELECT * FROM "+typesTable,
			n.job.Spider, pattern, group)
	})
}

// checkStale is the [scraper.Check] for types that have rows from an earlier crawl, and no items in this one.
func (n *namedSink) checkStale(ctx context.Context, items int64) error {
	const fault = "the crawl gave no items for %s, so the old ones stay; delete them if that is right"
	if items > 0 && (n.replacesWithOthers() || n.hasTypedFile()) { // No one knows all the types.
		return nil
	}
	if n.hasTypedFile() {
		old, _ := filepath.Glob(strings.ReplaceAll(n.fill(n.file), placeholder.Type, "*"))
		if len(old) > 0 {
			return fmt.Errorf(fault, strings.Join(old, ", "))
		}
		return nil
	}
	return n.inspect(ctx, func(probe *sink, pattern string) error {
		if list, err := probe.db.Describe(ctx, typesTable); err != nil || !list.exists() {
			return err
		}
		groups, err := probe.db.Query(ctx,
			"SELECT type FROM "+typesTable+" WHERE spider = $1 AND pattern = $2 ORDER BY type", n.job.Spider, pattern)
		for _, group := range groups {
			if err != nil || n.sinks[n.group(group)] != nil || !takes(n.options, group) {
				continue
			}
			name, stale := placeholder.FillType(pattern, group), false
			if stale, err = (&run{db: probe.db}).hasRows(ctx, name); stale {
				return fmt.Errorf(fault, Quote(name))
			}
		}
		return err
	})
}
