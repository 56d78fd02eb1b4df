// Package parquet is the feed format for Apache Parquet.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
)

// Format writes a nullable column for each field, of the narrowest type that holds all its values exactly: boolean,
// int64, double, JSON for lists and objects, or else string. Pages are compressed with Snappy.
type Format struct{ types scraper.FieldTypes }

// WithTypes returns the format that writes a double for each number field, and a date or timestamp for each date field.
func (Format) WithTypes(types scraper.FieldTypes) feed.Format { return Format{types} }

// Extension returns "parquet".
func (Format) Extension() string { return "parquet" }

// TypedColumns has a feed tell whole floats from integers.
func (Format) TypedColumns() {}

// Accept takes every item.
func (Format) Accept([]byte) error { return nil }

// Inspect refuses a file that has a column of another type than those that Format writes.
func (Format) Inspect(file *io.SectionReader) ([]string, error) {
	t, err := readTable(file)
	if err != nil {
		return nil, err
	}
	return t.columns.Names(), nil
}

// Merge writes old's rows and then the items. A column's type widens if their values need it.
func (f Format) Merge(w io.Writer, old *io.SectionReader, columns []string, items iter.Seq[[]byte]) error {
	t, err := readTable(old)
	if err != nil {
		return err
	}
	if len(t.kinds) == 0 {
		t.columns, t.kinds = record.NewColumns(columns), make([]kinds, len(columns))
	}
	t.infer(items, f.types)
	out := newWriter(w, t)
	for i, group := range t.old {
		if err := out.addGroup(group, i == len(t.old)-1); err != nil {
			return err
		}
	}
	for item := range items {
		cells, _ := t.columns.Row(item)
		for column := range cells {
			out.add(column, &cells[column])
		}
		if err := out.endRow(); err != nil {
			return err
		}
	}
	return out.close()
}

// A table is the columns of a file, and its rows so far.
type table struct {
	old      []parquet.RowGroup
	columns  *record.Columns
	kinds    []kinds
	oldKinds []kinds // as the old file declares them
}

func readTable(content *io.SectionReader) (*table, error) {
	t := &table{columns: record.NewColumns(nil)}
	if content.Size() == 0 {
		return t, nil
	}
	file, err := parquet.OpenFile(content, content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, fmt.Errorf("it is no Parquet file: %w", err)
	}
	var names []string
	for _, field := range file.Schema().Fields() {
		kind, ok := kindOfNode(field)
		if !ok {
			return nil, fmt.Errorf("its column %q is not a plain boolean, int64, double, date, timestamp, string or JSON", field.Name())
		}
		names, t.kinds = append(names, field.Name()), append(t.kinds, kind)
	}
	if file.NumRows() == 0 && len(names) == 1 && names[0] == record.Whole {
		return readTable(io.NewSectionReader(nil, 0, 0)) // That column stood in for none.
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return nil, errors.New("two of its columns have the same name")
	}
	t.old, t.columns = file.RowGroups(), record.NewColumns(names)
	return t, nil
}

// infer finds the columns, and the kinds of value in each.
func (t *table) infer(items iter.Seq[[]byte], types scraper.FieldTypes) {
	declared := t.kinds
	t.oldKinds, t.kinds = declared, make([]kinds, len(declared))
	for _, group := range t.old {
		for column, chunk := range group.ColumnChunks() {
			t.kinds[column] |= kindsOfChunk(chunk.(*parquet.FileColumnChunk), declared[column])
		}
	}
	for item := range items {
		cells := t.columns.Grow(item)
		for column := range cells {
			if column == len(t.kinds) {
				t.kinds = append(t.kinds, 0)
			}
			cell := &cells[column]
			meant := types[string(cell.Name)]
			if column < len(declared) && declared[column]&(days|moments) != 0 {
				meant = scraper.Date
			}
			t.kinds[column] |= kindOfField(cell, meant)
		}
	}
	for column, kind := range declared {
		if t.kinds[column] == 0 {
			t.kinds[column] = kind
		}
	}
	for column, name := range t.columns.Names() { // so that a file without such a value can be read with the others
		if t.kinds[column] == 0 {
			t.kinds[column] = map[scraper.FieldType]kinds{scraper.Number: doubles, scraper.Date: days}[types[name]]
		}
	}
	if len(t.kinds) == 0 { // Readers refuse a file without columns.
		t.columns, t.kinds = record.NewColumns([]string{record.Whole}), make([]kinds, 1)
	}
}
