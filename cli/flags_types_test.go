package cli

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper/sqlite"
	"github.com/trawl/trawl/spider"
)

type (
	Novel  struct{ SKU, Title, Blurb string }
	Writer struct{ Name, Born string }
	Rating struct{ Stars int }
)

type threeTypes struct{}

func (threeTypes) Parse(_ context.Context, _ *spider.Response, out *spider.Out[any]) error {
	for _, item := range []any{Novel{"1", "Emma", "long"}, Writer{"Austen", "1775"}, Rating{5}} {
		out.Item(item)
	}
	return nil
}

func TestATableAKeyAndColumnsForEachType(t *testing.T) {
	t.Parallel()
	url, _ := servePages(t, map[string]string{"/": "<p>"})
	dir := t.TempDir()
	crawl := func(flags string) result {
		return runCLI(t, Options(Spiders(spider.New("shop", threeTypes{}).StartAt(url)), SQLite(sqlite.New)),
			strings.Fields(strings.ReplaceAll(flags, "DIR", dir))...)
	}
	for _, output := range []string{"-o", "-O", "-o"} {
		got := crawl(output + " DIR/shop.db --table Novel=novels --key Novel.SKU,Writer.Name --columns Novel.Title")
		require.Equal(t, exitOK, got.code, got.stderr)
	}
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db"))
	require.NoError(t, err)
	defer db.Close()
	for table, want := range map[string]string{"novels": "1 SKU,Title", "Writer": "1 Name,Born", "Rating": "2 Stars"} {
		var got string
		require.NoError(t, db.QueryRow("SELECT (SELECT count(*) FROM "+table+") || ' ' || group_concat(name) "+
			"FROM pragma_table_info(?)", table).Scan(&got))
		assert.Equal(t, want, got)
	}

	got := crawl("-o DIR/{type}.csv --columns Novel.Title,Novel.SKU,Writer.Name")
	require.Equal(t, exitOK, got.code, got.stderr)
	for name, want := range map[string]string{"Novel": "Title,SKU\nEmma,1\n", "Writer": "Name\nAusten\n", "Rating": "Stars\n5\n"} {
		data, err := os.ReadFile(filepath.Join(dir, name+".csv"))
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}

	for flags, want := range map[string]string{
		"--key Novl.SKU":                   "no item had the type Novl",
		"--table all --key Novel.SKU":      "add --table Novel=NAME",
		"--table Novel=a --table Writer=a": "each table one type",
		"--table a --table b":              "each type one table",
	} {
		assert.Contains(t, crawl("-o DIR/other.db "+flags).stderr, want)
	}
}
