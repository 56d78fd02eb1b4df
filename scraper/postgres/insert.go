package postgres

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper/internal/table"
)

// Insert sends all values as text, so that the server reads each as its column's type, whichever that is.
func (d *database) Insert(
	ctx context.Context, t table.Table, columns []table.Column, key []string, rows iter.Seq[[]table.Value],
) error {
	if err := d.checkDates(columns, rows); err != nil {
		return err
	}
	rows, err := d.inUTC(ctx, columns, rows)
	if err != nil {
		return err
	}
	if t.View {
		return d.insertThroughView(ctx, t.Name, columns, key, rows)
	}
	if len(key) > 0 || t.Guarded { // COPY refuses policies and ignores rules
		return d.insert(ctx, t.Name, columns, key, rows)
	}
	d.lines = d.lines[:0]
	for row := range rows {
		for i := range row {
			d.lines = append(appendCell(d.lines, literal(&row[i], columns[i].Type)), '\t')
		}
		d.lines[len(d.lines)-1] = '\n'
	}
	sql := fmt.Sprintf("COPY %s (%s) FROM STDIN", table.Quote(t.Name), table.List(columns))
	_, err = d.conn.PgConn().CopyFrom(ctx, bytes.NewReader(d.lines), sql)
	return err
}

// statementParams is about how many values one INSERT carries. Several rows at once spread the cost of a statement.
const statementParams = 200

// insert sends all its statements in one round trip. One statement cannot meet a key twice, so rows among which a key
// repeats get a statement each.
func (d *database) insert(
	ctx context.Context, name string, columns []table.Column, key []string, rows iter.Seq[[]table.Value],
) error {
	var params [][]byte
	var keys []string
	for row := range rows {
		var rowKey []byte
		for i := range row {
			if params = append(params, literal(&row[i], columns[i].Type)); slices.Contains(key, columns[i].Name) {
				rowKey = append(append(rowKey, params[len(params)-1]...), 0)
			}
		}
		keys = append(keys, string(rowKey))
	}
	width, height := len(columns), max(statementParams/len(columns), 1)
	var batch pgconn.Batch
	parsed := 0 // how many values the unnamed statement takes
	queue := func(values [][]byte) {
		if len(values) == parsed {
			batch.ExecPrepared("", values, nil, nil)
			return
		}
		parsed = len(values)
		batch.ExecParams(table.InsertSQL(name, columns, key, tuples(parsed/width, width)), values, nil, nil, nil)
	}
	for values := range slices.Chunk(params, height*width) {
		these := keys[:len(values)/width]
		keys = keys[len(these):]
		if slices.Sort(these); len(key) == 0 || len(slices.Compact(these)) == len(these) {
			queue(values)
			continue
		}
		for row := range slices.Chunk(values, width) {
			queue(row)
		}
	}
	return d.conn.PgConn().ExecBatch(ctx, &batch).Close()
}

func (d *database) insertThroughView(
	ctx context.Context, view string, columns []table.Column, key []string, rows iter.Seq[[]table.Value],
) error {
	var batch pgconn.Batch
	for row := range rows {
		for _, statement := range table.ViewSQL(view, columns, key, row) {
			var params [][]byte
			for _, i := range statement.Params {
				params = append(params, literal(&row[i], columns[i].Type))
			}
			batch.ExecParams(statement.SQL, params, nil, nil, nil)
		}
	}
	return d.conn.PgConn().ExecBatch(ctx, &batch).Close()
}

// tuples returns parameters such as "($1,$2),($3,$4)".
func tuples(height, width int) string {
	var sql []byte
	for i := range height * width {
		before := ",$"
		if i%width == 0 {
			before = "),($"
		}
		sql = strconv.AppendInt(append(sql, before...), int64(i+1), 10)
	}
	return string(sql[len("),"):]) + ")"
}

// appendCell appends a value in the text format of COPY.
func appendCell(line, text []byte) []byte {
	if text == nil {
		return append(line, `\N`...)
	}
	done := 0
	for i, c := range text {
		if c == '\\' || c <= '\r' && c >= '\t' {
			line, done = append(append(line, text[done:i]...), '\\', "tnvfr\\"[min(c-'\t', 5)]), i+1
		}
	}
	return append(line, text[done:]...)
}

// literal returns a value as a column of this type reads it, or nil for NULL.
func literal(value *table.Value, t table.Type) []byte {
	switch columnType := t.Name; {
	case value.Kind == record.Null:
		return nil
	case t.For == table.Day|table.Moment && len(value.Bytes()) == len(time.DateOnly):
		return []byte(value.Text() + " 00:00Z")
	case columnType == "jsonb", columnType == "json":
		return value.Raw
	case value.Kind == record.Array && strings.HasSuffix(columnType, "[]"):
		return arrayLiteral(value.Raw, strings.TrimSuffix(columnType, "[]"))
	default:
		return value.Bytes()
	}
}

func arrayLiteral(list []byte, elementType string) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	var texts []string
	for element := range record.Elements(list) {
		switch {
		case element.Kind == record.Null:
			texts = append(texts, "NULL")
		case strings.HasPrefix(elementType, "json"):
			texts = append(texts, `"`+escape.Replace(string(element.Raw))+`"`)
		default:
			texts = append(texts, `"`+escape.Replace(element.Text())+`"`)
		}
	}
	return []byte("{" + strings.Join(texts, ",") + "}")
}
