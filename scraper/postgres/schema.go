package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/trawl/trawl/internal/table"
)

// The comments on what a sink has made. They stay with it when it is copied or renamed.
const (
	mark      = "made by Trawl"
	blankMark = "made by Trawl; its first value will choose its type"
)

func dialect() table.Dialect {
	const integers = table.Int | table.Long
	const numbers = integers | table.Float | table.Decimal
	return table.Dialect{
		Types: []table.Type{
			{Name: "text"}, // for a field that has only been null
			{Name: "boolean", For: table.Bool, Holds: table.Bool},
			{Name: "bigint", For: integers, Holds: integers},
			{Name: "numeric", For: numbers, Holds: numbers},
			{Name: "jsonb", For: table.JSON, Holds: table.All},
			{Name: "text", For: table.All, Holds: table.All},
		},
		Legal: func(name string) bool {
			system := []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
			return name != "" && len(name) <= 63 && !strings.Contains(name, "\x00") && !slices.Contains(system, name)
		},
		Reserved: "pg_",
		Override: "OVERRIDING SYSTEM VALUE",
	}
}

// describeSQL gives a [definition], or no row.
const describeSQL = `
	SELECT json_build_object(
		'Columns', (
			SELECT json_agg(json_build_object(
				'Name', attname, 'Type', format_type(atttypid, atttypmod), 'Comment', col_description(c.oid, attnum),
				'HasDefault', atthasdef OR attidentity <> '', 'Computed', attgenerated <> '') ORDER BY attnum)
			FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
		'Unique', (
			SELECT json_agg(ARRAY(
				SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (indkey[0:indnkeyatts - 1])))
			FROM pg_index WHERE indrelid = c.oid
			AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL),
		'Guarded', relrowsecurity OR relhasrules,
		'Customized', relacl IS NOT NULL OR relrowsecurity OR EXISTS (
			SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND deptype <> 'i'
			AND NOT (classid = 'pg_class'::regclass AND strpos(objid::regclass::text, '` + table.KeyPrefix + `') > 0))
	)::text FROM pg_class AS c WHERE oid = to_regclass($1)`

type definition struct {
	Columns []struct {
		Name, Type, Comment  string
		HasDefault, Computed bool
	}
	Unique              [][]string
	Customized, Guarded bool
}

func (d *database) Describe(ctx context.Context, name string) (table.Table, error) {
	found, err := d.Query(ctx, describeSQL, table.Quote(name))
	var def definition
	if err == nil && len(found) > 0 {
		err = json.Unmarshal([]byte(found[0]), &def)
	}
	t := table.Table{Name: name, Unique: def.Unique, Customized: def.Customized, Guarded: def.Guarded}
	types := dialect().Types
	for _, c := range def.Columns {
		column := table.Column{Name: c.Name, Type: declared(c.Type), HasDefault: c.HasDefault, Computed: c.Computed}
		i := slices.IndexFunc(types, func(t table.Type) bool { return t.Name == c.Type && comment(t) == c.Comment })
		if i >= 0 {
			column.Type, column.Own = types[i], true
		}
		t.Columns, t.Customized = append(t.Columns, column), t.Customized || !column.Own
	}
	return t, err
}

// declared returns a type of the user's choice. The server refuses most values that do not fit it; Holds leaves out
// those that it would change instead.
func declared(name string) table.Type {
	t := table.Type{Name: name, Holds: table.All}
	switch base, _, _ := strings.Cut(name, "("); base {
	case "real", "double precision":
		t.Holds &^= table.Numeral | table.Long | table.Decimal
	case "smallint", "integer", "bigint", "numeric":
		t.Holds &^= table.Numeral
	}
	return t
}

func comment(t table.Type) string {
	if t.For == 0 {
		return blankMark
	}
	return mark
}

func commentSQL(name string, column table.Column) string {
	return fmt.Sprintf("; COMMENT ON COLUMN %s.%s IS '%s'",
		table.Quote(name), table.Quote(column.Name), comment(column.Type))
}

func (d *database) Extend(ctx context.Context, t table.Table, columns []table.Column) error {
	var definitions []string
	var comments strings.Builder
	for _, column := range columns {
		definitions = append(definitions, table.Quote(column.Name)+" "+column.Type.Name)
		comments.WriteString(commentSQL(t.Name, column))
	}
	sql := fmt.Sprintf("ALTER TABLE %s ADD %s", table.Quote(t.Name), strings.Join(definitions, ", ADD "))
	if len(t.Columns) == 0 {
		sql = fmt.Sprintf("CREATE TABLE %s (%s)", table.Quote(t.Name), strings.Join(definitions, ", "))
	}
	return d.Exec(ctx, sql+comments.String())
}

func (d *database) Retype(ctx context.Context, name string, column table.Column) error {
	err := d.Exec(ctx, fmt.Sprintf("ALTER TABLE %[1]s ALTER %[2]s TYPE %[3]s USING %[2]s::text::%[3]s%[4]s",
		table.Quote(name), table.Quote(column.Name), column.Type.Name, commentSQL(name, column)))
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "0A000" { // a view uses the column
		return table.Misfit(err)
	}
	return err
}

func (d *database) Clone(ctx context.Context, from, to string) error {
	// The copy draws on the original's sequences, which would otherwise hand out the same numbers again.
	const shareSQL = `
		SELECT format('; ALTER TABLE %s ALTER %I SET DEFAULT nextval(%L)',
			$2::text, attname, pg_get_serial_sequence($1, attname))
		FROM pg_attribute WHERE attrelid = to_regclass($1) AND attidentity <> '' AND NOT attisdropped`
	from, to = table.Quote(from), table.Quote(to)
	shares, err := d.Query(ctx, shareSQL, from, to)
	if err != nil {
		return err
	}
	return d.Exec(ctx, fmt.Sprintf("CREATE TABLE %s (LIKE %s INCLUDING ALL EXCLUDING IDENTITY)%s",
		to, from, strings.Join(shares, "")))
}
