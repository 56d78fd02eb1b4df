package feed_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/internal/testkit/testenv"
	"github.com/trawl/trawl/scraper"
	"github.com/trawl/trawl/scraper/feed"
)

func TestDeclaredTypesArriveTyped(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t, "openpyxl and pyarrow", "openpyxl", "pyarrow")
	dir := t.TempDir()
	options := feed.Options{Types: scraper.FieldTypes{"n": scraper.Number, "day": scraper.Date, "at": scraper.Date, "odd": scraper.Date}}
	for _, name := range []string{"a.xlsx", "a.parquet"} {
		for _, item := range []string{ // Each run widens a column.
			`{"n":5,"day":"2027-01-31","at":"1969-07-20","odd":"2027-01-31","plain":"2027-01-31"}`,
			`{"n":6,"day":"1850-01-01","at":"2027-02-01T09:30:00+09:00","odd":"soon"}`,
		} {
			crawl(t, filepath.Join(dir, name), options, items(item))
		}
	}
	read := exec.CommandContext(t.Context(), python, "-W", "error::UserWarning", "-c", `
import openpyxl, pyarrow.parquet
for row in openpyxl.load_workbook("a.xlsx").active.iter_rows(min_row=2): print(*(f"{c.data_type}:{c.value}" for c in row), sep="|")
table = pyarrow.parquet.read_table("a.parquet")
print(*table.schema.types, sep="|")
for row in table.to_pylist(): print(*row.values(), sep="|")`)
	read.Dir = dir
	out, err := read.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, `n:5|d:2027-01-31 00:00:00|d:1969-07-20 00:00:00|d:2027-01-31 00:00:00|s:2027-01-31
n:6|s:1850-01-01|d:2027-02-01 00:30:00|s:soon|n:None
double|date32[day]|timestamp[us, tz=UTC]|string|string
5.0|2027-01-31|1969-07-20 00:00:00+00:00|2027-01-31|2027-01-31
6.0|1850-01-01|2027-02-01 00:30:00+00:00|soon|None
`, string(out))
}
