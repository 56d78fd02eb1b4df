package table

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// The ledger knows the items that each page has given, by their content. A page that is downloaded again after a crash
// may have changed, so an item's place on it does not say whether the item is new.
//
// A row of the ledger is a stretch of one page's items. Last is the highest ordinal among them, and entries has an
// ordinal and a sum for each, in hexadecimal.
const ledgerDefinition = `(run bigint, page bigint, last bigint, entries text);
	CREATE INDEX ` + ledgerTable + `_pages ON ` + ledgerTable + ` (page, last)`

// The values are spelled out, since both databases limit the number of parameters. As a join, PostgreSQL might read
// the whole ledger.
const (
	recallSQL = `SELECT column1 || ' ' || coalesce((SELECT string_agg(entries, '') FROM ` + ledgerTable + `
		WHERE page = column2 AND last >= column3), '') FROM (VALUES %s) AS stretches`
	enterSQL = `INSERT INTO ` + ledgerTable + ` VALUES %s`
)

// A stretch is rows that follow each other on one page.
type stretch struct {
	page  int64
	first uint64 // the first row's ordinal
	rows  []row
	known map[uint64]int // by sum, how many such items the page has given from there on
}

// place returns an item's page as the ledger numbers it, and its ordinal. The top bit of an ID's ordinal sets a second
// series apart, which counts as a page of its own.
func (r *run) place(of row) (page int64, ordinal uint64) {
	ordinal = of.id.Ordinal & math.MaxInt64
	return int64(binary.BigEndian.Uint64(of.id.Page[:])^of.id.Ordinal^ordinal) ^ r.id, ordinal
}

// claim enters rows in the ledger, and returns those that were not yet in it.
func (r *run) claim(ctx context.Context, rows []row) ([]row, error) {
	stretches, err := r.recall(ctx, rows)
	if err != nil {
		return nil, err
	}
	fresh := make([]row, 0, len(rows))
	var values, entries []byte
	entered := map[int64][]byte{} // a page can come twice in one batch, if its lease has run out meanwhile
	for _, s := range stretches {
		var last uint64
		entries = entries[:0]
		s.learn(entered[s.page])
		for _, row := range s.rows {
			sums := r.sums(row)
			if s.takes(sums) {
				continue
			}
			fresh = append(fresh, row)
			_, last = r.place(row)
			for _, sum := range sums {
				entries = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(entries, last), sum)
			}
		}
		if len(entries) > 0 {
			entered[s.page] = append(entered[s.page], entries...)
			values = append(hex.AppendEncode(fmt.Appendf(values, ",(%d,%d,%d,'", r.id, s.page, last), entries), "')"...)
		}
	}
	if len(fresh) == 0 {
		return nil, nil
	}
	return fresh, r.db.Exec(ctx, fmt.Sprintf(enterSQL, values[len(","):]))
}

// recall returns the stretches of rows, with what the ledger knows of each.
func (r *run) recall(ctx context.Context, rows []row) (stretches []stretch, err error) {
	var values []byte
	for len(rows) > 0 {
		page, first := r.place(rows[0])
		n := 1
		for ; n < len(rows) && rows[n].id.Ordinal > rows[n-1].id.Ordinal; n++ {
			if next, _ := r.place(rows[n]); next != page {
				break
			}
		}
		values = fmt.Appendf(values, ",(%d,%d,%d)", len(stretches), page, first)
		stretches, rows = append(stretches, stretch{page: page, first: first, rows: rows[:n]}), rows[n:]
	}
	answers, err := r.db.Query(ctx, fmt.Sprintf(recallSQL, values[len(","):]))
	for _, answer := range answers {
		number, text, _ := strings.Cut(answer, " ")
		i, _ := strconv.Atoi(number) // as it was asked
		entries, err := hex.DecodeString(text)
		if err != nil {
			return nil, fmt.Errorf("%s was changed: %w", ledgerTable, err)
		}
		stretches[i].learn(entries)
	}
	return stretches, err
}

// learn leaves out the items before the stretch, for those were acknowledged and an equal one is another item.
func (s *stretch) learn(entries []byte) {
	const size = 16
	for ; len(entries) >= size; entries = entries[size:] {
		if binary.BigEndian.Uint64(entries) >= s.first {
			if s.known == nil {
				s.known = map[uint64]int{}
			}
			s.known[binary.BigEndian.Uint64(entries[size/2:])]++
		}
	}
}

// takes reports whether a known item has one of the sums. Each stands for one repeat only.
func (s *stretch) takes(sums []uint64) bool {
	for _, sum := range sums {
		if s.known[sum] > 0 {
			s.known[sum]--
			return true
		}
	}
	return false
}

// sums returns what an item is known by. A time within the run is left out, as it may say when the item was made. A
// page's only item is also known by its first field, so that a counter on the page does not make it another.
func (r *run) sums(of row) []uint64 {
	sum := func(cells []cell) uint64 {
		r.text = r.text[:0]
		for _, c := range cells {
			if !r.isClockReading(c.Raw) {
				r.text = append(append(r.text, c.Name...), c.Raw...)
			}
		}
		digest := sha256.Sum256(r.text)
		return binary.BigEndian.Uint64(digest[:])
	}
	if of.alone && len(of.cells) > 1 && !r.isClockReading(of.cells[0].Raw) {
		return []uint64{sum(of.cells), sum(of.cells[:1])}
	}
	return []uint64{sum(of.cells)}
}

func (r *run) isClockReading(value []byte) bool {
	var t time.Time
	return len(value) > len(time.DateTime) && bytes.IndexByte(value[:12], 'T') == len(`"2006-01-02`) &&
		t.UnmarshalJSON(value) == nil && t.Unix() >= r.started.Unix() && !t.After(time.Now())
}
