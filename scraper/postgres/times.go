package postgres

import (
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/trawl/trawl/internal/record"
	"github.com/trawl/trawl/scraper/internal/table"
)

// dayOrMonthFirst matches a date such as 03/02/2020, and no part of an ISO date or of a time.
var dayOrMonthFirst = regexp.MustCompile(`(^|[^\d.:/-])\d\d?[./-]\d\d?[./-]\d`)

// checkDates refuses a date whose order the server would take from its own settings, which say nothing of the site's.
func (d *database) checkDates(columns []table.Column, rows iter.Seq[[]table.Value]) error {
	for name := range d.config.RuntimeParams {
		if strings.EqualFold(name, "DateStyle") {
			return nil
		}
	}
	for i, column := range columns {
		if name := column.Type.Name; strings.TrimSuffix(name, "[]") != "date" && !strings.HasPrefix(name, "timestamp") {
			continue
		}
		for row := range rows {
			if dayOrMonthFirst.Match(row[i].Raw) {
				return table.RowError(fmt.Errorf("column %q: the date %.40s could begin with its day or its month; "+
					"add datestyle=DMY or datestyle=MDY to the URL", column.Name, row[i].Raw))
			}
		}
	}
	return nil
}

// conversion returns the SQL that moves the text v to UTC, for a type that would drop its offset. It is empty for any
// other type. A date is left as it is written: midnight in Tokyo does not stand for the day before.
func conversion(t table.Type) string {
	switch isTimestamp := strings.HasPrefix(t.Name, "timestamp"); {
	case !strings.Contains(t.Name, " without time zone"):
		return ""
	case isTimestamp && t.Array:
		return "v::timestamptz[]::timestamp[]"
	case isTimestamp:
		return "v::timestamptz::timestamp"
	case t.Array:
		return "ARRAY(SELECT (t AT TIME ZONE 'UTC')::time FROM unnest(v::timetz[]) AS t)"
	default:
		return "(v::timetz AT TIME ZONE 'UTC')::time"
	}
}

// inUTC returns rows whose times are in UTC wherever their column has no time zone. The server converts them, as only
// it knows all the spellings that it accepts. A time with no offset stays as it is.
func (d *database) inUTC(
	ctx context.Context, columns []table.Column, rows iter.Seq[[]table.Value],
) (iter.Seq[[]table.Value], error) {
	if !slices.ContainsFunc(columns, func(c table.Column) bool { return conversion(c.Type) != "" }) {
		return rows, nil
	}
	var converted [][]table.Value
	for row := range rows {
		converted = append(converted, slices.Clone(row))
	}
	// The session's own zone comes back afterwards, for timestamptz columns, defaults and triggers.
	if err := d.Exec(ctx, "SAVEPOINT zone; SET LOCAL TimeZone = 'UTC'"); err != nil {
		return nil, err
	}
	for i, column := range columns {
		if err := d.convert(ctx, column.Type, converted, i); err != nil {
			return nil, err
		}
	}
	return slices.Values(converted), d.Exec(ctx, "ROLLBACK TO zone; RELEASE zone")
}

func (d *database) convert(ctx context.Context, t table.Type, rows [][]table.Value, column int) error {
	sql := conversion(t)
	if sql == "" {
		return nil
	}
	var values []*table.Value
	var texts []string
	for _, row := range rows {
		if value := &row[column]; value.Kind != record.Null {
			values, texts = append(values, value), append(texts, string(literal(value, t)))
		}
	}
	results, err := d.Query(ctx,
		"SELECT to_json(("+sql+")::text)::text FROM unnest($1::text[]) WITH ORDINALITY AS _(v, n) ORDER BY n", texts)
	for i, result := range results {
		values[i].Field = record.Field{Kind: record.String, Raw: []byte(result)}
	}
	return err
}
