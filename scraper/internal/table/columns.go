package table

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/trawl/trawl/scraper"
)

// maxColumns is PostgreSQL's limit, which is the lower one.
const maxColumns = 1600

type rowError struct{ error }

// RowError marks an error as that of a row which the table cannot hold.
func RowError(err error) error { return rowError{err} }

// match returns a column for each field that is used. One that t lacks has only a name, and is among the added.
func (d Dialect) match(t Table, fields []string, used []bool) (columns []Column, added []int) {
	fold := func(name string) string {
		if d.IgnoresCase {
			return strings.ToLower(name)
		}
		return name
	}
	free, taken := map[string]Column{}, map[string]bool{}
	for _, column := range t.Columns {
		free[column.Name], taken[fold(column.Name)] = column, true
	}
	likeUsers := func(field string) string {
		for _, column := range t.Columns {
			if _, ok := free[column.Name]; ok && !column.Own && strings.EqualFold(column.Name, field) {
				return column.Name
			}
		}
		return field
	}
	columns = make([]Column, len(fields))
	for _, name := range []func(string) string{func(field string) string { return field }, standIn, likeUsers} {
		for i, field := range fields {
			if !used[i] || columns[i].Name != "" {
				continue
			}
			if column, ok := free[name(field)]; ok {
				columns[i] = column
				delete(free, column.Name)
			}
		}
	}
	for i, name := range fields {
		if used[i] && columns[i].Name == "" {
			for !d.Legal(name) || taken[fold(name)] {
				name = standIn(name)
			}
			columns[i].Name, taken[fold(name)] = name, true
			added = append(added, i)
		}
	}
	return columns, added
}

// standIn returns the column name for a field whose own cannot be used. It is the same in every run.
func standIn(field string) string {
	sum := sha256.Sum256([]byte(field))
	start := strings.ReplaceAll(field[:min(len(field), 50)], "\x00", "")
	return fmt.Sprintf("%s_%x", strings.ToValidUTF8(start, ""), sum[:4])
}

// fit makes t able to hold rows, and returns the column for each of the batch's fields.
func (s *sink) fit(ctx context.Context, t *Table, rows []row) ([]Column, error) {
	fields := s.batch.fields
	used, kinds := make([]bool, len(fields)), make([]Kinds, len(fields))
	meant := make([]scraper.FieldType, len(fields))
	for i, field := range fields {
		meant[i] = s.options.Types[field]
	}
	for _, r := range rows {
		for i := range r.cells {
			c := &r.cells[i]
			used[c.field] = true
			kinds[c.field] |= c.as(meant[c.field])
		}
	}
	columns, added := s.dialect.match(*t, fields, used)
	if len(added) > 0 && len(t.Columns)+len(added) > maxColumns {
		return nil, RowError(fmt.Errorf("the table would have over %d columns; nest such fields", maxColumns))
	}
	if len(added) > 0 && t.View {
		return nil, fmt.Errorf("the view has no column for the field %q; add one", fields[added[0]])
	}
	if err := checkValues(columns, rows); err != nil {
		return nil, err
	}
	if len(s.options.Key) > 0 {
		if err := s.spellDefaults(ctx, columns, rows); err != nil {
			return nil, err
		}
	}
	retyped := false
	for i, column := range columns {
		if column.Own && !column.Type.Holds.has(kinds[i]) {
			columns[i].Type = s.dialect.typeFor(column.Type.For | kinds[i])
			if err := s.db.Retype(ctx, t.Name, columns[i]); err != nil {
				return nil, fmt.Errorf("widen column %q: %w", column.Name, err)
			}
			retyped = true
		}
	}
	if retyped { // which may have cost an index
		var err error
		if *t, err = s.db.Describe(ctx, t.Name); err != nil {
			return nil, err
		}
	}
	if len(added) == 0 {
		return columns, nil
	}
	// The key's fields have the first numbers, but their columns stand where the items have them.
	for _, c := range slices.Backward(rows[0].cells) {
		if n := slices.Index(added, c.field); n > 0 {
			added = slices.Insert(slices.Delete(added, n, n+1), 0, c.field)
		}
	}
	late := make([]Column, len(added))
	for n, i := range added {
		columns[i].Type = s.dialect.typeFor(kinds[i])
		late[n] = columns[i]
	}
	return columns, s.db.Extend(ctx, *t, late)
}

// checkValues refuses a value that a column of the user's would change.
func checkValues(columns []Column, rows []row) error {
	limited := func(c Column) bool { return !c.Own && c.Type.Holds != 0 && c.Type.Holds != All }
	if !slices.ContainsFunc(columns, limited) {
		return nil
	}
	for _, r := range rows {
		for i := range r.cells {
			if c, column := &r.cells[i], columns[r.cells[i].field]; limited(column) && !column.Type.keeps(&c.Value) {
				return RowError(fmt.Errorf("column %q, of type %s, would change the value %.40s; give it a wider type, such as text",
					column.Name, column.Type.Name, c.Raw))
			}
		}
	}
	return nil
}

// index sees to it that the key's columns have a unique index, and returns their names.
func (s *sink) index(ctx context.Context, t Table, columns []Column) ([]string, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	var key []string
	for _, column := range columns {
		key = append(key, column.Name)
	}
	slices.Sort(key)
	isKey := func(unique []string) bool { return slices.Equal(slices.Sorted(slices.Values(unique)), key) }
	if t.View || slices.ContainsFunc(t.Unique, isKey) {
		return key, nil
	}
	name := KeyPrefix + strings.ToLower(rand.Text())
	err := s.db.Exec(ctx, fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s (%s)", name, Quote(t.Name), List(columns)))
	if err != nil && s.db.Classify(err) == BadRow {
		// Not wrapped, for the rows to blame are not the batch's.
		return nil, fmt.Errorf("the rows there do not allow the key %s; remove the duplicates or the table: %s",
			List(columns), err.Error())
	}
	return key, err
}
