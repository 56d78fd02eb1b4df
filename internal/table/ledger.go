package table

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"
)

// ledgerColumns hold an item's ID as numbers, which make a much smaller and quicker index than text does.
const ledgerColumns = `(run bigint, page_high bigint, page_low bigint, ordinal bigint,
	PRIMARY KEY (run, page_high, page_low, ordinal))`

// The IDs are spelled out, since both databases limit the number of parameters. SQLite needs the WHERE to parse it.
const claimSQL = `INSERT INTO ` + ledgerTable + ` SELECT %d, * FROM (VALUES (%s)) AS ids WHERE true
	ON CONFLICT DO NOTHING RETURNING page_high || ',' || page_low || ',' || ordinal`

// claim enters the rows' IDs in the ledger, and returns the rows that were not yet in it.
func (r *run) claim(ctx context.Context, rows []row) ([]row, error) {
	ids := make([]string, len(rows))
	for i, row := range rows {
		high, low := binary.BigEndian.Uint64(row.id.Page[:8]), binary.BigEndian.Uint64(row.id.Page[8:])
		ids[i] = fmt.Sprintf("%d,%d,%d", int64(high), int64(low), int64(row.id.Ordinal))
	}
	entered, err := r.db.Query(ctx, fmt.Sprintf(claimSQL, r.id, strings.Join(ids, "),(")))
	if err != nil || len(entered) == len(rows) {
		return rows, err
	}
	isNew := map[string]bool{}
	for _, id := range entered {
		isNew[id] = true
	}
	var fresh []row
	for i, id := range ids {
		if isNew[id] {
			fresh = append(fresh, rows[i])
			delete(isNew, id)
		}
	}
	return fresh, nil
}
