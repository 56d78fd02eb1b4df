package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/trawl/trawl/scraper/internal/table"
)

// The comments on what a sink has made. They stay with it when it is copied or renamed.
const (
	mark      = "made by Trawl"
	blankMark = "made by Trawl; its first value will choose its type"
)

const timestamptz = "timestamp with time zone"

func dialect() table.Dialect {
	const integers = table.Int | table.Long
	const numbers = integers | table.Float | table.Decimal
	return table.Dialect{
		Types: []table.Type{
			{Name: "text"}, // for a field that has only been null
			{Name: "boolean", For: table.Bool, Holds: table.Bool},
			{Name: "bigint", For: integers, Holds: integers},
			{Name: "numeric", For: numbers, Holds: numbers},
			{Name: "date", For: table.Day, Holds: table.Day},
			{Name: timestamptz, For: table.Day | table.Moment, Holds: table.Day | table.Moment},
			{Name: "jsonb", For: table.JSON, Holds: table.All},
			{Name: "text", For: table.All, Holds: table.All},
		},
		Legal: func(name string) bool {
			system := []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
			return name != "" && len(name) <= 63 && !strings.Contains(name, "\x00") && !slices.Contains(system, name)
		},
		Reserved: "pg_",
		Override: "OVERRIDING SYSTEM VALUE",
		RowID:    "ctid",
		ToJSON:   "to_json",
	}
}

// describeSQL gives a [definition], or no row. A column whose type is a domain has the type that this is built on.
const describeSQL = `
	SELECT json_build_object(
		'Columns', (
			SELECT json_agg(json_build_object(
				'Name', attname, 'Comment', col_description(c.oid, attnum), 'Type', (
					WITH RECURSIVE types(id, modifier, depth) AS (SELECT atttypid, atttypmod, 0 UNION ALL
						SELECT typbasetype, typtypmod, depth + 1 FROM types JOIN pg_type ON oid = id AND typtype = 'd')
					SELECT format_type(id, modifier) FROM types ORDER BY depth DESC LIMIT 1),
				'HasDefault', atthasdef OR attidentity <> '' OR (SELECT typdefault IS NOT NULL FROM pg_type WHERE oid = atttypid),
				'Default', (SELECT pg_get_expr(adbin, c.oid) FROM pg_attrdef
					WHERE adrelid = c.oid AND adnum = attnum AND attgenerated = ''),
				'Computed', attgenerated <> '') ORDER BY attnum)
			FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
		'Unique', (
			SELECT json_agg(ARRAY(
				SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (indkey[0:indnkeyatts - 1])))
			FROM pg_index WHERE indrelid = c.oid
			AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL),
		'Guarded', relrowsecurity OR relhasrules,
		'View', relkind IN ('v', 'f'),
		'Customized', relacl IS NOT NULL OR relrowsecurity OR obj_description(c.oid, 'pg_class') IS NOT NULL
			OR pg_get_userbyid(relowner) <> current_user OR relnamespace <> to_regnamespace(quote_ident(current_schema))
			OR relispartition OR EXISTS (
			SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid AND deptype <> 'i'
			AND NOT (classid = 'pg_class'::regclass AND strpos(objid::regclass::text, '` + table.KeyPrefix + `') > 0))
	)::text FROM pg_class AS c WHERE oid = to_regclass($1)`

type definition struct {
	Columns []struct {
		Name, Type, Comment, Default string
		HasDefault, Computed         bool
	}
	Unique                    [][]string
	Customized, Guarded, View bool
}

func (d *database) UseSchema(ctx context.Context, schema string) (bool, error) {
	found, err := d.Query(ctx, "SELECT nspname::text FROM pg_namespace WHERE nspname::text = $1", schema)
	if len(found) > 0 {
		d.schema = schema
	}
	return len(found) > 0, err
}

// qualified returns a name for looking a table up that cannot find a namesake further down the search path.
func (d *database) qualified(name string) string {
	if d.schema == "" {
		return table.Quote(name)
	}
	return table.Quote(d.schema) + "." + table.Quote(name)
}

func (d *database) Describe(ctx context.Context, name string) (table.Table, error) {
	found, err := d.Query(ctx, describeSQL, d.qualified(name))
	var def definition
	if err == nil && len(found) > 0 {
		err = json.Unmarshal([]byte(found[0]), &def)
	}
	t := table.Table{Name: name, Unique: def.Unique, Customized: def.Customized, Guarded: def.Guarded, View: def.View}
	types := dialect().Types
	for _, c := range def.Columns {
		column := table.Column{
			Name: c.Name, Type: declared(c.Type), HasDefault: c.HasDefault, Default: c.Default, Computed: c.Computed,
		}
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
	element, isArray := strings.CutSuffix(name, "[]")
	t := table.Type{Name: name, Holds: table.All, Array: isArray}
	switch base, modifier, _ := strings.Cut(element, "("); base {
	case "real":
		t.Holds, t.Float32 = t.Holds&^(table.Numeral|table.Long|table.Decimal), true
	case "double precision":
		t.Holds &^= table.Numeral | table.Long | table.Decimal
	case "smallint", "integer", "bigint":
		t.Holds &^= table.Numeral
	case "money":
		t.Holds, t.Scale = t.Holds&^table.Numeral, new(2)
	case "numeric":
		t.Holds &^= table.Numeral
		var precision, scale int
		if _, err := fmt.Sscanf(modifier, "%d,%d)", &precision, &scale); err == nil {
			t.Scale = &scale
		}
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
	old := table.Quote(column.Name) + "::text"
	if column.Type.Name == timestamptz { // It has held days, which begin in UTC whatever the session's zone.
		old = "(" + old + " || ' 00:00Z')"
	}
	err := d.Exec(ctx, fmt.Sprintf("ALTER TABLE %[1]s ALTER %[2]s TYPE %[3]s USING %[4]s::%[3]s%[5]s",
		table.Quote(name), table.Quote(column.Name), column.Type.Name, old, commentSQL(name, column)))
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "0A000" { // a view uses the column
		return table.RowError(err)
	}
	return err
}

func (d *database) Clone(ctx context.Context, from, to string) error {
	// Where a trigger or rule may complete a row, the copy has no constraints. It draws on the original's sequences,
	// which would otherwise hand out the same numbers again. The bits of tgtype are ROW, BEFORE and INSERT.
	const cloneSQL = `
		SELECT format('CREATE TABLE %s (LIKE %s INCLUDING ALL EXCLUDING IDENTITY', $2::text, c.oid::regclass)
			|| CASE WHEN completes THEN ' EXCLUDING CONSTRAINTS EXCLUDING INDEXES)' ELSE ')' END
			|| (SELECT concat(
				string_agg(format('; ALTER TABLE %s ALTER %I SET DEFAULT nextval(%L)',
					$2::text, attname, pg_get_serial_sequence($1, attname)), '') FILTER (WHERE attidentity <> ''),
				string_agg(format('; ALTER TABLE %s ALTER %I DROP NOT NULL',
					$2::text, attname), '') FILTER (WHERE completes AND attnotnull))
				FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
		FROM pg_class AS c, LATERAL (SELECT relhasrules OR EXISTS (
			SELECT FROM pg_trigger WHERE tgtype & 7 = 7
			AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid)))) AS completes) AS _
		WHERE c.oid = to_regclass($1)`
	create, err := d.Query(ctx, cloneSQL, d.qualified(from), table.Quote(to))
	if err != nil {
		return err
	}
	return d.Exec(ctx, strings.Join(create, ""))
}

func (d *database) Cascades(ctx context.Context, name string) ([]string, error) {
	// A DELETE reaches a table's partitions and heirs, and the tables behind a view. The bit of tgtype is DELETE.
	const cascadesSQL = `
		WITH RECURSIVE reached(id) AS (
			SELECT to_regclass($1)::oid
			UNION SELECT child FROM reached JOIN (
				SELECT inhparent, inhrelid FROM pg_inherits
				UNION ALL SELECT ev_class, refobjid FROM pg_rewrite AS r JOIN pg_depend ON objid = r.oid
				WHERE ev_type = '1' AND classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass
			) AS edges(parent, child) ON parent = id)
		SELECT format('the foreign key of "%s" (ON DELETE %s)', conrelid::regclass,
			CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'SET DEFAULT' END)
		FROM reached JOIN pg_constraint ON confrelid = id WHERE confdeltype IN ('c', 'n', 'd')
		AND coalesce(pg_partition_root(conrelid), conrelid) <> coalesce(pg_partition_root(id), id)
		UNION SELECT format('the delete trigger "%s"', tgname)
		FROM reached JOIN pg_trigger ON tgrelid = id WHERE tgtype & 8 > 0 AND NOT tgisinternal AND tgenabled <> 'D'
		UNION SELECT format('the delete rule "%s"', rulename)
		FROM reached JOIN pg_rewrite ON ev_class = id WHERE ev_type = '4'
		UNION SELECT format('the inheriting table "%s"', relname)
		FROM reached JOIN pg_inherits ON inhparent = id JOIN pg_class AS c ON c.oid = inhrelid WHERE NOT relispartition
		ORDER BY 1`
	return d.Query(ctx, cascadesSQL, d.qualified(name))
}
