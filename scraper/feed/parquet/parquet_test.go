package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/trawl/trawl/scraper"
)

func file(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// merge adds an item for each value, with that value as the field z.
func merge(t *testing.T, old []byte, values ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, Format{}.Merge(&out, file(old), nil, func(yield func([]byte) bool) {
		for i := 0; i < len(values) && yield([]byte(`{"z":`+values[i]+`,"a":null}`)); i++ {
		}
	}))
	return out.Bytes()
}

func TestAColumnHasTheNarrowestExactType(t *testing.T) {
	for _, c := range []struct {
		first, second, kind string
		want                []any
	}{
		{`true`, `null`, "BOOLEAN", []any{true, nil}},
		{`null`, `1`, "INT(64,true)", []any{nil, int64(1)}},
		{`1`, `9007199254740993`, "INT(64,true)", []any{int64(1), int64(9007199254740993)}},
		{`1`, `2.5`, "DOUBLE", []any{1.0, 2.5}},
		{`9007199254740993`, `2.5`, "STRING", []any{"9007199254740993", "2.5"}},
		{`1`, `18446744073709551615`, "STRING", []any{"1", "18446744073709551615"}},
		{`0.30000000000000004`, `""`, "STRING", []any{"0.30000000000000004", ""}},
		{`false`, `"é\u0000"`, "STRING", []any{"false", "é\x00"}},
		{`["a"]`, `{}`, "JSON", []any{[]any{"a"}, map[string]any{}}},
	} {
		for _, data := range [][]byte{merge(t, nil, c.first, c.second), merge(t, merge(t, nil, c.first), c.second)} {
			reader := parquet.NewGenericReader[any](file(data))
			assert.Equal(t, [][]string{{"z"}, {"a"}}, reader.Schema().Columns())
			assert.Equal(t, c.kind, reader.Schema().Fields()[0].Type().String())
			rows, err := parquet.Read[any](file(data), int64(len(data)))
			require.NoError(t, err)
			var got []any
			for _, row := range rows {
				got = append(got, row.(map[string]any)["z"])
			}
			assert.Equal(t, c.want, got)
		}
	}
}

func TestManyRowsAreSplitIntoGroups(t *testing.T) {
	values := make([]string, groupRows+3)
	for i := range values {
		values[i] = fmt.Sprintf(`"%d"`, i)
	}
	data := merge(t, nil, values...)
	f, err := parquet.OpenFile(file(data), int64(len(data)))
	require.NoError(t, err)
	require.Len(t, f.RowGroups(), 2)
	last := make([]parquet.Row, 3)
	rows := f.RowGroups()[1].Rows()
	defer rows.Close()
	n, _ := rows.ReadRows(last)
	require.Equal(t, 3, n)
	assert.Equal(t, fmt.Sprint(groupRows+2), last[2][0].String())

	type item struct {
		Z string `parquet:"z,optional"`
	}
	data = merge(t, data, `"new"`)
	f, err = parquet.OpenFile(file(data), int64(len(data)))
	require.NoError(t, err)
	require.Len(t, f.RowGroups(), 2, "the full group is copied, and the small one takes the item")
	all, err := parquet.Read[item](file(data), int64(len(data)))
	require.NoError(t, err)
	assert.Equal(t, []item{{"0"}, {fmt.Sprint(groupRows + 2)}, {"new"}}, append(all[:1:1], all[groupRows+2:]...))
}

func TestALongValueIsStoredOnce(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	type item struct {
		Z *string `parquet:"z"`
		A *string `parquet:"a"`
	}
	var withStatistics bytes.Buffer
	old := parquet.NewGenericWriter[item](&withStatistics, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1))
	_, err := old.Write([]item{{Z: &long}, {}})
	require.NoError(t, errors.Join(err, old.Close()))
	for _, data := range [][]byte{merge(t, nil, `"`+long+`"`), merge(t, withStatistics.Bytes(), `"new"`)} {
		assert.Less(t, len(data), len(long)/8)
		rows, err := parquet.Read[item](file(data), int64(len(data)))
		require.NoError(t, err)
		assert.True(t, *rows[0].Z == long)
	}
}

func TestAnotherProgramsFile(t *testing.T) {
	type plain struct {
		Z string `parquet:"z"`
	}
	var out bytes.Buffer
	require.NoError(t, parquet.Write(&out, []plain{{"old"}}))
	data := merge(t, out.Bytes(), `"new"`)
	rows, err := parquet.Read[plain](file(data), int64(len(data)))
	require.NoError(t, err)
	assert.Equal(t, []plain{{"old"}, {"new"}}, rows)

	out.Reset()
	require.NoError(t, parquet.Write(&out, []struct{ When time.Time }{{}}))
	_, err = Format{}.Inspect(file(out.Bytes()))
	assert.ErrorContains(t, err, `its column "When" is not`)
}

func TestAColumnWithoutValuesHasItsDeclaredType(t *testing.T) {
	var out bytes.Buffer
	format := Format{}.WithTypes(scraper.FieldTypes{"price": scraper.Number, "day": scraper.Date})
	require.NoError(t, format.Merge(&out, file(nil), []string{"price", "day", "name"}, func(func([]byte) bool) {}))
	var types []string
	for _, field := range parquet.NewGenericReader[any](file(out.Bytes())).Schema().Fields() {
		types = append(types, field.Type().String())
	}
	assert.Equal(t, []string{"DOUBLE", "DATE", "STRING"}, types)
}
