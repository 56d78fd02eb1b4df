package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
)

// Options are those of a sink.
type Options = scraper.TableOptions

// A sink writes items to one table.
type sink struct {
	db      Database
	dialect Dialect
	place   string
	options Options

	table    string
	written  bool // by this process
	run      *run // nil if items neither repeat nor replace
	batch    batch
	chosen   *record.Projection // nil for all fields
	optional map[reflect.Type][]string
}

// NewSink returns a sink for db. The place names it in errors, and so must hold no secret.
func NewSink(db Database, dialect Dialect, place string, options Options) (scraper.ResumableSink, error) {
	if slices.Contains(options.Key, "") {
		return nil, fmt.Errorf("%s: the key has a field with no name", place)
	}
	options.Key = slices.Compact(slices.Sorted(slices.Values(options.Key)))
	s := &sink{db: db, dialect: dialect, place: place, options: options, optional: map[reflect.Type][]string{}}
	if len(options.Fields) == 0 {
		return s, nil
	}
	unlisted := slices.DeleteFunc(slices.Clone(options.Key), func(name string) bool { return slices.Contains(options.Fields, name) })
	var err error
	s.chosen, err = record.NewProjection(append(unlisted, options.Fields...))
	return s, err
}

func takes(options Options, itemType string) bool {
	return (options.Type == "" || itemType == options.Type) && !slices.Contains(options.Except, itemType)
}

// Name implements [scraper.ResumableSink].
func (s *sink) Name() string {
	return strings.Join(slices.DeleteFunc([]string{s.place, s.options.Table, s.options.Type}, func(part string) bool {
		return part == ""
	}), " ")
}

// Open implements [scraper.ManagedSink].
func (s *sink) Open(ctx context.Context, job scraper.Job) error {
	if job.NotResumable {
		return fmt.Errorf("%s: %w", s.place, scraper.ErrWrapped)
	}
	s.table, s.written = cmp.Or(s.options.Table, job.Spider, "items"), false
	if err := s.chooseTable(ctx, job); err != nil {
		return s.explain(errors.Join(err, s.db.Close(ctx)))
	}
	s.run = nil
	if job.Repeats || s.options.Replace {
		s.run = newRun(s.db, s.dialect, s.table, s.options, job)
	}
	if len(s.options.Key) == 0 {
		job.Hooks.UseOutbox()
	}
	if s.options.Replace && !job.Incremental && !s.options.MayBeEmpty {
		job.Hooks.OnCheck(s.checkNotEmptied)
	}
	err := s.transact(ctx, []string{runsTable, s.table}, true, func() error {
		if s.run != nil {
			if err := s.run.open(ctx, s.options.Replace && !job.Finished, job.Position); err != nil {
				return err
			}
		}
		return s.checkKey(ctx)
	})
	if err != nil {
		return s.explain(errors.Join(err, s.db.Close(ctx)))
	}
	return nil
}

// checkKey finds out before the crawl whether the rows that are there allow the key.
func (s *sink) checkKey(ctx context.Context) error {
	t, err := s.destination(ctx)
	if err != nil {
		return err
	}
	key := s.options.Key
	if columns, added := s.dialect.match(t, key, slices.Repeat([]bool{true}, len(key))); len(added) == 0 {
		_, err = s.index(ctx, t, columns)
	}
	return err
}

// checkNotEmptied keeps the old rows if the crawl has none to put in their place. A worker's table of its own may
// rightly be empty while the run has items.
func (s *sink) checkNotEmptied(ctx context.Context, items int64) error {
	if items > 0 && s.options.Type == "" && len(s.options.Except) == 0 {
		return nil
	}
	return s.explain(s.transact(ctx, []string{s.table}, true, func() error {
		if empties, err := s.run.wouldEmpty(ctx); err != nil || !empties {
			return err
		}
		return errors.New("the crawl gave it no rows, so the old ones stay; to empty it, delete them")
	}))
}

// destination returns the table that takes rows now.
func (s *sink) destination(ctx context.Context) (t Table, err error) {
	if s.run != nil {
		t, err = s.run.destination(ctx)
	} else {
		t, err = s.db.Describe(ctx, s.table)
	}
	if err == nil && s.written && !t.exists() {
		err = errors.New("it was dropped during the crawl, with the items that were in it")
	}
	return t, err
}

// Write implements [scraper.Sink]. The items are committed when it returns.
func (s *sink) Write(ctx context.Context, items []scraper.Item) error {
	if s.table == "" {
		return fmt.Errorf("%s: %w", s.place, scraper.ErrWrapped)
	}
	if s.batch.reset(s.options.Key); s.chosen != nil {
		items = slices.Clone(items)
	}
	for i, item := range items {
		if !takes(s.options, item.Type) {
			continue
		}
		if s.chosen != nil {
			items[i].JSON, item.Value = bytes.Clone(s.chosen.Apply(item.JSON)), nil
		}
		t := reflect.TypeOf(item.Value)
		optional, known := s.optional[t]
		if !known {
			optional = optionalFields(t)
			s.optional[t] = optional
		}
		s.batch.add(items, i, optional, s.options.Key)
	}
	if err := s.write(ctx, s.batch.rows); err != nil {
		return s.explain(err)
	}
	if len(s.batch.rejected) == 0 {
		return nil
	}
	if s.run != nil && s.run.position == noRows {
		s.run.position = badRows
	}
	for i, cause := range s.batch.rejected {
		s.batch.rejected[i] = s.explain(cause)
	}
	return &scraper.RejectedError{Causes: s.batch.rejected}
}

// write commits rows. If one is refused, it halves them until that one stands alone: a deferred constraint objects
// only at the commit, and does not say to which row.
func (s *sink) write(ctx context.Context, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	repeatable := len(s.options.Key) > 0 || s.run != nil && s.run.durable
	err := s.transact(ctx, []string{s.table}, repeatable, func() error { return s.insert(ctx, rows) })
	s.written = s.written || err == nil
	if err == nil && s.run != nil {
		s.run.position = hasRows
	}
	if _, bad := errors.AsType[rowError](err); err == nil || !bad && s.db.Classify(err) != BadRow {
		return err
	}
	if len(rows) == 1 {
		s.batch.rejected[rows[0].index] = err
		return nil
	}
	if err := s.write(ctx, rows[:len(rows)/2]); err != nil {
		return err
	}
	return s.write(ctx, rows[len(rows)/2:])
}

func (s *sink) insert(ctx context.Context, rows []row) error {
	t, err := s.destination(ctx)
	if err == nil && s.run != nil && s.run.ledger != nil {
		rows, err = s.run.claim(ctx, rows)
	}
	if err != nil || len(rows) == 0 {
		return err
	}
	columns, err := s.fit(ctx, &t, rows)
	if err != nil {
		return err
	}
	key, err := s.index(ctx, t, columns[:len(s.options.Key)])
	if err != nil {
		return err
	}
	l := layout{columns: columns, keyed: len(key) > 0}
	for run := range l.runs(rows) {
		columns, values := l.spread(run)
		if len(columns) == 0 {
			return RowError(errors.New("the item has no fields"))
		}
		if err := s.db.Insert(ctx, t, columns, key, values); err != nil {
			return err
		}
	}
	return nil
}

// transact runs work in a transaction. If the connection breaks, as an idle one may, it tries once more, unless the
// commit may have happened and the work is not repeatable.
func (s *sink) transact(ctx context.Context, tables []string, repeatable bool, work func() error) error {
	for again := true; ; again = false {
		err := s.db.Begin(ctx, tables...)
		if err == nil {
			err = work()
		}
		if err == nil {
			again = again && repeatable
			if err = s.db.Exec(ctx, "COMMIT"); err == nil {
				return nil
			}
		}
		_ = s.db.Exec(context.WithoutCancel(ctx), "ROLLBACK") // fails where the error has ended the transaction
		if !again || s.db.Classify(err) != Lost || ctx.Err() != nil {
			return err
		}
	}
}

// Checkpoint implements [scraper.ResumableSink]. The position only shows whether the database is still the same: what
// was written after it need not be undone, for the ledger keeps it from being written again.
func (s *sink) Checkpoint(context.Context) ([]byte, error) {
	if s.run == nil {
		return nil, nil
	}
	if s.run.ledger != nil {
		s.run.ledger.stale = s.written // the next Write comes only if this position is committed
	}
	return []byte(s.run.position), nil
}

// Close implements [scraper.ManagedSink].
func (s *sink) Close(ctx context.Context, ending scraper.Ending) error {
	var err error
	if s.written && ending != scraper.Failed {
		err = s.transact(ctx, []string{s.table}, true, func() error {
			_, err := s.destination(ctx)
			return err
		})
	}
	if s.run != nil && err == nil {
		err = s.transact(ctx, []string{runsTable, s.table}, s.run.durable, func() error {
			return s.run.close(ctx, ending)
		})
	}
	if err = errors.Join(err, s.db.Close(ctx)); err != nil || s.run == nil || len(s.run.refused) == 0 {
		return s.explain(err)
	}
	for i, cause := range s.run.refused {
		s.run.refused[i] = s.explain(cause)
	}
	return &scraper.RejectedError{Causes: s.run.refused}
}

func (s *sink) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %q in %s: %w", s.table, s.place, err)
}
