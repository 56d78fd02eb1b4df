package sqlite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/table"
	"github.com/trawl/trawl/scraper"
)

// What the sink does with items is tested in internal/table, together with PostgreSQL.

func TestOddPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "50% #1 é?mode=ro.sqlite")
	sink, err := New(path, Options{})
	require.NoError(t, err)
	require.NoError(t, sink.Open(t.Context(), scraper.Job{}))
	require.NoError(t, sink.Close(t.Context(), scraper.Finished))
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, files, 1)
	assert.Equal(t, filepath.Base(path), files[0].Name())
}

func TestAnotherKindOfFileIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "items.db")
	require.NoError(t, os.WriteFile(path, []byte("title,price\n"), 0o600))
	sink, err := New(path, Options{Replace: true})
	require.NoError(t, err)
	require.ErrorContains(t, sink.Open(t.Context(), scraper.Job{}), "not a database")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "title,price\n", string(content))
}

func TestFullDiskStopsTheCrawlAndKeepsEarlierRows(t *testing.T) {
	ctx, db := t.Context(), &database{path: filepath.Join(t.TempDir(), "items.sqlite")}
	sink, err := table.NewSink(db, dialect(), db.path, Options{})
	require.NoError(t, err)
	require.NoError(t, sink.Open(ctx, scraper.Job{}))
	require.NoError(t, sink.Write(ctx, []scraper.Item{{JSON: []byte(`"first"`)}}))
	require.NoError(t, db.Exec(ctx, "PRAGMA max_page_count = 5"))

	err = sink.Write(ctx, []scraper.Item{{JSON: []byte(`"` + strings.Repeat("x", 1<<16) + `"`)}})
	require.ErrorContains(t, err, "disk is full")
	require.NotErrorAs(t, err, new(*scraper.RejectedError))
	rows, err := db.Query(ctx, "SELECT value FROM items")
	require.NoError(t, err)
	assert.Equal(t, []string{"first"}, rows)
	require.NoError(t, sink.Close(ctx, scraper.Failed))
}
