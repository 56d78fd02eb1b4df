package table

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"time"
)

// A row of the ledger has entries in hexadecimal, on a shelf by which they are found again.
const ledgerDefinition = `(run bigint, shelf bigint, place bigint, entries text);
	CREATE INDEX ` + ledgerTable + `_shelves ON ` + ledgerTable + ` (shelf, place)`

// An entry is an item's page, its ordinal and a sum, in eight bytes each.
const entrySize = 24

// A ledger knows the items that each page has given, by their content. A page that is downloaded again after a crash
// may have changed, so an item's ID does not say whether the item is new. Its methods are called within a transaction.
//
// Workers that share a job keep a shelf for each page, where an item's place is its ordinal. A process that has
// checkpoints needs far less: it has one shelf for the round that is not yet committed, and reads only what earlier
// processes have left on theirs.
type ledger struct {
	db      Database
	run     int64
	started time.Time

	checkpoints  bool
	shelf, round int64
	left         pages

	text []byte // room for an item that is being summed
}

// pages are entries by their page.
type pages map[int64][]byte

func (l *ledger) read(ctx context.Context, sql string) (pages, error) {
	texts, err := l.db.Query(ctx, sql)
	found := pages{}
	for _, text := range texts {
		entries, err := hex.DecodeString(text)
		if err != nil {
			return nil, fmt.Errorf("%s was changed: %w", ledgerTable, err)
		}
		for ; len(entries) >= entrySize; entries = entries[entrySize:] {
			page := int64(binary.BigEndian.Uint64(entries))
			found[page] = append(found[page], entries[:entrySize]...)
		}
	}
	return found, err
}

func (l *ledger) open(ctx context.Context) (err error) {
	if l.checkpoints {
		l.left, err = l.read(ctx, fmt.Sprintf("SELECT entries FROM %s WHERE run = %d", ledgerTable, l.run))
	}
	return err
}

// recall returns the entries that rows could repeat. Here and below the values are spelled out, since both databases
// limit the number of parameters.
func (l *ledger) recall(ctx context.Context, rows []row) (pages, error) {
	if l.checkpoints {
		return l.left, nil
	}
	firsts := map[int64]uint64{}
	for page, stretch := range l.stretches(rows) {
		if first, seen := firsts[page]; !seen || stretch[0].ordinal() < first {
			firsts[page] = stretch[0].ordinal()
		}
	}
	var values []byte
	for page, first := range firsts {
		values = fmt.Appendf(values, ",(%d,%d)", page, first)
	}
	// As a join, PostgreSQL might read the whole ledger.
	return l.read(ctx, fmt.Sprintf(`SELECT (SELECT coalesce(string_agg(entries, ''), '') FROM %s
		WHERE shelf = column1 AND place >= column2) FROM (VALUES %s) AS pages`, ledgerTable, values[len(","):]))
}

// The top bit of an ID's ordinal sets a second series apart, which counts as a page of its own.
func (r *row) ordinal() uint64 { return r.id.Ordinal & math.MaxInt64 }

func (l *ledger) page(of *row) int64 {
	return int64(binary.BigEndian.Uint64(of.id.Page[:])^of.id.Ordinal^of.ordinal()) ^ l.run
}

// stretches yields the rows that follow each other on one page.
func (l *ledger) stretches(rows []row) iter.Seq2[int64, []row] {
	return func(yield func(int64, []row) bool) {
		for len(rows) > 0 {
			page, n := l.page(&rows[0]), 1
			for n < len(rows) && l.page(&rows[n]) == page && rows[n].ordinal() > rows[n-1].ordinal() {
				n++
			}
			if !yield(page, rows[:n]) {
				return
			}
			rows = rows[n:]
		}
	}
}

// claim enters rows in the ledger, and returns those that were not yet in it.
func (l *ledger) claim(ctx context.Context, rows []row) ([]row, error) {
	known, err := l.recall(ctx, rows)
	if err != nil {
		return nil, err
	}
	fresh := make([]row, 0, len(rows))
	var entries, values []byte
	shelve := func(shelf, place int64, entries []byte) {
		values = append(hex.AppendEncode(fmt.Appendf(values, ",(%d,%d,%d,'", l.run, shelf, place), entries), "')"...)
	}
	for page, stretch := range l.stretches(rows) {
		start, given := len(entries), countSums(known[page], stretch[0].ordinal())
		for i := range stretch {
			r := &stretch[i]
			sums := l.appendSums(make([]uint64, 0, 2), r)
			if given.take(sums) {
				continue
			}
			fresh = append(fresh, *r)
			for _, sum := range sums {
				for _, n := range []uint64{uint64(page), r.ordinal(), sum} {
					entries = binary.BigEndian.AppendUint64(entries, n)
				}
			}
		}
		if !l.checkpoints && len(entries) > start {
			shelve(page, int64(fresh[len(fresh)-1].ordinal()), entries[start:])
			known[page] = append(known[page], entries[start:]...) // if its lease has run out, it can be here twice
		}
	}
	if len(fresh) == 0 {
		return nil, nil
	}
	var tidy string
	if l.checkpoints {
		shelve(l.shelf, l.round, entries)
		tidy = fmt.Sprintf("; DELETE FROM %s WHERE shelf = %d AND place < %d", ledgerTable, l.shelf, l.round)
	}
	return fresh, l.db.Exec(ctx, "INSERT INTO "+ledgerTable+" VALUES "+string(values[len(","):])+tidy)
}

// A tally says how many items have each sum.
type tally map[uint64]int

// countSums leaves out the entries before an ordinal, for those were acknowledged and an equal item is another one.
func countSums(entries []byte, first uint64) (t tally) {
	if len(entries) > 0 {
		t = tally{}
	}
	for ; len(entries) > 0; entries = entries[entrySize:] {
		if binary.BigEndian.Uint64(entries[8:]) >= first {
			t[binary.BigEndian.Uint64(entries[16:])]++
		}
	}
	return t
}

// take reports whether an item has one of the sums. Each stands for one repeat only.
func (t tally) take(sums []uint64) bool {
	for _, sum := range sums {
		if t[sum] > 0 {
			t[sum]--
			return true
		}
	}
	return false
}

// appendSums appends what an item is known by. A page's only item is also known by its first field, so that a counter
// on the page does not make it another.
func (l *ledger) appendSums(sums []uint64, of *row) []uint64 {
	if sums = append(sums, l.sum(of.cells)); of.alone && len(of.cells) > 1 && !l.isClockReading(of.cells[0].Raw) {
		sums = append(sums, l.sum(of.cells[:1]))
	}
	return sums
}

func (l *ledger) sum(cells []cell) uint64 {
	l.text = l.text[:0]
	for i := range cells {
		if c := &cells[i]; !l.isClockReading(c.Raw) {
			l.text = append(append(l.text, c.Name...), c.Raw...)
		}
	}
	digest := sha256.Sum256(l.text)
	return binary.BigEndian.Uint64(digest[:])
}

// isClockReading reports whether a value is a time within the run, which may only say when its item was made.
func (l *ledger) isClockReading(value []byte) bool {
	var t time.Time
	return len(value) > len(time.DateTime) && value[len(`"2006-01-02`)] == 'T' &&
		t.UnmarshalJSON(value) == nil && t.Unix() >= l.started.Unix() && !t.After(time.Now())
}
