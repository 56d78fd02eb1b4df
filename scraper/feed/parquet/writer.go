package parquet

import (
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/trawl/trawl/internal/record"
)

// A row group is held in memory until it is full.
const (
	groupRows  = 1 << 17
	groupBytes = 32 << 20
	chunkRows  = 256
	chunkBytes = 256 << 10
)

// A writer takes rows cell by cell, and hands them on column by column.
type writer struct {
	file   *output
	out    *parquet.GenericWriter[any]
	types  []parquet.Kind
	table  *table
	values [][]parquet.Value
	text   []byte // what the values point to

	rows, bytes int // in the row group
}

func newWriter(w io.Writer, t *table) *writer {
	out := &writer{file: &output{w}, table: t, values: make([][]parquet.Value, len(t.kinds))}
	// A page's statistics would put whole values in its header, of which Arrow reads 16 MiB at most.
	out.out = parquet.NewGenericWriter[any](out.file, t.schema(),
		parquet.Compression(&parquet.Snappy), parquet.DataPageStatistics(false))
	for _, kind := range t.kinds {
		out.types = append(out.types, kind.node().Type().Kind())
	}
	return out
}

func (w *writer) add(column int, cell *record.Field) {
	switch kind := w.types[column]; {
	case cell.Kind == record.Null:
		w.put(column, parquet.NullValue())
	case w.holdsTimes(column):
		t, _, _ := cell.Time()
		w.putTime(column, t)
	case kind == parquet.Boolean:
		w.put(column, parquet.BooleanValue(cell.Bool()))
	case kind == parquet.Int64:
		n, _ := cell.Int()
		w.put(column, parquet.Int64Value(n))
	case kind == parquet.Double:
		x, _ := cell.Float()
		w.put(column, parquet.DoubleValue(x))
	default:
		start := len(w.text)
		w.text = cell.AppendText(w.text)
		w.put(column, parquet.ByteArrayValue(w.text[start:]))
	}
}

// addGroup takes a row group of the old file. It is copied as it is, unless the columns have changed. A small one at
// the end takes the new rows, or a file that is often added to would end up with many tiny groups.
func (w *writer) addGroup(group parquet.RowGroup, last bool) error {
	small := last && group.NumRows() < groupRows/16
	if !small && parquet.EqualNodes(group.Schema(), w.out.Schema()) && !hasLongBounds(group) {
		if err := w.endGroup(); err != nil {
			return err
		}
		_, err := w.out.WriteRowGroup(group)
		return err
	}
	reader := group.Rows()
	defer reader.Close()
	for rows := make([]parquet.Row, chunkRows); ; {
		n, err := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			for column := range w.types {
				if column < len(row) {
					w.addOld(column, row[column])
				} else {
					w.put(column, parquet.NullValue())
				}
			}
			if err := w.endRow(); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// addOld takes a value of the old file, whose column may have had a narrower type.
func (w *writer) addOld(column int, value parquet.Value) {
	switch kind := w.types[column]; {
	case value.IsNull():
		w.put(column, parquet.NullValue())
	case w.table.oldKinds[column]&(days|moments) != 0:
		t, layout := time.UnixMicro(value.Int64()).UTC(), time.RFC3339Nano
		if value.Kind() == parquet.Int32 {
			t, layout = time.Unix(int64(value.Int32())*secondsPerDay, 0).UTC(), time.DateOnly
		}
		if w.holdsTimes(column) {
			w.putTime(column, t)
		} else {
			w.putText(column, t.AppendFormat(nil, layout))
		}
	case value.Kind() == parquet.ByteArray:
		w.putText(column, value.ByteArray())
	case value.Kind() == kind:
		w.put(column, value)
	case kind == parquet.Double:
		w.put(column, parquet.DoubleValue(float64(value.Int64())))
	case value.Kind() == parquet.Double:
		w.putText(column, strconv.AppendFloat(nil, value.Double(), 'f', -1, 64))
	default:
		w.putText(column, []byte(value.String()))
	}
}

const secondsPerDay = 24 * 60 * 60

func (w *writer) holdsTimes(column int) bool {
	kind := w.table.kinds[column]
	return kind != 0 && kind&^(days|moments) == 0
}

func (w *writer) putTime(column int, t time.Time) {
	if w.types[column] == parquet.Int32 {
		w.put(column, parquet.Int32Value(int32(t.Unix()/secondsPerDay)))
	} else {
		w.put(column, parquet.Int64Value(t.UnixMicro()))
	}
}

func (w *writer) putText(column int, text []byte) {
	w.text = append(w.text, text...)
	w.put(column, parquet.ByteArrayValue(w.text[len(w.text)-len(text):]))
}

func (w *writer) put(column int, value parquet.Value) {
	w.values[column] = append(w.values[column], value)
}

func (w *writer) endRow() error {
	if w.rows++; w.rows%chunkRows != 0 && len(w.text) < chunkBytes {
		return nil
	}
	if err := w.flush(); err != nil || w.rows < groupRows && w.bytes < groupBytes {
		return err
	}
	return w.endGroup()
}

func (w *writer) endGroup() error {
	if err := w.flush(); err != nil {
		return err
	}
	w.rows, w.bytes = 0, 0
	return w.out.Flush()
}

func (w *writer) flush() error {
	for i, column := range w.out.ColumnWriters() {
		for row, value := range w.values[i] {
			if !value.IsNull() {
				w.values[i][row] = value.Level(0, 1, i)
			}
		}
		if _, err := column.WriteRowValues(w.values[i]); err != nil {
			return err
		}
		w.bytes += len(w.values[i])
		w.values[i] = w.values[i][:0]
	}
	w.bytes += len(w.text)
	w.text = w.text[:0]
	return nil
}

func (w *writer) close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	return closeWithShortFooter(w.out, w.file)
}
