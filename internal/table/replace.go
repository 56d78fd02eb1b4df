package table

import (
	"context"
	"fmt"
	"slices"
)

const stagingPrefix = "_trawl_new_"

func (r *run) staging() string { return fmt.Sprint(stagingPrefix, r.id) }

// stage prepares the table that takes the rows until the crawl ends. It is like the user's, so that a row which breaks
// a constraint is refused when it is written.
func (r *run) stage(ctx context.Context) error {
	if err := r.discard(ctx); err != nil {
		return err
	}
	target, err := r.db.Describe(ctx, r.target)
	if err != nil || !target.Customized {
		return err
	}
	return r.db.Clone(ctx, r.target, r.staging())
}

// discard removes the target's runs that cannot be resumed, with their rows: this one, or one that was killed.
func (r *run) discard(ctx context.Context) error {
	const deleteSQL = "DELETE FROM " + runsTable + " WHERE target = $1 AND NOT durable RETURNING CAST(id AS text)"
	ids, err := r.db.Query(ctx, deleteSQL, r.target)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := r.db.Exec(ctx, "DROP TABLE IF EXISTS "+Quote(stagingPrefix+id)); err != nil {
			return err
		}
	}
	return nil
}

// publish puts the staged rows in the place of the target's.
func (r *run) publish(ctx context.Context) error {
	target, err := r.db.Describe(ctx, r.target)
	if err != nil {
		return err
	}
	staging, err := r.db.Describe(ctx, r.staging())
	if err != nil {
		return err
	}
	if staging.exists() && !target.Customized {
		return r.db.Exec(ctx, fmt.Sprintf("DROP TABLE IF EXISTS %[1]s; ALTER TABLE %[2]s RENAME TO %[1]s",
			Quote(r.target), staging.Name))
	}
	if target.exists() {
		err = r.db.Exec(ctx, "DELETE FROM "+Quote(r.target))
	}
	if err != nil || !staging.exists() {
		return err
	}
	if err := r.conform(ctx, target, staging); err != nil {
		return err
	}
	stored := List(slices.DeleteFunc(staging.Columns, func(c Column) bool { return c.Computed }))
	return r.db.Exec(ctx, fmt.Sprintf("INSERT INTO %[1]s (%[2]s) %[3]s SELECT %[2]s FROM %[4]s; DROP TABLE %[4]s",
		Quote(r.target), stored, r.dialect.Override, staging.Name))
}

// conform gives target the columns and types that staging has gained.
func (r *run) conform(ctx context.Context, target, staging Table) error {
	var late []Column
	for _, column := range staging.Columns {
		i := slices.IndexFunc(target.Columns, func(c Column) bool { return c.Name == column.Name })
		if i < 0 {
			late = append(late, column)
		} else if old := target.Columns[i]; old.Own && old.Type != column.Type {
			if err := r.db.Retype(ctx, target.Name, column); err != nil {
				return err
			}
		}
	}
	if len(late) == 0 {
		return nil
	}
	return r.db.Extend(ctx, target, late)
}
