package postgres

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/internal/table"
)

// Insert sends all values as text, so that the server reads each as its column's type, whichever that is.
func (d *database) Insert(
	ctx context.Context, name string, columns []table.Column, key []string, rows iter.Seq[[]table.Value],
) error {
	if len(key) > 0 {
		return d.upsert(ctx, name, columns, key, rows)
	}
	var lines []byte
	for row := range rows {
		for i, value := range row {
			lines = append(appendCell(lines, literal(value, columns[i].Type.Name)), '\t')
		}
		lines[len(lines)-1] = '\n'
	}
	sql := fmt.Sprintf("COPY %s (%s) FROM STDIN", table.Quote(name), table.List(columns))
	_, err := d.conn.PgConn().CopyFrom(ctx, bytes.NewReader(lines), sql)
	return err
}

// upsert runs a statement for each row, all in one round trip, since one statement cannot meet a key twice.
func (d *database) upsert(
	ctx context.Context, name string, columns []table.Column, key []string, rows iter.Seq[[]table.Value],
) error {
	numbers := make([]string, len(columns))
	for i := range numbers {
		numbers[i] = "$" + strconv.Itoa(i+1)
	}
	sql := table.InsertSQL(name, columns, key, "("+strings.Join(numbers, ", ")+")")
	if _, err := d.conn.PgConn().Prepare(ctx, "", sql, nil); err != nil {
		return err
	}
	var batch pgconn.Batch
	params := make([][]byte, len(columns))
	for row := range rows {
		for i, value := range row {
			params[i] = literal(value, columns[i].Type.Name)
		}
		batch.ExecPrepared("", params, nil, nil)
	}
	return d.conn.PgConn().ExecBatch(ctx, &batch).Close()
}

// appendCell appends a value in the text format of COPY.
func appendCell(line, text []byte) []byte {
	if text == nil {
		return append(line, `\N`...)
	}
	for _, c := range text {
		switch c {
		case '\\':
			line = append(line, `\\`...)
		case '\t':
			line = append(line, `\t`...)
		case '\n':
			line = append(line, `\n`...)
		case '\r':
			line = append(line, `\r`...)
		default:
			line = append(line, c)
		}
	}
	return line
}

// literal returns a value as a column of this type reads it, or nil for NULL.
func literal(value table.Value, columnType string) []byte {
	if bytes.Contains(value.Raw, []byte(`\u0000`)) {
		// PostgreSQL cannot store NUL. An escaped backslash is passed over, for it may be followed by "u0000".
		value.Raw = []byte(strings.NewReplacer(`\\`, `\\`, `\u0000`, `\ufffd`).Replace(string(value.Raw)))
	}
	switch {
	case value.Kind == record.Null:
		return nil
	case columnType == "jsonb", columnType == "json":
		return value.Raw
	case value.Kind == record.Array && strings.HasSuffix(columnType, "[]"):
		return arrayLiteral(value.Raw, strings.TrimSuffix(columnType, "[]"))
	default:
		return value.Bytes()
	}
}

func arrayLiteral(list []byte, elementType string) []byte {
	var elements []json.RawMessage
	_ = json.Unmarshal(list, &elements) // an item's JSON is valid
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	texts := make([]string, len(elements))
	for i, element := range elements {
		var text string
		if strings.HasPrefix(elementType, "json") || json.Unmarshal(element, &text) != nil {
			text = string(element)
		}
		if texts[i] = `"` + escape.Replace(text) + `"`; string(element) == "null" {
			texts[i] = "NULL"
		}
	}
	return []byte("{" + strings.Join(texts, ",") + "}")
}
