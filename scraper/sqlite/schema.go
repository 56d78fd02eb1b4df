package sqlite

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	codes "modernc.org/sqlite/lib"

	"github.com/trawl/trawl/scraper/internal/table"
)

// mark stands in the definition of each table that a sink has made. SQLite keeps definitions as they were written.
const mark = "/* made by Trawl */"

const text = "TEXT"

// dialect follows https://www.sqlite.org/datatype3.html. Any column takes any value, but converts it to its own type if
// it can. Only a column with no type leaves all values alone.
func dialect() table.Dialect {
	const texts = table.Text | table.Day | table.Moment
	const unconverted = table.Bool | table.Int | table.Float | texts | table.JSON | table.Respelled
	return table.Dialect{
		Types: []table.Type{
			{Holds: table.All}, // for a field that has only been null
			{Name: "BOOLEAN", For: table.Bool, Holds: unconverted | table.Long},
			{Name: "INTEGER", For: table.Int | table.Long, Holds: unconverted | table.Long},
			{Name: "REAL", For: table.Int | table.Float, Holds: unconverted},
			{Name: text, For: texts | table.Numeral | table.JSON, Holds: table.All},
			{For: table.All, Holds: table.All},
		},
		Legal:       func(name string) bool { return name != "" && !strings.Contains(name, "\x00") },
		Reserved:    "sqlite_",
		IgnoresCase: true,
		RowID:       "_rowid_",
		ToJSON:      "json_quote",
	}
}

// affinity returns the type that behaves as a declared one does.
func affinity(declared string, strict bool) table.Type {
	upper := strings.ToUpper(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(upper, part) })
	}
	name, forText := "INTEGER", false // NUMERIC stores values the same way
	switch {
	case declared == "BOOLEAN":
		name = declared
	case has("INT"):
	case has("CHAR", "CLOB", "TEXT"):
		name = text
	case declared == "", has("BLOB"), upper == "ANY" && strict:
		name = ""
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // as in SQLite's rule
		name = "REAL"
	case !has("NUM", "DEC", "MONEY"):
		forText = true // STRING, UUID and JSON are numeric to SQLite, but to no one who declares them
	}
	types := dialect().Types
	t := types[slices.IndexFunc(types, func(t table.Type) bool { return t.Name == name })]
	if forText {
		return table.Type{Name: declared, Holds: t.Holds &^ table.Respelled}
	}
	return t
}

const (
	definitionSQL = `SELECT sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name = $1 COLLATE NOCASE`
	columnsSQL    = `SELECT name, type, coalesce(dflt_value, ''), hidden > 0, "notnull" OR pk,
		(SELECT strict FROM pragma_table_list($1)) FROM pragma_table_xinfo($1)`
	// An INTEGER PRIMARY KEY has no index, so the primary key is asked for by itself.
	uniqueSQL = `
		SELECT (SELECT json_group_array(name) FROM pragma_index_info(list.name))
		FROM pragma_index_list($1) AS list WHERE "unique" AND NOT partial
		UNION SELECT json_group_array(name) FROM pragma_table_info($1) WHERE pk`
	dependentsSQL = `
		SELECT name FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT GLOB '` + table.KeyPrefix + `*'
		AND (type IN ('view', 'trigger') OR type = 'index' AND tbl_name = $1 COLLATE NOCASE)`
)

func (d *database) Describe(ctx context.Context, name string) (table.Table, error) {
	t := table.Table{Name: name}
	definitions, err := d.Query(ctx, definitionSQL, name)
	if err != nil || len(definitions) == 0 {
		return t, err
	}
	own := strings.Contains(definitions[0], mark)
	t.View = !strings.HasPrefix(definitions[0], "CREATE TABLE") // or a virtual table, which has no index either
	var (
		c                   table.Column
		declared            string
		constrained, strict bool
		types               = dialect().Types
	)
	targets := []any{&c.Name, &declared, &c.Default, &c.Computed, &constrained, &strict}
	err = d.each(ctx, columnsSQL, []any{name}, targets, func() {
		c.Type, c.HasDefault = affinity(declared, strict), c.Default != ""
		c.Own = own && c.Type.Name == declared && slices.Contains(types, c.Type) &&
			!c.HasDefault && !c.Computed && !constrained
		t.Columns, t.Customized = append(t.Columns, c), t.Customized || !c.Own
	})
	if err != nil {
		return t, err
	}
	indexes, err := d.Query(ctx, uniqueSQL, name)
	if err != nil {
		return t, err
	}
	if err := json.Unmarshal([]byte("["+strings.Join(indexes, ",")+"]"), &t.Unique); err != nil {
		return t, err
	}
	dependents, err := d.Query(ctx, dependentsSQL, name)
	t.Customized = t.Customized || len(dependents) > 0
	return t, err
}

func (d *database) Extend(ctx context.Context, t table.Table, columns []table.Column) error {
	strict, err := d.Query(ctx, "SELECT name FROM pragma_table_list($1) WHERE strict", t.Name)
	if err != nil {
		return err
	}
	definitions := make([]string, len(columns))
	for i, column := range columns {
		if len(strict) > 0 {
			column.Type.Name = "ANY" // a user's table is never widened, and a strict one refuses other kinds of value
		}
		definitions[i] = strings.TrimSpace(table.Quote(column.Name) + " " + column.Type.Name)
	}
	if len(t.Columns) == 0 {
		return d.Exec(ctx, "CREATE TABLE "+table.Quote(t.Name)+" ("+mark+" "+strings.Join(definitions, ", ")+")")
	}
	add := "ALTER TABLE " + table.Quote(t.Name) + " ADD "
	return d.Exec(ctx, add+strings.Join(definitions, "; "+add))
}

// Retype moves the values to a new column, for SQLite cannot change the type of one.
func (d *database) Retype(ctx context.Context, name string, column table.Column) error {
	const indexesSQL = `SELECT name FROM pragma_index_list($1) AS list WHERE name GLOB '` + table.KeyPrefix + `*'
		AND $2 IN (SELECT name FROM pragma_index_info(list.name))`
	indexes, err := d.Query(ctx, indexesSQL, name, column.Name)
	if err != nil {
		return err
	}
	for _, index := range indexes {
		if err := d.Exec(ctx, "DROP INDEX "+table.Quote(index)); err != nil {
			return err
		}
	}
	err = d.Exec(ctx, fmt.Sprintf(`
		ALTER TABLE %[1]s ADD _trawl_wider %[3]s;
		UPDATE %[1]s SET _trawl_wider = %[2]s;
		ALTER TABLE %[1]s DROP COLUMN %[2]s;
		ALTER TABLE %[1]s RENAME COLUMN _trawl_wider TO %[2]s`,
		table.Quote(name), table.Quote(column.Name), column.Type.Name))
	if code(err) == codes.SQLITE_ERROR { // an index or view of the user's needs the column
		return table.RowError(err)
	}
	return err
}

func (d *database) UseSchema(context.Context, string) (bool, error) { return false, nil }

func (d *database) Clone(ctx context.Context, from, to string) error {
	// The copy has no triggers, and its foreign key to "itself" would look among the original's rows.
	const unfaithfulSQL = `SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE
		UNION ALL SELECT "table" FROM pragma_foreign_key_list($1) WHERE "table" = $1 COLLATE NOCASE`
	unfaithful, err := d.Query(ctx, unfaithfulSQL, from)
	if err != nil {
		return err
	}
	definitions, err := d.Query(ctx, definitionSQL, from)
	if err != nil {
		return err
	}
	if len(unfaithful) > 0 || !strings.HasPrefix(definitions[0], "CREATE TABLE") {
		return d.cloneColumns(ctx, from, to, strings.Contains(definitions[0], mark))
	}
	// The columns start at the first parenthesis that is not part of the table's name.
	parts := strings.SplitN(definitions[0], "(", strings.Count(from, "(")+2)
	return d.Exec(ctx, "CREATE TABLE "+table.Quote(to)+" ("+parts[len(parts)-1])
}

// cloneColumns is Clone without the constraints.
func (d *database) cloneColumns(ctx context.Context, from, to string, own bool) error {
	// An expression as a default needs parentheses, within which a word would be taken for a column.
	const createSQL = `
		SELECT format('CREATE TABLE "%w" (%s %s) %s', $2, iif($3, '` + mark + `', ''),
			group_concat(format('"%w" %s %s', name, type, 'DEFAULT ' || iif(
				dflt_value GLOB '"*"' OR dflt_value NOT GLOB '*[^A-Za-z_]*', dflt_value, '(' || dflt_value || ')'))),
			(SELECT 'STRICT' FROM pragma_table_list($1) WHERE strict))
		FROM pragma_table_info($1)`
	create, err := d.Query(ctx, createSQL, from, to, own)
	if err != nil {
		return err
	}
	return d.Exec(ctx, create[0])
}

// triggerEvent first matches where a trigger's definition names its event, which no pragma tells.
var triggerEvent = regexp.MustCompile(`(?is)\b(DELETE|INSERT|UPDATE)(?:\s|/\*.*?\*/|--[^\n]*)+O[NF]\b`)

func (d *database) Cascades(ctx context.Context, name string) ([]string, error) {
	const keysSQL = `
		SELECT format('the foreign key of "%w" (ON DELETE %s)', other.name, on_delete)
		FROM sqlite_schema AS other, pragma_foreign_key_list(other.name)
		WHERE type = 'table' AND other.name <> $1 COLLATE NOCASE AND "table" = $1 COLLATE NOCASE
		AND on_delete NOT IN ('NO ACTION', 'RESTRICT')
		UNION SELECT 'the triggers of this view' FROM sqlite_schema WHERE type = 'view' AND name = $1 COLLATE NOCASE`
	cascades, err := d.Query(ctx, keysSQL, name)
	if err != nil {
		return nil, err
	}
	const triggersSQL = `SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE`
	var trigger, definition string
	err = d.each(ctx, triggersSQL, []any{name}, []any{&trigger, &definition}, func() {
		if event := triggerEvent.FindStringSubmatch(definition); event == nil || strings.EqualFold(event[1], "DELETE") {
			cascades = append(cascades, "the delete trigger "+table.Quote(trigger))
		}
	})
	return cascades, err
}
